// Package guard starts a process so that it and its descendants cannot outlive
// hangreport, even when hangreport is killed.
package guard

import (
	"context"
	"errors"
	"fmt"
	"io"
	"os"
	"time"
)

// A Command is a process to start.
type Command struct {
	Path string
	Args []string // with the program's name
	Dir  string
	Env  []string

	Stdin          io.Reader
	Stdout, Stderr io.Writer
	// Inherit lists files that the process gets under the numbers that Descriptor gives.
	Inherit []*os.File
}

// An Exit is how and when a process ended.
type Exit struct {
	Code   int    // -1 after a signal
	Signal string // such as "SIGKILL"
	Time   time.Time
}

// drainTime bounds the wait for output after the processes are gone. It matters
// only if one of them handed its descriptor to a stranger.
const drainTime = 2 * time.Second

// Run runs a command to its end, or that of ctx. A status other than 0 is an error.
func Run(ctx context.Context, c Command) error {
	p, err := Start(c)
	if err != nil {
		return err
	}
	defer p.Close()
	select {
	case <-ctx.Done():
		return context.Cause(ctx)
	case <-p.Exited():
	}
	switch exit := p.Exit(); {
	case exit.Signal != "":
		return errors.New(exit.Signal)
	case exit.Code != 0:
		return fmt.Errorf("exit status %d", exit.Code)
	}
	return nil
}

// PID returns the id of the process that the Command named.
func (p *Process) PID() int { return p.pid }

// Exited is closed when that process has ended. Its descendants may live until Close.
func (p *Process) Exited() <-chan struct{} { return p.exited }

// Exit is valid once Exited is closed.
func (p *Process) Exit() Exit { return p.exit }
