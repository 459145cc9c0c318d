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
	"github.com/hangreport/hangreport/report/internal/evidence"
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
	// Since and Until narrow a trace, and leave out the other evidence that lies outside it.
	Since, Until Moment
	// Progress, if not nil, hears often how many bytes of a pass over the inputs have been read.
	// There may be several passes. It is called from other goroutines, one at a time.
	Progress func(done, total int64)
}

// A Moment is a point in a trace: the time At or, if that is zero, After its start.
type Moment = evidence.Moment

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
		healthy, err := join(ctx, opts.Baseline, Options{Stdin: opts.Stdin})
		if err != nil {
			return nil, nil, fmt.Errorf("the baseline: %w", err)
		}
		settings.Baseline = healthy.Processes
	}
	e, err := join(ctx, paths, opts)
	if err != nil {
		return nil, nil, err
	}
	// The diagnosis cannot be stopped, and has nothing to clean up.
	done := make(chan *Report, 1)
	go func() { done <- summary.Build(e, diagnose.Diagnose(e, settings)) }()
	select {
	case r := <-done:
		return r, e, nil
	case <-ctx.Done():
		return nil, nil, context.Cause(ctx)
	}
}

func join(ctx context.Context, paths []string, opts Options) (*correlate.Evidence, error) {
	loader := input.NewLoader(ctx, opts.Stdin, opts.Progress)
	defer loader.Close()
	set, err := loader.Load(paths)
	if err != nil {
		return nil, err
	}
	set.Window = evidence.Window{Since: opts.Since, Until: opts.Until}
	e, err := correlate.Join(ctx, set)
	switch {
	case err != nil:
		return nil, err
	case set.Manifest == nil && e.Trace == nil && e.Calls == nil && len(set.Snapshots)+len(set.Sched)+len(set.Contention) == 0:
		return nil, loader.NothingRecognised()
	}
	return e, nil
}
