package main

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"text/tabwriter"

	"github.com/spf13/cobra"

	"github.com/hangreport/hangreport/cmd/hangreport/internal/scenario"
	"github.com/hangreport/hangreport/report"
	"github.com/hangreport/hangreport/scenarios"
)

func scenariosCommand(c console) *cobra.Command {
	command := &cobra.Command{
		Use:   "scenarios",
		Short: "List or run the built-in programs that misbehave in known ways",
		Args:  cobra.NoArgs,
		RunE:  func(*cobra.Command, []string) error { return errors.New("choose list or run") },
	}
	command.AddCommand(listScenariosCommand(c), runScenariosCommand(c))
	return command
}

func findScenarios(names []string) ([]*scenario.Scenario, error) {
	all, err := scenario.Load(scenarios.FS)
	if err != nil || slices.Contains(names, "all") {
		return all, err
	}
	var found []*scenario.Scenario
	for _, name := range names {
		i := slices.IndexFunc(all, func(s *scenario.Scenario) bool { return s.Name == name })
		if i < 0 {
			return nil, fmt.Errorf("there is no scenario %q: see 'hangreport scenarios list'", name)
		}
		if !slices.Contains(found, all[i]) {
			found = append(found, all[i])
		}
	}
	return found, nil
}

func listScenariosCommand(c console) *cobra.Command {
	command := &cobra.Command{Use: "list", Short: "List the scenarios", Args: cobra.NoArgs}
	format := report.Text
	command.Flags().Var(choice[report.Format]{&format, []report.Format{report.Text, report.JSON}}, "format", "how to print the list")
	command.RunE = job(func([]string) error {
		all, err := scenario.Load(scenarios.FS)
		if err != nil {
			return err
		}
		if format == report.JSON {
			encoder := json.NewEncoder(c.stdout)
			encoder.SetIndent("", "  ")
			return encoder.Encode(all)
		}
		table := tabwriter.NewWriter(c.stdout, 0, 0, 2, ' ', 0)
		for _, s := range all {
			_, _ = fmt.Fprintf(table, "%s\t%s\n", s.Name, s.Summary) // Flush has the error
		}
		return table.Flush()
	})
	return command
}

// A scenarioRunner runs scenarios and remembers the worst that happened.
type scenarioRunner struct {
	*output
	collectors collectors
	repeat     int

	ran, failed int
	tripped     error
}

func runScenariosCommand(c console) *cobra.Command {
	command := &cobra.Command{
		Use:   "run NAME...|all",
		Short: "Run scenarios, check them, and report on each one's broken arm",
		Long: `Run each arm of each scenario twice: without strace for timings, and with it for the
kernel's view. A check that fails gives exit status 3.`,
		Example: `  hangreport scenarios run timer-delay
  hangreport scenarios run --repeat 20 all`,
	}
	runner := &scenarioRunner{output: newOutput(c, command), collectors: defaultCollectors()}
	runner.collectors.register(command)
	command.Flags().IntVar(&runner.repeat, "repeat", 1, "how many times to run and check each")
	var chosen []*scenario.Scenario
	command.Args = func(_ *cobra.Command, names []string) (err error) {
		if len(names) == 0 || runner.repeat < 1 {
			return errors.New("name the scenarios to run, or all, and repeat them at least once")
		}
		chosen, err = findScenarios(names)
		return err
	}
	command.RunE = job(func([]string) error { return runner.withFolder(func() error { return runner.runAll(chosen) }) })
	return command
}

func (r *scenarioRunner) runAll(chosen []*scenario.Scenario) error {
	ctx, stop := interruptible()
	defer stop()
	for _, s := range chosen {
		dir := r.dir
		if len(chosen) > 1 {
			dir = filepath.Join(dir, s.Name)
		}
		if obstacle := s.Obstacle(ctx); obstacle != "" {
			r.tell(s.Name + ": skipped, since " + obstacle)
		} else if err := r.run(ctx, s, dir); err != nil {
			return err
		}
	}
	switch {
	case r.ran == 0:
		return errors.New("no scenario could run")
	case r.failed > 0:
		return &exitError{exitTripped, fmt.Errorf("%d of the checks failed", r.failed)}
	}
	return r.tripped
}

func (r *scenarioRunner) run(ctx context.Context, s *scenario.Scenario, dir string) error {
	source, err := s.Unpack(dir)
	if err != nil {
		return err
	}
	var described *scenario.Run
	for round := 1; round <= r.repeat; round++ {
		runs, name := filepath.Join(dir, "runs"), s.Name
		if r.repeat > 1 {
			runs, name = filepath.Join(runs, fmt.Sprintf("%03d", round)), fmt.Sprintf("%s, round %d", name, round)
		}
		outcome, err := s.Run(ctx, source, runs, r.collectors)
		if err != nil {
			return err
		}
		if r.tally(name, outcome.Results); round == 1 {
			described = outcome.Described
		}
	}
	r.ran++
	if err := linkFolder(described.Bundle, filepath.Join(dir, "bundle")); err != nil {
		return err
	}
	if err := r.templates.Write(r.stdout, described.Report, r.format); err != nil {
		return err
	}
	if err := r.gate(described.Report); err != nil {
		r.tripped = err
	}
	return r.save(dir, described.Report)
}

func (r *scenarioRunner) tally(name string, results []scenario.Result) {
	counts := map[scenario.Status]int{}
	for _, result := range results {
		if counts[result.Status]++; result.Status != scenario.Passed {
			r.tell(fmt.Sprintf("%s: a check of arm %s %s: %s", name, result.Arm, result.Status, result.Detail))
		}
	}
	r.failed += counts[scenario.Failed]
	r.tell(fmt.Sprintf("%s: of %d checks, %d passed, %d failed and %d were skipped", name, len(results), counts[scenario.Passed], counts[scenario.Failed], counts[scenario.Skipped]))
}

// linkFolder gives a bundle a second name, by hard links where the file system has them.
func linkFolder(from, to string) error {
	entries, err := os.ReadDir(from)
	if err == nil {
		err = os.Mkdir(to, 0o700)
	}
	for _, entry := range entries {
		old, link := filepath.Join(from, entry.Name()), filepath.Join(to, entry.Name())
		if err == nil && os.Link(old, link) != nil {
			var data []byte
			if data, err = os.ReadFile(old); err == nil {
				err = os.WriteFile(link, data, 0o600)
			}
		}
	}
	return err
}
