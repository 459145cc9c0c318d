package scenario

import (
	"context"
	"fmt"

	"golang.org/x/sync/errgroup"
)

// Each does work for every scenario, up to jobs at a time, and starts them in
// order. With several jobs, those that run Alone come last. The first error ends the rest.
func Each(ctx context.Context, all []*Scenario, jobs int, work func(context.Context, *Scenario) error) error {
	for _, alone := range []bool{false, true} {
		group, ctx := errgroup.WithContext(ctx)
		if group.SetLimit(jobs); alone {
			group.SetLimit(1)
		}
		for _, s := range all {
			if alone == (s.Alone && jobs > 1) {
				group.Go(func() error {
					if ctx.Err() != nil {
						return context.Cause(ctx)
					}
					return work(ctx, s)
				})
			}
		}
		if err := group.Wait(); err != nil {
			return err
		}
	}
	return nil
}

// A Tally counts checks by how they came out.
type Tally struct {
	Passed  int `json:"passed"`
	Failed  int `json:"failed"`
	Skipped int `json:"skipped"`
}

// Add counts results.
func (t *Tally) Add(results ...Result) {
	for _, result := range results {
		*map[Status]*int{Passed: &t.Passed, Failed: &t.Failed, Skipped: &t.Skipped}[result.Status]++
	}
}

// Status sums the checks up. It is Passed only if there is one, and all did.
func (t Tally) Status() Status {
	switch {
	case t.Failed > 0:
		return Failed
	case t.Skipped > 0 || t.Passed == 0:
		return Skipped
	}
	return Passed
}

func (t Tally) String() string {
	return fmt.Sprintf("of %d checks, %d passed, %d failed and %d were skipped", t.Passed+t.Failed+t.Skipped, t.Passed, t.Failed, t.Skipped)
}
