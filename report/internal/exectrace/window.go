package exectrace

import (
	"math"

	"golang.org/x/exp/trace"

	"github.com/hangreport/hangreport/report/internal/evidence"
)

// A window is the part of a trace that counts. What comes before it is folded for the states that it leaves.
type window struct {
	evidence.Window
	// edge is the next instant at which the window opens or closes.
	edge           evidence.Instant
	opened, passed bool
}

func (w *window) place(t *evidence.Trace) {
	t.Since, t.Until = w.Since.In(t, t.Start), w.Until.In(t, math.MaxInt64)
	w.edge = t.Since
}

// crossEdge reports whether an event at or past the edge counts.
func (f *folder) crossEdge(e *event) bool {
	w, t := &f.window, f.trace
	if !w.opened {
		if w.opened, w.edge = true, t.Until; t.Since > t.Start {
			f.forgetBefore(t.Since)
		}
		if e.time < w.edge {
			return true
		}
	}
	w.passed, w.edge, t.End, t.EndsEarly = true, math.MinInt64, max(t.Until, t.Start), true
	// A first mention comes late in its generation, and holds for all of it.
	if e.kind == goroutineMove && trace.GoState(e.from) == trace.GoUndetermined && f.generationStart != 0 {
		f.goroutineMoved(e)
	}
	return false
}

// forgetBefore makes the trace begin at an instant, with each goroutine and P as it was then.
func (f *folder) forgetBefore(start evidence.Instant) {
	t := f.trace
	clear(t.Groups)
	*t = evidence.Trace{
		Start: start, End: start, Since: t.Since, Until: t.Until, Generations: 1, WallOffset: t.WallOffset, HasWall: t.HasWall,
		MaxProcs: t.MaxProcs, Alive: t.Alive, Groups: t.Groups, Threads: t.Threads,
	}
	f.generationStart = start
	for _, p := range f.procs {
		p.since = start
	}
	for _, g := range f.goroutines {
		g.Activity, g.Recent, g.oldest, g.Now.Start = evidence.Activity{}, nil, 0, start
		if g.TimerWakes, g.Hogging, g.Preemptions = 0, 0, 0; g.Call != nil {
			g.Call.Predates = true
		}
	}
}
