// Package collect records evidence from a Go program in a bundle. It interprets
// nothing: package report does.
//
// To keep a target from outliving its caller, Run starts the calling executable
// a second time as a guardian. That copy is taken over while this package
// initialises, and never reaches main.
package collect

import (
	"context"
	"fmt"
	"io"
	"os"
	"slices"
	"time"

	"github.com/hangreport/hangreport/collect/bundle"
	"github.com/hangreport/hangreport/collect/internal/build"
	"github.com/hangreport/hangreport/internal/scratch"
)

// RunOptions says what to run and how to watch it.
type RunOptions struct {
	// Target is a main package (optionally with @version), a .go file, or an executable.
	Target string
	Args   []string
	// Dir is the working folder; empty means the caller's.
	Dir string
	// Env is added to the caller's environment, for the build and for the program.
	Env []string
	// Timeout counts from the program's start. Zero means none.
	Timeout time.Duration
	// Collectors lists those to run. With none, only the output and a last dump are kept.
	Collectors []bundle.CollectorName
	// StraceAll traces every system call, not only those that can block.
	StraceAll bool
	// Builds, if not nil, spares building a target again for each run.
	Builds *BuildCache
	// Guest, if not nil, runs the program in a virtual machine, with Env as all of its environment.
	Guest *Guest

	// Stdin, Stdout and Stderr are the program's. Each may be nil.
	Stdin          *os.File
	Stdout, Stderr io.Writer
	// Progress, if not nil, hears a sentence at each step.
	Progress func(string)
}

func (o RunOptions) wants(name bundle.CollectorName) bool { return slices.Contains(o.Collectors, name) }

func (o RunOptions) tell(message string) { tell(o.Progress, message) }

func tell(progress func(string), message string) {
	if progress != nil {
		progress(message)
	}
}

// Run runs a program until it exits, the time-out passes or ctx ends, and writes
// a bundle to the new folder dir. The program and its descendants are gone when
// it returns. How the program ended is in the bundle, and is no error.
func Run(ctx context.Context, dir string, opts RunOptions) error {
	if err := requireNew(dir); err != nil {
		return err
	}
	tmp, err := scratch.New()
	if err != nil {
		return err
	}
	defer tmp.Remove()

	own := opts.Env
	opts.Env = append(os.Environ(), opts.Env...)
	opts.tell("preparing the program")
	program, err := opts.Builds.build(ctx, build.Request{
		Target: opts.Target, Dir: opts.Dir, Env: opts.Env, Scratch: tmp.Path,
		Shim: opts.wants(bundle.Profiles) || opts.wants(bundle.Trace),
	})
	if err != nil {
		return err
	}
	if opts.Guest != nil {
		opts.Env = own
		return runInGuest(ctx, dir, tmp.Path, opts, program)
	}
	return (&recording{opts: opts, program: program}).run(ctx, dir, tmp.Path)
}

func (r *recording) run(ctx context.Context, dir, scratchDir string) error {
	if err := r.start(ctx, dir, scratchDir); err != nil {
		return err
	}
	return r.end(r.watch(ctx))
}

func requireNew(dir string) error {
	if _, err := os.Lstat(dir); err == nil {
		return fmt.Errorf("%s exists, and a bundle is never overwritten: choose another folder", dir)
	}
	return nil
}
