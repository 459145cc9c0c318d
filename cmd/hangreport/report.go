package main

import (
	"fmt"
	"os"

	"github.com/spf13/cobra"

	"github.com/hangreport/hangreport/report"
)

func reportCommand(c console) *cobra.Command {
	command := &cobra.Command{
		Use:   "report INPUT...",
		Short: "Report on dumps, profiles, traces, strace logs or a bundle",
		Long: `Report on evidence that you have already. An input is a file, a folder, an
archive, a bundle, or - for standard input. Its kind is told by its content, and a
dump may be anywhere in a log.`,
		Example: `  hangreport report dump.txt
  kubectl logs --previous my-pod | hangreport report --source . -
  hangreport report -o incident first.txt second.txt trace.out strace.log
  hangreport report --since 12s --until 15s trace.out`,
		Args: cobra.MinimumNArgs(1),
	}
	out := newOutput(c, command)
	opts := report.Options{Stdin: c.stdin}
	registerDiagnosis(command, &opts)
	command.Flags().Var((*moment)(&opts.Since), "since", "begin the trace here: 2.5s from its start, or at 2026-03-01T12:00:05Z")
	command.Flags().Var((*moment)(&opts.Until), "until", "end the trace here, and report on that instant")
	command.PreRunE = func(*cobra.Command, []string) error { return checkSource(opts) }
	command.RunE = job(func(inputs []string) error { return readAndDeliver(out, inputs, opts) })
	return command
}

func checkSource(opts report.Options) error {
	for _, dir := range opts.Source {
		if info, err := os.Stat(dir); err != nil || !info.IsDir() {
			return fmt.Errorf("--source %s is not a folder", dir)
		}
	}
	return nil
}

func readAndDeliver(out *output, inputs []string, opts report.Options) error {
	ctx, stop := interruptible()
	defer stop()
	var erase func()
	opts.Progress, erase = out.progressBar()
	r, err := report.Read(ctx, inputs, opts)
	if erase(); err != nil {
		return err
	}
	return out.deliver(r)
}
