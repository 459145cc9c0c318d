// Package report reads the evidence of a stuck Go program, names the cause, and
// writes it up.
package report

import (
	"context"
	"fmt"
	"io"
	"regexp"

	"github.com/hangreport/hangreport/report/internal/correlate"
	"github.com/hangreport/hangreport/report/internal/diagnose"
	"github.com/hangreport/hangreport/report/internal/input"
	"github.com/hangreport/hangreport/report/internal/model"
	"github.com/hangreport/hangreport/report/internal/source"
	"github.com/hangreport/hangreport/report/internal/summary"
)

// A Report is all that any page shows. Its JSON form is a contract, described in docs/formats.md.
type Report = model.Report

// A Status is a Report's answer to "is it hung?".
type Status = model.Status

// The statuses.
const (
	Hung         = model.Hung
	Degraded     = model.Degraded
	NoHangFound  = model.NoHangFound
	Inconclusive = model.Inconclusive
)

// Options adjusts Read. The zero value is ready.
type Options struct {
	// Stdin is read for the path "-".
	Stdin io.Reader
	// Source lists folders in which to look for the program's source, before
	// the paths in the evidence, the module cache and GOROOT.
	Source []string
	// Ignore matches functions whose goroutines are idle by design.
	Ignore []*regexp.Regexp
	// Baseline lists evidence of the same program in good health. Waits that it shows are taken as idle.
	Baseline []string
}

// Read makes a report from files, folders, archives and bundles, whose kinds it
// tells by their content. A damaged input costs a warning in the report; it is
// an error only if nothing at all is recognised.
func Read(ctx context.Context, paths []string, opts Options) (*Report, error) {
	r, _, err := read(ctx, paths, opts)
	return r, err
}

func read(ctx context.Context, paths []string, opts Options) (*Report, *correlate.Evidence, error) {
	settings := diagnose.Settings{Source: source.NewIndex(opts.Source), Ignore: opts.Ignore}
	if len(opts.Baseline) > 0 {
		healthy, err := join(ctx, opts.Baseline, opts.Stdin)
		if err != nil {
			return nil, nil, fmt.Errorf("the baseline: %w", err)
		}
		settings.Baseline = healthy.Processes
	}
	e, err := join(ctx, paths, opts.Stdin)
	if err != nil {
		return nil, nil, err
	}
	return summary.Build(e, diagnose.Diagnose(e, settings)), e, nil
}

func join(ctx context.Context, paths []string, stdin io.Reader) (*correlate.Evidence, error) {
	loader := input.NewLoader(ctx, stdin)
	defer loader.Close()
	set, err := loader.Load(paths)
	if err != nil {
		return nil, err
	}
	e := correlate.Join(ctx, set)
	switch {
	case ctx.Err() != nil:
		return nil, context.Cause(ctx)
	case set.Manifest == nil && e.Trace == nil && e.Calls == nil && len(set.Snapshots)+len(set.Sched)+len(set.Contention) == 0:
		return nil, loader.NothingRecognised()
	}
	return e, nil
}
