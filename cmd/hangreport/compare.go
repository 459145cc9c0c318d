package main

import (
	"errors"
	"fmt"
	"path/filepath"
	"slices"

	"github.com/spf13/cobra"

	"github.com/hangreport/hangreport/report"
)

func compareCommand(c console) *cobra.Command {
	command := &cobra.Command{
		Use:   "compare A B...",
		Short: "Say what changed between runs, such as on two kernels",
		Long: `Set each side against the first: its environment, its behaviour, and its timings
and counts. A side is a bundle, a file, a folder of loose files, or a folder with a
folder or an archive for each repeated run. Timings and counts take eight runs a side.`,
		Example: `  hangreport compare before/ after/
  hangreport compare --fail-on regression -o comparison main/ branch/
  hangreport compare --format bench old/ new/ | benchstat -col side -`,
	}
	out := newComparisonOutput(c, command)
	opts := report.Options{Stdin: c.stdin}
	registerDiagnosis(command, &opts)
	command.Args = func(_ *cobra.Command, args []string) error {
		if len(args) < 2 {
			return errors.New("name at least two sides")
		}
		return checkSource(opts)
	}
	command.RunE = job(func(paths []string) error {
		comparison, err := out.compare(out.dir, namedSides(paths), opts)
		if err != nil {
			return err
		}
		return out.gateComparison(comparison)
	})
	return command
}

// namedSides names each side by its last element, or by its whole path where that is not enough.
func namedSides(paths []string) (sides []report.Side) {
	var names []string
	for _, path := range paths {
		names = append(names, filepath.Base(path))
	}
	if len(slices.Compact(slices.Sorted(slices.Values(names)))) < len(names) {
		names = paths
	}
	for i, name := range distinctNames(names) {
		sides = append(sides, report.Side{Name: name, Path: paths[i]})
	}
	return sides
}

func distinctNames(names []string) (distinct []string) {
	for _, name := range names {
		unique := name
		for n := 2; slices.Contains(distinct, unique); n++ {
			unique = fmt.Sprintf("%s-%d", name, n)
		}
		distinct = append(distinct, unique)
	}
	return distinct
}

// regression is the one value of a comparison's --fail-on.
const regression report.Status = "regression"

func newComparisonOutput(c console, command *cobra.Command) *output {
	o := newBareOutput(c, command)
	format, failOn := command.Flags().Lookup("format"), command.Flags().Lookup("fail-on")
	format.Value = choice[report.Format]{&o.format, []report.Format{report.Text, report.Markdown, report.HTML, report.JSON, report.Bench}}
	failOn.Value, failOn.Usage = choice[report.Status]{&o.failOn, []report.Status{regression}}, "exit with status 3 if a side is worse than the first"
	return o
}

// compare writes one comparison to standard output and, unless it is empty, to dir.
func (o *output) compare(dir string, sides []report.Side, opts report.Options) (*report.Comparison, error) {
	ctx, stop := interruptible()
	defer stop()
	var erase func()
	opts.Progress, erase = o.progressBar()
	comparison, err := report.Compare(ctx, sides, opts)
	if erase(); err == nil {
		err = o.templates.WriteComparison(o.stdout, comparison, o.format)
	}
	if err != nil || dir == "" {
		return comparison, err
	}
	if err := o.templates.WriteComparisonFiles(dir, comparison); err != nil {
		return nil, err
	}
	_, err = fmt.Fprintln(o.targetStdout(), "Full report:", filepath.Join(dir, "report.html"))
	return comparison, err
}

func (o *output) gateComparison(c *report.Comparison) error {
	if o.failOn == regression && c.Regression {
		return &exitError{exitTripped, errors.New("there is a regression")}
	}
	return nil
}
