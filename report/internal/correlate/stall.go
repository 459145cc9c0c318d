package correlate

import (
	"slices"
	"time"

	"github.com/hangreport/hangreport/collect/bundle"
	"github.com/hangreport/hangreport/report/internal/evidence"
)

// Stall returns why a watchdog made the bundle, with at least one miss, or nil.
func (e *Evidence) Stall() *bundle.Stall {
	if e.Manifest == nil || e.Manifest.Stall == nil || len(e.Manifest.Stall.Misses) == 0 {
		return nil
	}
	return e.Manifest.Stall
}

// lookAtStall goes back to when the stall still lasted, if it ended while the watchdog was at work.
func (e *Evidence) lookAtStall() {
	s := e.Stall()
	if s == nil || !e.Window.IsZero() || s.Ended.IsZero() || e.Manifest.Ending == nil || s.Ended.After(e.Manifest.Ending.Time) {
		return
	}
	// A waiter is woken a little before its operation ends.
	margin := min(s.Misses[0].Deadline/10, 20*time.Millisecond)
	until, all := s.Ended.Add(-margin), len(e.Snapshots)
	e.Snapshots = slices.DeleteFunc(e.Snapshots, func(s *evidence.Snapshot) bool { return s.Time.After(until) })
	if e.OutsideWindow = all - len(e.Snapshots); e.Proc != nil && e.Proc.Last.After(until) {
		e.Proc = nil
	}
	if due := s.Misses[0].Since.Add(s.Misses[0].Deadline); len(e.Snapshots) > 0 {
		until = e.Snapshots[len(e.Snapshots)-1].Time.Add(time.Millisecond)
	} else if due.Before(until) {
		until = due
	}
	if len(e.TraceParts) > 0 {
		e.Window.Until.At = until
	}
}

// performing is in the stack of each operation.
const performing = evidence.AgentPackage + ".perform"

// markOverdue ties each miss to its goroutine. Without a dump, the watchdog does not know those of operations.
func (e *Evidence) markOverdue(p *Process) {
	s := e.Stall()
	if s == nil {
		return
	}
	for i := range slices.Backward(s.Misses) {
		if g := p.byID[evidence.GoID(s.Misses[i].Goroutine)]; g != nil && (s.Misses[i].Kind != bundle.Operation || g.Stack.Has(performing)) {
			g.Missed = &s.Misses[i]
		}
	}
	if first := &s.Misses[0]; first.Goroutine == 0 && first.Kind == bundle.Operation {
		var longest *Goroutine
		for _, g := range p.Goroutines {
			if g.Stack.Has(performing) && (longest == nil || g.Still > longest.Still) {
				longest = g
			}
		}
		if longest != nil {
			longest.Missed = first
		}
	}
}

// Overdue returns the goroutine of the stall's first miss, or nil.
func (e *Evidence) Overdue(p *Process) *Goroutine {
	for _, g := range p.Goroutines {
		if g.Missed != nil && g.Missed == &e.Stall().Misses[0] {
			return g
		}
	}
	return nil
}
