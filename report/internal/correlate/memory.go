package correlate

import (
	"slices"
	"time"

	"github.com/hangreport/hangreport/collect/bundle"
	"github.com/hangreport/hangreport/report/internal/evidence"
)

// samples returns the run of snapshots from memory with which the evidence ends,
// and how many dumps follow it: a test's time-out prints one.
func (p *Process) samples() (samples []*evidence.Snapshot, later int) {
	samples = p.Snapshots
	if n := len(samples); n > 1 && !samples[n-1].FromMemory && !samples[n-1].Aggregated {
		samples, later = samples[:n-1], 1
	}
	first := len(samples)
	for first > 0 && samples[first-1].FromMemory {
		first--
	}
	return samples[first:], later
}

// inheritMemory gives a last dump's goroutines what memory showed of them just before, if they stand where they did.
func (p *Process) inheritMemory() {
	samples, later := p.samples()
	if len(samples) == 0 || later == 0 {
		return
	}
	for _, before := range samples[len(samples)-1].Goroutines {
		if g := p.byID[before.ID]; g != nil && samePosition(&before, g.Goroutine) {
			g.Memory = before.Memory
		}
	}
}

// timeStillness turns "has not run since that sample" into a time.
func (p *Process) timeStillness() {
	samples, later := p.samples()
	if len(samples) == 0 {
		return
	}
	last := len(samples) - 1
	since := func(back int) time.Duration {
		return max(samples[last].Time.Sub(samples[last-back].Time)-samples[last-back].Took, 0)
	}
	p.Watched = since(last)
	for i, s := range samples[:last] {
		for _, before := range s.Goroutines {
			if o, g := before.Awaited(), p.byID[before.ID]; o != nil && g != nil && (o.Kind == bundle.Mutex || o.Kind == bundle.RWMutex) && g.Unchanged-later < last-i {
				g.Queued = true
			}
		}
	}
	for _, g := range p.Goroutines {
		if g.Memory == nil {
			continue
		}
		back := min(max(g.Unchanged-later, 0), last)
		g.Moved = g.Moved || back == 0 && last > 0
		// A system call can return and be made again without a turn. Only the kernel can time it.
		if g.Still = max(g.Still, g.Memory.Waited); !g.Wait.Active() && !g.Wait.InKernel() {
			g.Still = max(g.Still, since(back))
		}
	}
}

// dropStrangersProc ignores samples of /proc that share no thread with the trace: a URL and a process id may not belong together.
func (e *Evidence) dropStrangersProc() {
	if e.Trace == nil || e.Proc == nil || e.Manifest.Address == "" || len(e.Proc.Threads) == 0 ||
		slices.ContainsFunc(e.Proc.Threads, func(t *evidence.Thread) bool { return e.Trace.Threads[t.ID] || e.Trace.Threads[t.InnerID] }) {
		return
	}
	e.Proc = nil
	e.Warnings.Add(evidence.Position{File: e.TraceParts[0].Name}, "the process with that id has none of the trace's threads, so it is not the one at that URL, and its /proc was not used")
}
