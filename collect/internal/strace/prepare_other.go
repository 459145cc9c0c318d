//go:build !linux

package strace

import (
	"context"

	"github.com/hangreport/hangreport/collect/bundle"
	"github.com/hangreport/hangreport/collect/internal/store"
)

// Prepare says why there is no strace.
func Prepare(context.Context, string, bool) (*Tracer, *bundle.Collector) {
	return nil, unavailable("strace exists only on Linux", "")
}

// Attach notes why there is no strace.
func Attach(ctx context.Context, s *store.Store, scratch string, all bool, _ bundle.ProcessID) (detach func()) {
	_, missing := Prepare(ctx, scratch, all)
	s.Note(*missing)
	return func() {}
}
