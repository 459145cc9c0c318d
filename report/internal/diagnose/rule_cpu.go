package diagnose

import (
	"fmt"
	"slices"
	"time"

	"github.com/hangreport/hangreport/collect/bundle"
	"github.com/hangreport/hangreport/internal/words"
	"github.com/hangreport/hangreport/report/internal/evidence"
	"github.com/hangreport/hangreport/report/internal/model"
)

const (
	// slowStart is a wait for a P that a request would notice.
	slowStart = 100 * time.Millisecond
	// crowdedQueue is runnable goroutines for each P, on average.
	crowdedQueue = 8
	starvedFix   = "bound the goroutines that compute at once, or give the process more CPU."
)

// cpuStarvation finds goroutines that are ready and get no CPU, by the best evidence that there is.
func cpuStarvation(q *inquiry) []*draft {
	for _, find := range []func(*inquiry) *draft{throttled, starvedInTrace, starvedInSchedtrace, starvedInDump} {
		if d := find(q); d != nil {
			return []*draft{d}
		}
	}
	return nil
}

func throttled(q *inquiry) *draft {
	p := q.Proc
	if p == nil || q.Manifest.Host.CPUQuota == 0 {
		return nil
	}
	const fewestPeriods = 5
	window, periods, stopped := p.Last.Sub(p.First), p.Cgroup.Periods-p.FirstCgroup.Periods, p.Cgroup.Throttled-p.FirstCgroup.Throttled
	counted := periods >= fewestPeriods && 2*stopped >= periods && p.RunQueue >= window/4
	if !counted && (periods > 0 || window < time.Second || p.RunQueue < window/2 || p.CPU.Seconds() < 0.8*q.Manifest.Host.CPUQuota*window.Seconds()) {
		return nil
	}
	d := q.draft(model.CPUStarvation, model.Likely, weightWait)
	d.Summary = fmt.Sprintf("the cgroup uses all of its quota of %.3g CPUs, and the process's threads wait for more.", q.Manifest.Host.CPUQuota)
	if counted {
		d.Confidence = model.Certain
		d.step(model.SeenByKernel, fmt.Sprintf("the cgroup was throttled in %s of %s", words.Number(stopped), words.Count(periods, "period")))
	}
	d.step(model.SeenByKernel, fmt.Sprintf("in %s its threads ran for %s, and were ready but not run for %s", words.Duration(window), words.Duration(p.CPU), words.Duration(p.RunQueue)))
	d.Fix, d.Unknown, d.Next = "raise the CPU limit, or do less work.", "what uses the CPU.", "take a CPU profile"
	return d
}

func starvedInTrace(q *inquiry) *draft {
	t := q.Trace
	if t == nil {
		return nil
	}
	var all evidence.Activity
	for _, g := range t.Groups {
		if g.Owner == evidence.Program {
			all.Merge(&g.Activity)
		}
	}
	queued := float64(all.Time(evidence.Runnable)) / float64(t.Duration())
	if queued < crowdedQueue*float64(t.MaxProcs) || t.SchedLatency.Quantile(0.99) < slowStart {
		return nil
	}
	d := q.draft(model.CPUStarvation, model.Likely, weightWait)
	hogs, share := q.hogs()
	if share >= hogShare {
		d = q.blameHogs(model.CPUStarvation, hogs)
		d.weight = weightWait
	}
	d.Summary = fmt.Sprintf("on average %.0f goroutines are ready to run on %s, and they wait up to %s.", queued, q.procs(), words.Duration(t.SchedLatency.Max))
	d.step(model.SeenInTrace, fmt.Sprintf("goroutines were runnable for %s in all, in %s", words.Duration(all.Time(evidence.Runnable)), words.Duration(t.Duration())))
	if share >= hogShare {
		d.explainHogs(hogs, share)
	}
	d.Fix, d.Unknown, d.Next = starvedFix, "whether that work is needed.", "take a CPU profile"
	return d
}

func starvedInSchedtrace(q *inquiry) *draft {
	const lines = 3
	if len(q.Sched) < lines || q.Trace != nil {
		return nil
	}
	last := q.Sched[len(q.Sched)-lines:]
	if slices.ContainsFunc(last, func(l evidence.SchedLine) bool {
		return l.IdleProcs > 0 || l.Runnable < max(crowdedQueue*l.MaxProcs, 1)
	}) {
		return nil
	}
	d := q.draft(model.CPUStarvation, model.Likely, weightWait)
	d.Summary = fmt.Sprintf("%s are ready to run on %s, and none is idle.", words.Count(last[lines-1].Runnable, "goroutine"), words.Count(last[lines-1].MaxProcs, "P"))
	d.step(model.SeenByRuntime, fmt.Sprintf("each of the last %d lines of schedtrace has long run queues and no idle P", lines))
	d.Fix, d.Unknown, d.Next = starvedFix, "which goroutines they are.", takeDump
	return d
}

func starvedInDump(q *inquiry) *draft {
	const crowd = 200
	ready := slices.DeleteFunc(slices.Clone(q.program), func(g *goroutine) bool { return g.Wait != evidence.InRunQueue })
	if q.Trace != nil || size(ready) < crowd {
		return nil
	}
	d := q.draft(model.CPUStarvation, model.Possible, weightGuess)
	d.victims = ready
	d.locate(ready[0].Stack)
	d.Summary = fmt.Sprintf("%s ready to run, and have no CPU.", does(ready, "is", "are"))
	d.step(model.Seen, does(ready, "is", "are")+" runnable")
	d.Fix, d.Unknown, d.Next = starvedFix, "whether that lasts.", "record a trace: /debug/pprof/trace?seconds=5"
	return d
}

// wedgedRuntime finds a goroutine that cannot be preempted, in a runtime that stopped answering the shim.
func wedgedRuntime(q *inquiry) []*draft {
	const silence = 2 * time.Second
	if q.Manifest == nil || q.Manifest.Ending == nil || q.Manifest.Ending.Reason == bundle.EndExited || q.cause() != evidence.Signalled {
		return nil
	}
	heard := q.Manifest.Started
	if q.Probe != nil {
		heard = q.Probe.Last.Time
	}
	hasShim := len(q.process.Snapshots) > 1
	running := slices.IndexFunc(q.program, func(g *goroutine) bool { return g.Wait == evidence.OnCPU })
	quiet := q.process.Last().Time.Sub(heard)
	if !hasShim || running < 0 || quiet < silence {
		return nil
	}
	g := q.program[running]
	d := q.draft(model.CPUStarvation, model.Likely, weightCycle, g)
	d.stalls = true
	if g.Stack.Site() == nil && g.Creator != nil { // a signal shows the stack of one running goroutine only
		d.Location = model.FrameOf(g.Creator)
	}
	d.markSite(g, "running here")
	d.Summary = fmt.Sprintf("%s runs and cannot be preempted, so the scheduler has stopped.", who(g))
	d.step(model.SeenByProbe, "the runtime did not run the shim for "+words.Duration(quiet))
	d.step(model.Seen, who(g)+" was running when the signal came")
	d.step(model.FromElimination, "it does not give up its P")
	d.Fix = "put a function call in the loop, and do not set GODEBUG=asyncpreemptoff=1."
	d.Unknown = "whether it would stop without the shim, whose snapshots stop the world as a collection does."
	d.Next = "run it without the shim: hangreport run --collect proc PACKAGE"
	return []*draft{d}
}
