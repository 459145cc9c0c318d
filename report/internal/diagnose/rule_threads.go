package diagnose

import (
	"cmp"
	"fmt"

	"github.com/hangreport/hangreport/internal/words"
	"github.com/hangreport/hangreport/report/internal/evidence"
	"github.com/hangreport/hangreport/report/internal/model"
)

// spareThreads is how many more threads than Ps a healthy process may have.
const spareThreads = 40

// threadGrowth finds a process with far more threads than Ps, and the calls that hold them.
func threadGrowth(q *inquiry) []*draft {
	peak, procs, basis := q.threadPeak()
	byStack := map[*evidence.Stack][]*goroutine{}
	var holders []*goroutine
	for _, g := range q.program {
		if g.Wait.InKernel() || g.LockedToThread {
			if byStack[g.Stack] = append(byStack[g.Stack], g); len(byStack[g.Stack]) > len(holders) || int(g.Count) > spareThreads {
				holders = byStack[g.Stack]
			}
		}
	}
	exhausted := q.process.Last() != nil && q.process.Last().Fatal == "thread exhaustion"
	confidence := model.Likely
	switch {
	case exhausted:
		confidence = model.Certain
	case q.Calls != nil && (size(holders) < spareThreads/2 || q.age(holders[0]) == fresh):
		return nil // strace makes every call slow enough to need a thread
	case q.attached() && size(holders) < spareThreads/2:
		return nil // the runtime keeps its threads, so these may be from long ago
	case peak >= procs+spareThreads:
	case peak == 0 && size(holders) >= 2*spareThreads:
		confidence = model.Possible
	default:
		return nil
	}
	d := q.draft(model.ThreadGrowth, confidence, weightWait, holders...)
	if d.Summary = "the process has a thread for each of many blocked calls."; peak > 0 {
		d.Summary = fmt.Sprintf("the process grew to %s.", words.Count(peak, "thread"))
		d.step(basis, fmt.Sprintf("%s at the peak, for %s", words.Count(peak, "thread"), words.Count(procs, "P")))
	}
	if exhausted {
		d.Summary = "the process reached its limit of threads, and the runtime ended it."
		d.step(model.SeenByRuntime, "fatal error: thread exhaustion")
	}
	if d.Unknown = "which calls took the threads: they had returned by the last snapshot."; len(holders) > 0 {
		d.Unknown = "whether the calls return."
		d.markSite(holders[0], "each call holds a thread")
		d.step(model.Seen, fmt.Sprintf("%s %s at %s, each on a thread", does(holders, "is", "are"), q.doing(holders[0]), at(holders[0].Stack.Site())))
	}
	d.Fix = "bound how many such calls run at once: each holds a thread, and the runtime keeps those that it made."
	return []*draft{d}
}

func (q *inquiry) threadPeak() (peak, procs int, basis model.Basis) {
	for _, line := range q.Sched {
		peak, procs, basis = max(peak, line.Threads), line.MaxProcs, model.SeenByRuntime
	}
	if q.Proc != nil {
		procs, basis = q.Manifest.Host.CPUs, model.SeenByKernel
		for _, count := range q.Proc.ThreadCounts {
			peak = max(peak, count.N)
		}
	}
	if q.Probe != nil {
		procs = q.Probe.Last.MaxProcs
	} else if last := q.process.Last(); last != nil {
		procs = cmp.Or(last.MaxProcs, procs)
	}
	return peak, procs, basis
}
