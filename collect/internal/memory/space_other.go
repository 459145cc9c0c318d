//go:build !linux

package memory

import (
	"errors"
	"time"

	"github.com/hangreport/hangreport/collect/bundle"
)

func openSpace(bundle.ProcessID) (*space, error) {
	return nil, errors.New("a process's memory is read only on Linux")
}

func (*space) same() bool { return false }

func (*space) now() time.Duration { return 0 }

func (*space) readSpans([]span) {}
