package scenario

import (
	"context"
	"slices"

	"github.com/hangreport/hangreport/collect"
	"github.com/hangreport/hangreport/collect/bundle"
)

// DescribedOptions returns how to collect the run that a scenario's report describes: its first arm, in its ReportPass.
func (s *Scenario) DescribedOptions(source string, collectors []bundle.CollectorName) collect.RunOptions {
	arm := s.Arms[0]
	opts := arm.Options(source)
	opts.Collectors = slices.DeleteFunc(slices.Clone(collectors), func(name bundle.CollectorName) bool {
		return !arm.allows(name) || name == bundle.Strace && s.ReportPass == Timing
	})
	return opts
}

// RecordDescribed makes that run, with options that the caller may have changed.
func (s *Scenario) RecordDescribed(ctx context.Context, dir string, opts collect.RunOptions) error {
	return s.Arms[0].record(ctx, dir, opts)
}
