package scenario

import (
	"context"

	"github.com/hangreport/hangreport/collect"
	"github.com/hangreport/hangreport/collect/bundle"
)

// DescribedOptions returns how to collect the run that a scenario's report describes: its first arm, in its ReportPass.
func (s *Scenario) DescribedOptions(source string, collectors []bundle.CollectorName) collect.RunOptions {
	return s.Arms[0].options(source, s.ReportPass, collectors)
}

// RecordDescribed makes that run, with options that the caller may have changed.
func (s *Scenario) RecordDescribed(ctx context.Context, dir string, opts collect.RunOptions) error {
	return s.Arms[0].record(ctx, dir, opts)
}
