package main

import (
	"context"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"sync"

	"github.com/hangreport/hangreport/cmd/hangreport/internal/handbook"
	"github.com/hangreport/hangreport/cmd/hangreport/internal/scenario"
	"github.com/hangreport/hangreport/internal/scratch"
)

// bundlesFolder is hidden, since bundles are private and site generators pass over such names.
const bundlesFolder = ".bundles"

// A measurer gets the outcomes of scenarios, by running them or from saved bundles.
type measurer struct {
	progress   console
	collectors collectors
	jobs       int
	from       string
}

func (m measurer) savedFolder() string {
	if info, err := os.Stat(filepath.Join(m.from, bundlesFolder)); err == nil && info.IsDir() {
		return filepath.Join(m.from, bundlesFolder)
	}
	return m.from
}

// measureAndKeep leaves the bundles in dir. Those of an earlier build go only once the new ones are whole.
func (m measurer) measureAndKeep(ctx context.Context, chosen []*scenario.Scenario, dir string) (handbook.Outcomes, error) {
	if m.from != "" {
		return m.measure(ctx, chosen, "")
	}
	if err := os.MkdirAll(dir, 0o755); err != nil {
		return nil, err
	}
	fresh, err := os.MkdirTemp(dir, bundlesFolder+"-*")
	if err != nil {
		return nil, err
	}
	defer func() { _ = os.RemoveAll(fresh) }() // it is gone already unless the build failed
	outcomes, err := m.measure(ctx, chosen, fresh)
	if err != nil {
		return nil, err
	}
	kept := filepath.Join(dir, bundlesFolder)
	return outcomes, errors.Join(os.RemoveAll(kept), os.Rename(fresh, kept))
}

func (m measurer) measureAndDiscard(ctx context.Context, chosen []*scenario.Scenario) (handbook.Outcomes, error) {
	tmp, err := scratch.New()
	if err != nil {
		return nil, err
	}
	defer tmp.Remove()
	return m.measure(ctx, chosen, tmp.Path)
}

func (m measurer) measure(ctx context.Context, chosen []*scenario.Scenario, dir string) (handbook.Outcomes, error) {
	var mu sync.Mutex
	outcomes, ran := handbook.Outcomes{}, false
	err := scenario.Each(ctx, chosen, m.jobs, func(ctx context.Context, s *scenario.Scenario) error {
		outcome, err := m.outcome(ctx, s, filepath.Join(dir, s.Name))
		if err != nil {
			return err
		}
		mu.Lock()
		defer mu.Unlock()
		outcomes[s], ran = outcome, ran || outcome.Obstacle == ""
		m.progress.tellOutcome(fmt.Sprintf("[%d/%d] %s", len(outcomes), len(chosen), s.Name), outcome)
		return nil
	})
	if err == nil && !ran && len(chosen) > 0 {
		err = errNoneRan
	}
	return outcomes, err
}

func (m measurer) outcome(ctx context.Context, s *scenario.Scenario, dir string) (*scenario.Outcome, error) {
	if m.from != "" {
		return s.Saved(ctx, m.savedFolder())
	}
	if obstacle := s.Obstacle(ctx); obstacle != "" {
		return s.Skip(obstacle), scenario.NoteSkipped(dir, obstacle)
	}
	source, err := s.Unpack(dir)
	if err != nil {
		return nil, err
	}
	return s.Run(ctx, source, filepath.Join(dir, scenario.RunsFolder), m.collectors)
}
