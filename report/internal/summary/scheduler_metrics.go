package summary

import (
	"github.com/hangreport/hangreport/report/internal/evidence"
)

// waitMetrics names the waits that goroutines.in_syscall and goroutines.in_cgo leave.
var waitMetrics = map[evidence.Wait]string{
	evidence.InRunQueue: "runnable", evidence.OnPoller: "in_poller", evidence.Sleeping: "in_sleep",
	evidence.OnSend: "in_send", evidence.OnReceive: "in_receive", evidence.OnSelect: "in_select",
	evidence.OnNilChan: "on_nil_channel", evidence.OnMutex: "in_lock", evidence.OnReadLock: "in_read_lock",
	evidence.OnWriteLock: "in_write_lock", evidence.OnWaitGroup: "in_waitgroup", evidence.OnCond: "in_cond",
}

// schedulerMetrics names the figures that show how the runtime treated the program's goroutines.
// Where there is evidence, what did not happen is 0 and not absent.
func (b *builder) schedulerMetrics() {
	r, m := b.report, b.report.Metrics
	if r.Census.Total > 0 {
		b.waitMetrics()
	}
	if b.Trace != nil {
		b.traceMetrics()
	}
	if n := len(r.Threads); n > 0 {
		m["threads.last"] = float64(r.Threads[n-1].N)
	}
	if n := len(r.Scheduler); n > 0 {
		m["schedtrace.lines"] = float64(n)
	}
	for _, row := range r.Syscalls.ByName {
		if row.Owner == evidence.Program {
			m["syscalls."+row.Name+".errors"] = float64(row.Errors)
		}
	}
}

func (b *builder) waitMetrics() {
	m := b.report.Metrics
	m["goroutines.program"], m["goroutines.locked_to_thread"] = 0, 0
	for _, name := range waitMetrics {
		m["goroutines."+name] = 0
	}
	for _, g := range b.diagnosis.Process.Goroutines {
		if g.Owner != evidence.Program {
			continue
		}
		m["goroutines.program"] += float64(g.Count)
		if name, ok := waitMetrics[g.Wait]; ok {
			m["goroutines."+name] += float64(g.Count)
		}
		if g.LockedToThread {
			m["goroutines.locked_to_thread"] += float64(g.Count)
		}
	}
}

func (b *builder) traceMetrics() {
	m, d := b.report.Metrics, b.Trace.Decisions
	m["trace.gomaxprocs"], m["trace.other_pauses"] = float64(b.Trace.MaxProcs), float64(b.Trace.OtherPauses.Count)
	m["trace.preempted"], m["trace.yielded"] = float64(d.Preempted), float64(d.Yielded)
	m["trace.started_on_another_p"], m["trace.calls_changed_thread"] = float64(d.StartedElsewhere), float64(d.ChangedThread)
	m["trace.p_retaken"], m["trace.p_given_up"] = float64(d.Retaken), float64(d.GivenUp)

	name := func(from, to evidence.State) string { return "trace." + from.String() + "_to_" + to.String() }
	for _, to := range []evidence.State{evidence.Running, evidence.Runnable, evidence.Waiting} {
		m[name(evidence.Syscall, to)] = 0
	}
	for _, from := range []evidence.State{evidence.Running, evidence.Runnable} {
		m[name(from, evidence.Syscall)] = 0
	}
	m[name(evidence.Running, evidence.Waiting)] = 0
	for _, g := range b.Trace.Groups {
		for _, edge := range g.Edges {
			if _, named := m[name(edge.From, edge.To)]; named && g.Owner == evidence.Program {
				m[name(edge.From, edge.To)] += float64(edge.Count)
			}
		}
	}
}
