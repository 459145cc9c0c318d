package diagnose

import (
	"cmp"
	"fmt"
	"maps"
	"slices"
	"time"

	"github.com/hangreport/hangreport/internal/words"
	"github.com/hangreport/hangreport/report/internal/evidence"
	"github.com/hangreport/hangreport/report/internal/model"
)

const (
	// An idle runtime's timers are under a millisecond late.
	lateTimer = 5 * time.Millisecond
	// lateShare of the timers must be late, and hogShare of all Ps' time be in turns that preemption ended.
	lateShare, hogShare = 0.25, 0.25
	fewestTimers        = 4
)

// timerDelay finds timers that fire late because goroutines keep every P busy.
// Lateness alone could be the machine's, and busy Ps alone harm no timer.
func timerDelay(q *inquiry) []*draft {
	if q.Trace == nil {
		return nil
	}
	lateness, basis, whose := &q.Trace.SleepLateness, model.SeenInTrace, "the program's logged sleeps"
	if lateness.Count < fewestTimers && q.Probe != nil {
		lateness, basis, whose = &q.Probe.Lateness, model.SeenByProbe, "the probe's timers"
	}
	hogs, share := q.hogs()
	sleepers := slices.DeleteFunc(q.lives(), func(l *evidence.Life) bool { return l.TimerWakes < 2 || l.Hogging > q.Trace.Duration()/10 })
	if lateness.Count < fewestTimers || lateness.Quantile(1-lateShare) < lateTimer || share < hogShare || len(sleepers) == 0 {
		return nil
	}
	d := q.blameHogs(model.TimerDelay, hogs)
	for _, sleeper := range sleepers {
		d.Goroutines = append(d.Goroutines, sleeper.ID)
		d.victims = append(d.victims, &goroutine{Goroutine: &evidence.Goroutine{ID: sleeper.ID, Stack: sleeper.SleepsAt, Count: 1}})
	}
	d.Count = len(d.Goroutines)
	typical := fmt.Sprintf("%s late at the median", words.Duration(lateness.Quantile(0.5)))
	if lateness.Quantile(0.5) < lateTimer {
		typical = fmt.Sprintf("at least %s late one time in four", words.Duration(lateness.Quantile(1-lateShare)))
	}
	d.Summary = fmt.Sprintf("timers fire %s, behind %s, which keeps %s busy.", typical, hogs[0].BusyAt.Site().Short(), q.procs())
	d.step(basis, fmt.Sprintf("%s woke %s, and %s at worst", whose, typical, words.Duration(lateness.Max)))
	d.step(model.FromTrace, "a timer runs only when a P enters the scheduler")
	d.explainHogs(hogs, share)
	d.Fix = "leave a P free (raise GOMAXPROCS, or run fewer such goroutines), or have the loop call runtime.Gosched."
	if d.Unknown = "how late is too late for this program."; q.Calls != nil {
		d.Unknown, d.Next = "how much of the delay is strace's.", "time it without strace: hangreport run --collect profiles,trace,proc PACKAGE"
	}
	return []*draft{d}
}

// lives returns the program's goroutines that the trace kept, by id.
func (q *inquiry) lives() []*evidence.Life {
	all := slices.AppendSeq(slices.Clone(q.Trace.Notable), maps.Values(q.Trace.Alive))
	all = slices.DeleteFunc(all, func(l *evidence.Life) bool { return l.Owner != evidence.Program })
	slices.SortFunc(all, func(a, b *evidence.Life) int { return cmp.Compare(a.ID, b.ID) })
	return all
}

// hogs returns the goroutines that only preemption stops, worst first, and their share of all Ps' time.
func (q *inquiry) hogs() (hogs []*evidence.Life, share float64) {
	const fewestPreemptions = 3
	hogs = slices.DeleteFunc(q.lives(), func(l *evidence.Life) bool { return l.Preemptions < fewestPreemptions || l.BusyAt == nil })
	slices.SortStableFunc(hogs, func(a, b *evidence.Life) int { return cmp.Compare(b.Hogging, a.Hogging) })
	for _, hog := range hogs {
		share += float64(hog.Hogging) / float64(q.Trace.Duration()) / float64(max(q.Trace.MaxProcs, 1))
	}
	return hogs, min(share, 1)
}

func (q *inquiry) procs() string {
	return words.Agree(q.Trace.MaxProcs, "the only P", "the "+words.Count(q.Trace.MaxProcs, "P"))
}

func (q *inquiry) blameHogs(kind model.Kind, hogs []*evidence.Life) *draft {
	d := q.draft(kind, model.Likely, weightRoot)
	d.locate(hogs[0].BusyAt)
	d.mark(q.source.Place(hogs[0].BusyAt, slices.Index(hogs[0].BusyAt.Frames, hogs[0].BusyAt.Site())), "last preempted here")
	for _, hog := range hogs {
		d.Goroutines = append(d.Goroutines, hog.ID)
		if g := q.process.Goroutine(hog.ID); g != nil {
			d.culprits = append(d.culprits, g)
		}
	}
	return d
}

func (d *draft) explainHogs(hogs []*evidence.Life, share float64) {
	subject := fmt.Sprintf("goroutine %d", hogs[0].ID)
	if len(hogs) > 1 {
		subject += " and " + words.Count(len(hogs)-1, "other")
	}
	d.step(model.SeenInTrace, fmt.Sprintf("%s kept %s for %s of the time, giving way only to preemption", subject, d.inquiry.procs(), words.Percent(share)))
}
