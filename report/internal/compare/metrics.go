package compare

import (
	"cmp"
	"maps"
	"slices"
	"strings"

	"github.com/hangreport/hangreport/report/internal/evidence"
	"github.com/hangreport/hangreport/report/internal/model"
)

type metricName string

const (
	hung         metricName = "hung"
	wallTime     metricName = "wall_time"
	cpuTime      metricName = "cpu_time"
	runQueueTime metricName = "run_queue_time"
	allCalls     metricName = "syscalls.total"
	callErrors   metricName = "syscalls.errors"
	runtimeCalls metricName = "syscalls.runtime"
	peakThreads  metricName = "threads.max"
)

const callsSuffix = ".calls"

func callsOf(name string) metricName { return metricName("syscalls." + name + callsSuffix) }

func timeIn(state evidence.State) metricName { return metricName("time." + state.String()) }

var timedStates = []evidence.State{evidence.Running, evidence.Runnable, evidence.Syscall, evidence.Waiting}

// An edge is a transition of the program's goroutines.
type edge struct{ from, to evidence.State }

var edges = []edge{
	{evidence.Running, evidence.Syscall}, {evidence.Running, evidence.Waiting}, {evidence.Created, evidence.Runnable},
	{evidence.Syscall, evidence.Running}, {evidence.Syscall, evidence.Runnable}, {evidence.Waiting, evidence.Runnable},
	{evidence.Runnable, evidence.Running}, {evidence.Running, evidence.Runnable}, {evidence.Running, evidence.Exited},
}

func (e edge) metric() metricName {
	return metricName("transitions." + e.from.String() + "_to_" + e.to.String())
}

// A definition is a metric, with the least change in it that anyone would act on.
type definition struct {
	name  metricName
	title string
	triviality
	// neutral marks one of which more is not worse.
	neutral bool
}

// A change is trivial unless it is at least relative of the smaller median, and absolute in the unit.
type triviality struct {
	unit               model.Unit
	relative, absolute float64
}

var (
	rate = triviality{model.InCount, 0, 0.5}
	// The program decides a count, and the scheduler has a say in a tally.
	count   = triviality{model.InCount, 0.10, 3}
	tally   = triviality{model.InCount, 0.50, 20}
	total   = triviality{model.InSeconds, 0.25, 0.020}
	latency = triviality{model.InSeconds, 0.50, 0.001}
)

// catalogue is in order of importance: with few runs, only the first are tested.
var catalogue = []definition{
	{name: hung, title: "Hung (1) or not (0)", triviality: rate},
	{name: allCalls, title: "System calls", triviality: count},
	{name: wallTime, title: "Time to exit", triviality: total},
	{name: peakThreads, title: "Threads at the peak", triviality: count},
	{name: "goroutines", title: "Goroutines at the end", triviality: count},
	{name: callErrors, title: "Failed system calls", triviality: tally},
	{name: cpuTime, title: "CPU time", triviality: total},
	{name: "sched_latency.p99", title: "Scheduling latency, p99", triviality: latency},
	{name: "timer_lateness.p50", title: "Timer lateness, p50", triviality: latency},
	{name: "timer_lateness.p99", title: "Timer lateness, p99", triviality: latency},
	{name: "gc_pause.p99", title: "GC pause, p99", triviality: latency},
	{name: timeIn(evidence.Syscall), title: "Time in system calls", triviality: total},
	{name: timeIn(evidence.Running), title: "Time running", triviality: total},
	{name: timeIn(evidence.Runnable), title: "Time runnable", triviality: total},
	{name: timeIn(evidence.Waiting), title: "Time blocked", triviality: total, neutral: true},
	{name: runtimeCalls, title: "The runtime's own system calls", triviality: tally},
	{name: runQueueTime, title: "Time in the kernel's run queue", triviality: total},
	{name: "sched_latency.p50", title: "Scheduling latency, p50", triviality: latency},
	{name: "gc_pause.count", title: "GC pauses", triviality: tally},
	{name: "handoff.p50", title: "Delay of a P's hand-off, p50", triviality: latency},
	{name: "probe_lateness.p50", title: "The probe timer's lateness, p50", triviality: latency},
}

// namedCalls is how many system calls get a metric of their own.
const namedCalls = 6

// definitions adds the busiest calls and the transitions. The calls are chosen
// from all sides together, so that the choice favours no difference.
func definitions(sides []Side) []definition {
	made := map[metricName]float64{}
	for _, side := range sides {
		for _, run := range side.Runs {
			for name, n := range run.metrics {
				if strings.HasSuffix(string(name), callsSuffix) {
					made[name] += n
				}
			}
		}
	}
	busiest := slices.SortedFunc(maps.Keys(made), func(a, b metricName) int { return cmp.Or(cmp.Compare(made[b], made[a]), cmp.Compare(a, b)) })
	var calls []definition
	for _, name := range busiest[:min(len(busiest), namedCalls)] {
		calls = append(calls, definition{name: name, title: "Calls of " + strings.TrimSuffix(strings.TrimPrefix(string(name), "syscalls."), callsSuffix), triviality: count})
	}
	const before = 7
	all := slices.Concat(catalogue[:before], calls, catalogue[before:])
	for _, e := range edges {
		all = append(all, definition{name: e.metric(), title: "Transitions from " + e.from.String() + " to " + e.to.String(), triviality: tally, neutral: true})
	}
	return all
}

// value reports false if the run's evidence cannot tell.
func (run *Run) value(name metricName) (float64, bool) {
	value, known := run.metrics[name]
	return value, known || strings.HasSuffix(string(name), callsSuffix) && run.observed[model.OfCall]
}

func (t triviality) covers(a, b float64) bool {
	change := max(a, b) - min(a, b)
	return change < t.absolute || change < t.relative*min(a, b)
}
