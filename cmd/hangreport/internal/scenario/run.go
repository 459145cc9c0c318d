package scenario

import (
	"bytes"
	"cmp"
	"context"
	"fmt"
	"io"
	"os"
	"path/filepath"
	"slices"
	"time"

	"github.com/hangreport/hangreport/collect"
	"github.com/hangreport/hangreport/collect/bundle"
	"github.com/hangreport/hangreport/report"
)

// A Run is one pass of one arm.
type Run struct {
	Arm    string
	Pass   Pass
	Bundle string
	Report *report.Report
	output string
}

// traced reports whether strace got its log.
func (r *Run) traced() bool { return r.Report.Syscalls.Total > 0 }

// An Outcome is every run of a scenario, checked.
type Outcome struct {
	// Described is the run that the scenario's own report describes.
	Described *Run
	Results   []Result
}

// Unpack writes the program to dir/source as a module of its own, where a report's paths then lead.
func (s *Scenario) Unpack(dir string) (string, error) {
	source := filepath.Join(dir, "source", s.Name)
	if err := os.MkdirAll(dir, 0o700); err != nil {
		return "", err
	}
	if err := os.CopyFS(source, s.files); err != nil {
		return "", fmt.Errorf("%s holds an earlier run, which is never overwritten: %w", dir, err)
	}
	return source, os.WriteFile(filepath.Join(source, "go.mod"), []byte("module "+s.Name+"\n\ngo 1.25\n"), 0o600)
}

// Options returns how to collect from an arm, given the folder that Unpack made.
func (a Arm) Options(source string) collect.RunOptions {
	return collect.RunOptions{
		Target: ".", Dir: source, Args: a.Args, Timeout: time.Duration(a.Timeout),
		Env: append([]string{"GOWORK=off"}, a.Env...),
	}
}

// Run runs each arm in each pass, into a bundle under runs.
func (s *Scenario) Run(ctx context.Context, source, runs string, collectors []bundle.CollectorName) (*Outcome, error) {
	passes := map[Pass][]bundle.CollectorName{Timing: slices.DeleteFunc(slices.Clone(collectors), func(c bundle.CollectorName) bool { return c == bundle.Strace })}
	if slices.Contains(collectors, bundle.Strace) {
		passes[Kernel] = collectors
	}
	var all []*Run
	outcome := &Outcome{}
	for i, arm := range s.Arms {
		for _, pass := range []Pass{Timing, Kernel} {
			chosen, ok := passes[pass]
			if !ok {
				continue
			}
			run := &Run{Arm: arm.Name, Pass: pass, Bundle: filepath.Join(runs, arm.Name+"-"+string(pass))}
			if err := run.record(ctx, arm.Options(source), chosen); err != nil {
				return nil, fmt.Errorf("%s, arm %s: %w", s.Name, arm.Name, err)
			}
			if all = append(all, run); i == 0 && (outcome.Described == nil || pass == s.ReportPass) {
				outcome.Described = run
			}
		}
	}
	for _, arm := range s.Arms {
		for _, check := range arm.Checks {
			outcome.Results = append(outcome.Results, check.apply(arm.Name, all))
		}
	}
	return outcome, nil
}

func (r *Run) record(ctx context.Context, opts collect.RunOptions, collectors []bundle.CollectorName) (err error) {
	var output bytes.Buffer
	opts.Collectors, opts.Stdout, opts.Stderr = collectors, &output, io.Discard
	if err := cmp.Or(collect.Run(ctx, r.Bundle, opts), context.Cause(ctx)); err != nil {
		return err
	}
	r.output = output.String()
	r.Report, err = report.Read(ctx, []string{r.Bundle}, report.Options{})
	return err
}
