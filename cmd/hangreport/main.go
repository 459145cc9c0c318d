// Hangreport turns a stuck Go program into a document that names the cause.
package main

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"io"
	"os"
	"os/signal"
	"runtime/debug"
	"strings"
	"syscall"

	"github.com/spf13/cobra"

	"github.com/hangreport/hangreport/internal/words"
)

// version is set by the release's build, which may have no version control to stamp it from.
var version string

// The exit statuses.
const (
	exitReported = 0
	exitFailed   = 1
	exitUsage    = 2
	exitTripped  = 3
)

// A console is the three standard streams.
type console struct {
	stdin          *os.File
	stdout, stderr io.Writer
}

// tell writes a line of progress.
func (c console) tell(message string) {
	for i, line := range strings.Split(message, "\n") {
		if line = words.Printable(strings.ReplaceAll(line, "\t", "    ")); i == 0 {
			line = "hangreport: " + line
		}
		_, _ = fmt.Fprintln(c.stderr, line)
	}
}

// An exitError ends the command with a status. Any other error is one of usage.
type exitError struct {
	status int
	err    error
}

func (e *exitError) Error() string { return e.err.Error() }

func main() { os.Exit(execute(os.Args[1:], console{os.Stdin, os.Stdout, os.Stderr})) }

func execute(args []string, c console) int {
	root := newRoot(c)
	root.SetArgs(args)
	command, err := root.ExecuteC()
	if err == nil {
		return exitReported
	}
	if err.Error() != "" {
		c.tell(err.Error())
	}
	if exit, ok := errors.AsType[*exitError](err); ok {
		return exit.status
	}
	_, _ = fmt.Fprintf(c.stderr, "Run '%s --help' for usage.\n", command.CommandPath())
	return exitUsage
}

func newRoot(c console) *cobra.Command {
	root := &cobra.Command{
		Use:   "hangreport",
		Short: "Turn a stuck Go program into a document that names the cause",
		Example: `  hangreport demo
  hangreport attach 4242
  hangreport run --timeout 10s ./cmd/server
  hangreport report --source . app.log`,
		SilenceErrors: true,
		SilenceUsage:  true,
	}
	if info, ok := debug.ReadBuildInfo(); ok {
		root.Version = cmp.Or(version, info.Main.Version, "(devel)")
	}
	root.SetOut(c.stdout)
	root.SetErr(c.stderr)
	root.AddCommand(attachCommand(c), testCommand(c), compareCommand(c), matrixCommand(c))
	root.AddCommand(demoCommand(c), docsCommand(c), reportCommand(c), runCommand(c), scenariosCommand(c))
	completeChoices(root)
	return root
}

// job adapts the work of a command whose arguments are valid.
func job(work func(args []string) error) func(*cobra.Command, []string) error {
	return func(_ *cobra.Command, args []string) error {
		err := work(args)
		if _, hasStatus := errors.AsType[*exitError](err); err == nil || hasStatus {
			return err
		}
		return &exitError{exitFailed, err}
	}
}

// interruptible returns a context that Ctrl-C ends. A second Ctrl-C ends hangreport at once.
func interruptible() (context.Context, context.CancelFunc) {
	ctx, stop := signal.NotifyContext(context.Background(), os.Interrupt, syscall.SIGTERM, syscall.SIGHUP)
	context.AfterFunc(ctx, stop)
	return ctx, stop
}
