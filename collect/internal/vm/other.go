//go:build !linux

package vm

import (
	"context"
	"errors"
	"io"
)

// Check fails: the guest's programs are copied from the host.
func Check(Config) error { return errors.New("other kernels can be booted only from Linux") }

// Boot fails.
func Boot(_ context.Context, c Config, _ map[Channel]io.Writer) error { return Check(c) }

// Serve returns, since this process is no guest's init.
func Serve(func(context.Context, *Line) error) {}
