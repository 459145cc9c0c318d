package summary

import (
	"cmp"
	"slices"
	"time"

	"github.com/hangreport/hangreport/collect/bundle"
	"github.com/hangreport/hangreport/report/internal/correlate"
	"github.com/hangreport/hangreport/report/internal/evidence"
	"github.com/hangreport/hangreport/report/internal/model"
)

var ownerOrder = []evidence.Owner{evidence.Program, correlate.Unattributed, evidence.Runtime, evidence.Observer}

func byOwner(a, b evidence.Owner) int {
	return slices.Index(ownerOrder, a) - slices.Index(ownerOrder, b)
}

func (b *builder) groups() []model.Group {
	if b.Trace == nil {
		return nil
	}
	var rows []model.Group
	for _, g := range b.Trace.Groups {
		spent := func(state evidence.State) model.Spent {
			return model.Spent{Seconds: model.In(g.Time(state)), Open: g.Open[state] > 0}
		}
		row := model.Group{
			Name: g.Name, Owner: g.Owner, Goroutines: g.Count, BlockedBy: []model.Reason{},
			Running: spent(evidence.Running), Runnable: spent(evidence.Runnable), Syscall: spent(evidence.Syscall), Blocked: spent(evidence.Waiting),
		}
		for _, blocked := range g.Blocked {
			row.BlockedBy = append(row.BlockedBy, model.Reason{Wait: blocked.Wait, Seconds: model.In(blocked.Time)})
		}
		slices.SortFunc(row.BlockedBy, func(x, y model.Reason) int {
			return cmp.Or(cmp.Compare(y.Seconds, x.Seconds), cmp.Compare(x.Wait, y.Wait))
		})
		rows = append(rows, row)
	}
	busy := func(g model.Group) model.Seconds { return g.Running.Seconds + g.Runnable.Seconds + g.Syscall.Seconds }
	slices.SortFunc(rows, func(x, y model.Group) int {
		return cmp.Or(byOwner(x.Owner, y.Owner), cmp.Compare(busy(y), busy(x)), cmp.Compare(x.Name, y.Name))
	})
	return rows
}

func distribution(name string, h *evidence.Histogram) model.Distribution {
	return model.Distribution{
		Name: name, Samples: h.Count, Total: model.In(h.Total),
		P50: model.In(h.Quantile(0.5)), P99: model.In(h.Quantile(0.99)), Max: model.In(h.Max),
	}
}

func (b *builder) latencies() []model.Distribution {
	var rows []model.Distribution
	add := func(metric, name string, h *evidence.Histogram, evenIfEmpty bool) {
		if h.Count == 0 && !evenIfEmpty {
			return
		}
		row := distribution(name, h)
		row.Metric = metric
		rows = append(rows, row)
		b.report.Metrics[metric+".count"] = float64(row.Samples)
		b.report.Metrics[metric+".p50"], b.report.Metrics[metric+".p99"] = float64(row.P50), float64(row.P99)
	}
	if t := b.Trace; t != nil {
		add("sched_latency", "Scheduling latency (runnable to running)", &t.SchedLatency, true)
		add("handoff", "From entering a call to handing off its P", &t.HandOffDelay, false)
		add("gc_pause", "GC pauses", &t.GCPauses, true)
		add("other_pause", "Other stops of the world", &t.OtherPauses, false)
		add("timer_lateness", "Timer lateness, of the sleeps that the program logged", &t.SleepLateness, false)
	}
	if b.Probe != nil {
		add("probe_lateness", "Timer lateness, of hangreport's probe (the program's may be later)", &b.Probe.Lateness, false)
	}
	return rows
}

// latenessBounds double around a millisecond, the step of the poller's time-out.
var latenessBounds = []time.Duration{
	0, time.Millisecond / 4, time.Millisecond / 2, time.Millisecond, 2 * time.Millisecond,
	4 * time.Millisecond, 8 * time.Millisecond, 16 * time.Millisecond, 32 * time.Millisecond,
}

func (b *builder) timerLateness() []model.Bucket {
	if b.Trace == nil || b.Trace.SleepLateness.Count == 0 {
		return nil
	}
	h := &b.Trace.SleepLateness
	buckets, upTo := make([]model.Bucket, len(latenessBounds)), h.Count
	for i, from := range slices.Backward(latenessBounds) {
		below := h.Below(from)
		buckets[i], upTo = model.Bucket{From: model.In(from), Count: upTo - below}, below
	}
	return buckets
}

func (b *builder) series() (threads, goroutines []model.Point) {
	threads, goroutines = []model.Point{}, []model.Point{}
	if b.Proc != nil {
		threads = points(b.Proc.ThreadCounts, b.Manifest.Started)
	} else {
		for _, line := range b.Sched {
			threads = append(threads, model.Point{At: model.In(line.Since), N: line.Threads})
		}
	}
	if b.Probe != nil {
		goroutines = points(b.Probe.GoroutineCounts, b.Manifest.Started)
	}
	return peaks(threads), peaks(goroutines)
}

func points(counts []evidence.Count, start time.Time) []model.Point {
	series := make([]model.Point, len(counts))
	for i, c := range counts {
		series[i] = model.Point{At: model.In(c.Time.Sub(start)), N: c.N}
	}
	return series
}

// peaks shortens a long series to the highest point of each stretch.
func peaks(series []model.Point) []model.Point {
	if len(series) <= maxRows {
		return series
	}
	var kept []model.Point
	for stretch := range slices.Chunk(series, len(series)/maxRows+1) {
		kept = append(kept, slices.MaxFunc(stretch, func(a, b model.Point) int { return a.N - b.N }))
	}
	return kept
}

func (b *builder) scheduler() []model.SchedLine {
	var rows []model.SchedLine
	for _, l := range b.Sched {
		rows = append(rows, model.SchedLine{
			At: model.In(l.Since), MaxProcs: l.MaxProcs, IdleProcs: l.IdleProcs,
			Threads: l.Threads, IdleThreads: l.IdleThreads, Runnable: l.Runnable, Goroutines: l.Goroutines,
		})
	}
	return rows
}

func (b *builder) contention() []model.Contention {
	var rows []model.Contention
	index := map[*evidence.Frame]int{}
	for _, c := range b.Contention {
		site := c.Stack.Site()
		if _, known := index[site]; !known {
			index[site], rows = len(rows), append(rows, model.Contention{Location: model.FrameOf(site)})
		}
		rows[index[site]].Count += c.Count
		rows[index[site]].Seconds += model.In(c.Delay)
	}
	slices.SortStableFunc(rows, func(x, y model.Contention) int { return cmp.Compare(y.Seconds, x.Seconds) })
	return rows
}

// metrics names the figures that scripts and scenarios check. A figure without evidence is absent.
func (b *builder) metrics() {
	r, m := b.report, b.report.Metrics
	m["findings"] = float64(len(r.Findings))
	if r.Census.Total > 0 {
		m["goroutines"], m["goroutines.blocked"] = float64(r.Census.Total), float64(r.Census.Blocked)
		m["goroutines.in_syscall"], m["goroutines.in_cgo"] = 0, 0
	}
	for _, g := range b.diagnosis.Process.Goroutines {
		if g.Owner == evidence.Program && g.Wait == evidence.InSyscall {
			m["goroutines.in_syscall"] += float64(g.Count)
		} else if g.Wait == evidence.InCgo {
			m["goroutines.in_cgo"] += float64(g.Count)
		}
	}
	for _, p := range r.Threads {
		m["threads.max"] = max(m["threads.max"], float64(p.N))
	}
	if b.Calls != nil {
		m["syscalls.total"], m["syscalls.attributed"] = float64(r.Syscalls.Total), float64(r.Syscalls.Attributed)
		for _, row := range r.Syscalls.ByName {
			if row.Owner == evidence.Program {
				m["syscalls."+row.Name+".calls"], m["syscalls."+row.Name+".open"] = float64(row.Calls), float64(row.Open)
			}
		}
	}
	if b.Trace != nil {
		m["trace.seconds"], m["trace.events"] = b.Trace.Duration().Seconds(), float64(b.Trace.Events)
	}
	if b.Manifest != nil && b.Manifest.Ending != nil && b.Manifest.Ending.Reason == bundle.EndExited {
		m["exit_code"] = float64(b.Manifest.Ending.ExitCode)
	}
}
