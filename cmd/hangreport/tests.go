package main

import (
	"cmp"
	"errors"
	"fmt"
	"os"
	"path/filepath"

	"github.com/spf13/cobra"

	"github.com/hangreport/hangreport/collect"
	"github.com/hangreport/hangreport/collect/bundle"
	"github.com/hangreport/hangreport/internal/words"
	"github.com/hangreport/hangreport/report"
)

func testCommand(c console) *cobra.Command {
	command := &cobra.Command{
		Use:   "test [PACKAGE...] [-- GO TEST FLAGS]",
		Short: "Run go test, and report on each package that hangs",
		Long: `Run go test, with its own output and exit status. For each package that reaches
its time-out or deadlocks, write a report that names the test and the cause. Ctrl-C
reports on the tests that are running. On GitHub Actions, the report also goes to the
step's summary, with an annotation at the culprit's line.`,
		Example: `  hangreport test ./...
  hangreport test --timeout 2m -o hangs ./... -- -race -cover`,
	}
	out := newOutput(c, command)
	chosen := collectors{bundle.Profiles, bundle.Proc}
	chosen.register(command)
	var diagnosis report.Options
	registerDiagnosis(command, &diagnosis)
	var opts collect.TestOptions
	command.Flags().DurationVar(&opts.Timeout, "timeout", 0, "each package's time-out (default: go test's, 10m)")
	command.SetFlagErrorFunc(func(_ *cobra.Command, err error) error {
		return fmt.Errorf("%w; flags for go test go after --, as in: hangreport test ./... -- -race", err)
	})
	command.Args = func(*cobra.Command, []string) error {
		if opts.Timeout < 0 {
			return errors.New("--timeout is negative")
		}
		return checkSource(diagnosis)
	}
	command.RunE = job(func(args []string) error {
		if opts.Packages = args; command.ArgsLenAtDash() >= 0 {
			opts.Packages, opts.Flags = args[:command.ArgsLenAtDash()], args[command.ArgsLenAtDash():]
		}
		opts.Collectors, opts.Stdout, opts.Stderr, opts.Progress = chosen, out.targetStdout(), c.stderr, c.tell
		named := out.dir != ""
		return out.withFolder(func() error { return runTests(out, named, opts, diagnosis) })
	})
	return command
}

// runTests adds nothing to go test's output when all is well, unless a format or a folder was asked for.
func runTests(out *output, folderNamed bool, opts collect.TestOptions, diagnosis report.Options) error {
	ctx, stop := interruptible()
	result, collectErr := collect.Test(ctx, out.dir, opts)
	stop()
	reports, err := reportOnPackages(out, result.Stuck, diagnosis)
	if err = errors.Join(collectErr, err); err != nil && len(reports) == 0 {
		return err
	}
	merged := report.Merge(reports)
	if out.format != report.Text {
		err = errors.Join(err, out.write(out.stdout, merged, out.format))
	}
	if len(reports) > 0 {
		err = errors.Join(err, out.save(out.dir, merged))
	} else if folderNamed {
		err = errors.Join(err, out.writeFiles(out.dir, merged))
	}
	if err := cmp.Or(err, out.gate(merged)); err != nil {
		return err
	}
	if result.ExitCode != 0 {
		return &exitError{result.ExitCode, errors.New("")} // go test has said why
	}
	return nil
}

// reportOnPackages leaves one package's files at the top of the folder, and those of several each in their own.
func reportOnPackages(out *output, stuck []collect.StuckPackage, diagnosis report.Options) (reports []*report.Report, err error) {
	if top := filepath.Join(out.dir, "bundle"); len(stuck) == 1 && os.Rename(stuck[0].Bundle, top) == nil {
		_ = os.Remove(filepath.Dir(stuck[0].Bundle))
		stuck[0].Bundle = top
	}
	ctx, stop := interruptible()
	defer stop()
	for _, p := range stuck {
		r, readErr := report.Read(ctx, []string{p.Bundle}, diagnosis)
		if err = errors.Join(err, readErr); readErr != nil {
			continue
		}
		if reports = append(reports, r); out.format == report.Text {
			_, _ = fmt.Fprintf(out.stdout, "\n=== hangreport: %s\n", words.Printable(p.ImportPath))
			err = errors.Join(err, out.write(out.stdout, r, report.Text))
		}
		if dir := filepath.Dir(p.Bundle); dir != filepath.Clean(out.dir) {
			err = errors.Join(err, out.save(dir, r))
		}
		err = errors.Join(err, tellGitHub(out, p.ImportPath, r))
	}
	return reports, err
}
