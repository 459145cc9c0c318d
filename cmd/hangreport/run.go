package main

import (
	"errors"
	"fmt"
	"path/filepath"

	"github.com/spf13/cobra"

	"github.com/hangreport/hangreport/collect"
	"github.com/hangreport/hangreport/report"
)

func runCommand(c console) *cobra.Command {
	command := &cobra.Command{
		Use:   "run PACKAGE|BINARY [-- ARGS]",
		Short: "Run a Go program under the collectors, and report on it",
		Long: `Build a Go program without changing its files, and run it until it exits, the
time-out passes, or you press Ctrl-C. A ready-made binary works too, with what can be
seen from outside and a goroutine dump at the end.`,
		Example: `  hangreport run --timeout 10s ./cmd/server -- -listen 127.0.0.1:8080
  hangreport run --collect profiles,trace,proc .`,
	}
	out := newOutput(c, command)
	opts := collect.RunOptions{Stdin: c.stdin}
	chosen := defaultCollectors()
	chosen.register(command)
	var diagnosis report.Options
	registerDiagnosis(command, &diagnosis)
	command.Flags().DurationVar(&opts.Timeout, "timeout", 0, "end the program this long after its start (default: never)")
	command.Flags().BoolVar(&opts.StraceAll, "strace-all", false, "trace every system call, which slows the program much more")
	command.Args = func(command *cobra.Command, args []string) error {
		switch dash := command.ArgsLenAtDash(); {
		case len(args) == 0 || dash == 0:
			return errors.New("name the package or the binary to run")
		case dash > 1 || dash < 0 && len(args) > 1:
			return errors.New("name one package or binary, and put its arguments after --")
		case opts.Timeout < 0:
			return errors.New("--timeout is negative")
		}
		return checkSource(diagnosis)
	}
	command.RunE = job(func(args []string) error {
		opts.Target, opts.Args, opts.Collectors = args[0], args[1:], chosen
		opts.Stdout, opts.Stderr = out.targetStdout(), c.stderr
		return out.withFolder(func() error { return collectAndDeliver(out, opts, diagnosis) })
	})
	return command
}

func collectAndDeliver(out *output, opts collect.RunOptions, diagnosis report.Options) error {
	dir := filepath.Join(out.dir, "bundle")
	opts.Progress = out.tell
	ctx, stop := interruptible()
	err := collect.Run(ctx, dir, opts)
	stop()
	if err != nil {
		return err
	}
	return reportOnBundle(out, dir, diagnosis)
}

func reportOnBundle(out *output, dir string, diagnosis report.Options) error {
	err := readAndDeliver(out, []string{dir}, diagnosis)
	if err != nil && !errors.As(err, new(*exitError)) {
		return fmt.Errorf("%w\nThe evidence is kept: hangreport report %s", err, dir)
	}
	return err
}
