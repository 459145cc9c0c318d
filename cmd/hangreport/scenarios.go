package main

import (
	"cmp"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"os"
	"path/filepath"
	"sync"
	"text/tabwriter"

	"github.com/spf13/cobra"

	"github.com/hangreport/hangreport/cmd/hangreport/internal/handbook"
	"github.com/hangreport/hangreport/cmd/hangreport/internal/scenario"
	"github.com/hangreport/hangreport/collect"
	"github.com/hangreport/hangreport/internal/words"
	"github.com/hangreport/hangreport/report"
	"github.com/hangreport/hangreport/scenarios"
)

func scenariosCommand(c console) *cobra.Command {
	command := &cobra.Command{
		Use:   "scenarios",
		Short: "List or run the programs that misbehave in known ways",
		Args:  cobra.NoArgs,
		RunE:  func(*cobra.Command, []string) error { return errors.New("choose list or run") },
	}
	command.AddCommand(listScenariosCommand(c), runScenariosCommand(c))
	return command
}

// An ownFolder is the value of --scenarios.
type ownFolder string

func (f *ownFolder) register(command *cobra.Command) {
	command.Flags().StringVar((*string)(f), "scenarios", "", "a `folder` of your own scenarios, added to the built-in ones")
}

func (f ownFolder) open() (*scenario.Catalogue, error) {
	if info, err := os.Stat(string(f)); f != "" && (err != nil || !info.IsDir()) {
		return nil, fmt.Errorf("--scenarios %s is not a folder", f)
	}
	return scenario.Open(scenarios.FS, string(f))
}

func (f ownFolder) find(names []string) ([]*scenario.Scenario, error) {
	catalogue, err := f.open()
	if err != nil {
		return nil, err
	}
	return catalogue.Find(names)
}

func listScenariosCommand(c console) *cobra.Command {
	command := &cobra.Command{Use: "list", Example: "  hangreport scenarios list --format json", Short: "List the scenarios", Args: cobra.NoArgs}
	format := report.Text
	command.Flags().Var(choice[report.Format]{&format, []report.Format{report.Text, report.JSON}}, "format", "how to print the list")
	var own ownFolder
	own.register(command)
	command.RunE = job(func([]string) error {
		catalogue, err := own.open()
		if err != nil {
			return err
		}
		if format == report.JSON {
			return printJSON(c.stdout, catalogue.Scenarios)
		}
		table := tabwriter.NewWriter(c.stdout, 0, 0, 2, ' ', 0)
		for _, s := range catalogue.Scenarios {
			_, _ = fmt.Fprintf(table, "%s\t%s\n", s.Name, words.Printable(s.Summary)) // Flush has the error
		}
		return table.Flush()
	})
	return command
}

func printJSON[T []*scenario.Scenario | *handbook.Handbook](w io.Writer, value T) error {
	encoder := json.NewEncoder(w)
	encoder.SetIndent("", "  ")
	return encoder.Encode(value)
}

// A scenarioRunner runs scenarios and remembers the worst that happened.
type scenarioRunner struct {
	*output
	collectors   collectors
	repeat, jobs int

	mu      sync.Mutex // guards the rest, and the console
	ran     int
	checks  scenario.Tally
	tripped error
}

func runScenariosCommand(c console) *cobra.Command {
	command := &cobra.Command{
		Use:   "run NAME...|all|own",
		Short: "Run scenarios, check them, and report on each one's broken arm",
		Long: `Run each arm of each scenario twice: without strace for timings, and with it for the
kernel's view. A check that fails gives exit status 3.`,
		Example: `  hangreport scenarios run timer-delay
  hangreport scenarios run --repeat 20 all
  hangreport scenarios run --scenarios ./lessons own`,
	}
	runner := &scenarioRunner{output: newOutput(c, command), collectors: defaultCollectors()}
	runner.collectors.register(command)
	var own ownFolder
	own.register(command)
	command.Flags().IntVar(&runner.repeat, "repeat", 1, "how many times to run and check each")
	command.Flags().IntVar(&runner.jobs, "jobs", 1, "how many scenarios may run at once")
	var chosen []*scenario.Scenario
	command.Args = func(_ *cobra.Command, names []string) (err error) {
		if len(names) == 0 || runner.repeat < 1 || runner.jobs < 1 {
			return errors.New("name the scenarios to run, or all, with --repeat and --jobs at least 1")
		}
		chosen, err = own.find(names)
		return err
	}
	command.RunE = job(func([]string) error { return runner.withFolder(func() error { return runner.runAll(chosen) }) })
	return command
}

func (r *scenarioRunner) runAll(chosen []*scenario.Scenario) error {
	ctx, stop := interruptible()
	defer stop()
	err := scenario.Each(ctx, chosen, r.jobs, func(ctx context.Context, s *scenario.Scenario) error {
		dir := r.dir
		if len(chosen) > 1 {
			dir = filepath.Join(dir, s.Name)
		}
		obstacle := s.Obstacle(ctx)
		if obstacle == "" {
			return r.run(ctx, s, dir)
		}
		if r.tally(s.Name, s.Skip(obstacle)); len(chosen) == 1 {
			return nil
		}
		return scenario.NoteSkipped(dir, obstacle)
	})
	if err != nil {
		return err
	}
	if len(chosen) > 1 || r.repeat > 1 {
		r.tell("in all: " + r.checks.String())
	}
	if r.ran == 0 {
		return errNoneRan
	}
	return cmp.Or(failure(r.checks), r.tripped)
}

var errNoneRan = errors.New("no scenario could run")

// failure gives a failed check its exit status.
func failure(checks scenario.Tally) error {
	if checks.Failed == 0 {
		return nil
	}
	return &exitError{exitTripped, fmt.Errorf("%d of the checks failed", checks.Failed)}
}

func (r *scenarioRunner) run(ctx context.Context, s *scenario.Scenario, dir string) error {
	source, err := s.Unpack(dir)
	if err != nil {
		return err
	}
	var builds collect.BuildCache
	defer builds.Clear()
	var described *scenario.Run
	for round := 1; round <= r.repeat; round++ {
		runs, name := filepath.Join(dir, scenario.RunsFolder), s.Name
		if r.repeat > 1 {
			runs, name = scenario.RoundFolder(runs, round), fmt.Sprintf("%s, round %d", name, round)
		}
		outcome, err := s.RunWith(ctx, &builds, source, runs, r.collectors)
		if err != nil {
			return err
		}
		if r.tally(name, outcome); round == 1 {
			described = outcome.Described
		}
	}
	if err := linkFolder(described.Bundle, filepath.Join(dir, "bundle")); err != nil {
		return err
	}
	r.mu.Lock()
	defer r.mu.Unlock()
	r.ran++
	if err := r.write(r.stdout, described.Report, r.format); err != nil {
		return err
	}
	if err := r.gate(described.Report); err != nil {
		r.tripped = err
	}
	return r.save(dir, described.Report)
}

func (r *scenarioRunner) tally(name string, outcome *scenario.Outcome) {
	r.mu.Lock()
	defer r.mu.Unlock()
	r.checks.Add(outcome.Results...)
	r.tellOutcome(name, outcome)
}

// tellOutcome names each check that did not pass, and counts them all.
func (c console) tellOutcome(name string, outcome *scenario.Outcome) {
	if outcome.Obstacle != "" {
		c.tell(name + ": skipped, since " + outcome.Obstacle)
		return
	}
	var checks scenario.Tally
	for _, result := range outcome.Results {
		if checks.Add(result); result.Status != scenario.Passed {
			c.tell(fmt.Sprintf("%s: a check of arm %s %s: %s", name, result.Arm, result.Status, result.Detail))
		}
	}
	c.tell(name + ": " + checks.String())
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
