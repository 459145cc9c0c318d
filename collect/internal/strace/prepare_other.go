//go:build !linux

package strace

import (
	"context"

	"github.com/hangreport/hangreport/collect/bundle"
)

// Prepare says why there is no strace.
func Prepare(context.Context, string, bool) (*Tracer, *bundle.Collector) {
	return nil, unavailable("strace exists only on Linux", "")
}
