package diagnose

import (
	"fmt"
	"time"

	"github.com/hangreport/hangreport/collect/bundle"
	"github.com/hangreport/hangreport/internal/words"
	"github.com/hangreport/hangreport/report/internal/model"
)

// holdsUp reports whether a goroutine missed its deadline by staying where it is. The deadline is then the measure of "long".
func holdsUp(g *goroutine) bool {
	switch {
	case g.Missed == nil, g.Moved:
		return false
	case g.Life != nil:
		return g.Still >= g.Missed.Deadline/2
	}
	return g.Unchanged > 0
}

// missed words the stall's first miss.
func missed(s *bundle.Stall) string {
	m := s.Misses[0]
	text := fmt.Sprintf("The %s %q missed its deadline of %s", m.Kind, words.Shorten(m.Name, 60), words.Duration(m.Deadline))
	if !s.Ended.IsZero() {
		text += ", and went on after " + words.Duration(s.Ended.Sub(m.Since))
	}
	return text + "."
}

// leadWithStall puts what the watchdog saw before the verdict. With no finding, it is a measured problem.
func (q *inquiry) leadWithStall(v model.Verdict, first *draft) model.Verdict {
	s := q.Stall()
	if s == nil {
		if m := q.Manifest; m != nil && !m.LastStall.IsZero() && first == nil {
			v.Next = "the watchdog caught a stall at " + m.LastStall.UTC().Format(time.DateTime) + " UTC: fetch /debug/hangreport?last, and report on that"
		}
		return v
	}
	g := q.Overdue(q.process)
	if first != nil && (first.overdue || !first.stalls && first.Kind != model.GoroutineLeak && first.Confidence != model.Possible) {
		v.Summary = missed(s) + " " + v.Summary
		return v
	}
	if v.Status == model.Hung {
		v.Summary = missed(s) + " No link is known to this: " + v.Summary
		return v
	}
	v = model.Verdict{Status: model.Degraded, Summary: missed(s), Next: "take a CPU profile, or look at the timeline in the full report"}
	switch id := s.Misses[0].Goroutine; {
	case g != nil && holdsUp(g) && !g.Wait.Active():
		v.Summary += fmt.Sprintf(" %s was %s, at %s.", sentence(who(g)), q.doing(g), at(g.Stack.Site()))
		v.Next = "give that wait a time-out within the deadline, or raise the deadline"
	case g != nil && q.timed:
		v.Summary += fmt.Sprintf(" No one wait explains it: %s was last %s, at %s.", who(g), q.doing(g), at(g.Stack.Site()))
	case g != nil:
		v.Summary += fmt.Sprintf(" %s was %s, at %s, for how long is not known.", sentence(who(g)), q.doing(g), at(g.Stack.Site()))
	case id != 0 && q.process.Last() != nil && !q.process.Last().Aggregated && !q.process.Cut():
		v.Summary += fmt.Sprintf(" Goroutine %d, which was the last known to beat, has ended.", id)
		v.Next = "find why it returned; if it was meant to, stop the heartbeat there"
	default:
		v.Summary += " The evidence does not show its goroutine."
		v.Next = "leave the watchdog's trace on, and raise its DumpLimit"
	}
	return v
}
