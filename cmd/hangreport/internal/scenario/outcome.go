package scenario

import (
	"cmp"
	"context"
	"fmt"
	"os"
	"path/filepath"
	"slices"

	"github.com/hangreport/hangreport/collect/bundle"
	"github.com/hangreport/hangreport/report"
)

// A Run is one pass of one arm. That of an arm that fails to build has no Manifest and no Report.
type Run struct {
	Arm      string
	Pass     Pass
	Bundle   string
	Manifest *bundle.Manifest
	Report   *report.Report
	// Output is the lines of the program's standard output.
	Output []string
}

func (r *Run) collected(name bundle.CollectorName) bool {
	return r.Manifest != nil && slices.ContainsFunc(r.Manifest.Collectors, func(c bundle.Collector) bool {
		return c.Name == name && c.Status != bundle.Unavailable
	})
}

func (r *Run) logFiles(log Log) (paths []string) {
	if log == BuildLog {
		return []string{filepath.Join(r.Bundle, buildLogFile)}
	}
	for _, file := range r.Manifest.Files {
		if slices.Contains(logKinds[log], file.Kind) && filepath.IsLocal(file.Path) {
			paths = append(paths, filepath.Join(r.Bundle, file.Path))
		}
	}
	if log == Dump {
		return paths[max(len(paths)-1, 0):]
	}
	return paths
}

// An Outcome is every run of a scenario, checked.
type Outcome struct {
	// Obstacle, if not empty, says why nothing ran. Every result is then Skipped.
	Obstacle string
	Runs     []*Run
	// Described is the run that the scenario's own report describes.
	Described *Run
	Results   []Result
}

// Find returns one pass of an arm, or nil.
func (o *Outcome) Find(arm string, pass Pass) *Run { return find(o.Runs, arm, pass) }

func find(runs []*Run, arm string, pass Pass) *Run {
	if i := slices.IndexFunc(runs, func(r *Run) bool { return r.Arm == arm && r.Pass == pass }); i >= 0 {
		return runs[i]
	}
	return nil
}

// Skip returns the outcome of a scenario that cannot run.
func (s *Scenario) Skip(obstacle string) *Outcome {
	outcome := &Outcome{Obstacle: obstacle}
	for _, arm := range s.Arms {
		for _, check := range arm.Checks {
			outcome.Results = append(outcome.Results, Result{Arm: arm.Name, Check: check, Status: Skipped, Detail: obstacle})
		}
	}
	return outcome
}

// read checks bundles from what is on the disk alone, so that a later reading gives the same.
func (s *Scenario) read(ctx context.Context, source, runs string) (*Outcome, error) {
	outcome := &Outcome{}
	for _, arm := range s.Arms {
		for _, pass := range []Pass{Timing, Kernel} {
			run := &Run{Arm: arm.Name, Pass: pass, Bundle: bundleOf(runs, arm, pass)}
			if _, err := os.Stat(run.Bundle); err != nil && pass == Kernel {
				continue
			}
			if outcome.Runs = append(outcome.Runs, run); arm.FailsToBuild {
				continue
			}
			if err := run.read(ctx, source); err != nil {
				return nil, fmt.Errorf("%s, arm %s: %w", s.Name, arm.Name, err)
			}
		}
	}
	outcome.Described = cmp.Or(outcome.Find(s.Arms[0].Name, s.ReportPass), outcome.Runs[0])
	for _, arm := range s.Arms {
		for _, check := range arm.Checks {
			outcome.Results = append(outcome.Results, check.apply(arm, outcome.Runs))
		}
	}
	return outcome, nil
}

func (r *Run) read(ctx context.Context, source string) error {
	manifest, err := os.Open(filepath.Join(r.Bundle, bundle.ManifestName))
	if err != nil {
		return err
	}
	defer manifest.Close()
	if r.Manifest, err = bundle.ReadManifest(manifest); err != nil {
		return err
	}
	if r.Report, err = report.Read(ctx, []string{r.Bundle}, report.Options{Source: []string{source}}); err != nil {
		return err
	}
	return r.eachLine(Stdout, func(line string) { r.Output = append(r.Output, line) })
}
