package compare

import (
	"cmp"
	"fmt"
	"regexp"
	"slices"
	"strings"

	"github.com/hangreport/hangreport/collect/bundle"
	"github.com/hangreport/hangreport/internal/words"
	"github.com/hangreport/hangreport/report/internal/correlate"
	"github.com/hangreport/hangreport/report/internal/evidence"
	"github.com/hangreport/hangreport/report/internal/model"
)

// A Run is the little that a comparison needs of one report.
type Run struct {
	subject string
	verdict model.Status
	// settings has no entry for what is not known.
	settings map[setting]string
	// traits is what the run showed, and observed the topics that its evidence could show.
	traits   map[trait]bool
	observed map[model.Topic]bool
	groups   map[string]float64
	metrics  map[metricName]float64
	// runtimeEnv is compared, and never shown.
	runtimeEnv map[string]string
}

// A trait is something that a run shows or does not.
type trait struct {
	topic model.Topic
	name  string
}

// Reduce sums up a run.
func Reduce(r *model.Report, e *correlate.Evidence) *Run {
	run := &Run{
		verdict: r.Verdict.Status, settings: map[setting]string{}, traits: map[trait]bool{}, groups: map[string]float64{}, metrics: map[metricName]float64{},
		observed: map[model.Topic]bool{
			model.OfFinding: true, model.OfGroup: r.Census.Total > 0, model.OfCall: e.Calls != nil, model.OfError: e.Calls != nil, model.OfKernelWait: e.Proc != nil,
		},
	}
	run.readSettings(e)
	for _, f := range r.Findings {
		if f.Confidence != model.Possible {
			run.traits[trait{model.OfFinding, strings.TrimSuffix(string(f.Kind)+" in "+stableName(f.Location.Function), " in ")}] = true
		}
	}
	for _, k := range r.KernelWaits {
		if len(k.Wchan) > 1 {
			run.traits[trait{model.OfKernelWait, cmp.Or(k.Call, "a thread") + " sleeps in " + compilerSuffix.ReplaceAllString(k.Wchan, "")}] = true
		}
	}
	for _, s := range r.Stacks {
		if s.Role != model.OfTheRuntime && s.Role != model.OfTheObserver && s.Location.Function != "" {
			run.groups[stableName(s.Location.Function)] += float64(s.Count)
		}
	}
	run.readCalls(e.Calls)
	run.readMetrics(r, e)
	return run
}

var (
	// literalNumber changes when a function gains or loses a literal above it.
	literalNumber  = regexp.MustCompile(`\.(func|gowrap|deferwrap)\d+(\.\d+)*`)
	compilerSuffix = regexp.MustCompile(`\.(isra|constprop|part|cold|llvm)\b.*`)
)

// stableName is the same from one build to the next.
func stableName(function string) string {
	return literalNumber.ReplaceAllString((&evidence.Frame{Function: function}).Short(), ".func")
}

func (run *Run) readSettings(e *correlate.Evidence) {
	set := func(name setting, value string) {
		if value != "" {
			run.settings[name] = value
		}
	}
	set(tracer, "no")
	if e.Calls != nil {
		set(tracer, "yes")
	}
	if e.Trace != nil {
		set(maxProcs, words.Number(e.Trace.MaxProcs))
	}
	m := e.Manifest
	if m == nil {
		return
	}
	if len(m.Command) > 0 {
		run.subject = m.Command[0]
	}
	set(goVersion, m.GoVersion)
	var collectors []string
	for _, c := range m.Collectors {
		if c.Name == bundle.Strace && e.Calls != nil {
			filter, _, _ := strings.Cut(c.Detail, ";")
			set(tracer, filter)
		} else if c.Status != bundle.Unavailable && c.Name != bundle.Strace {
			collectors = append(collectors, string(c.Name))
		}
	}
	slices.Sort(collectors)
	set(otherCollectors, cmp.Or(strings.Join(collectors, ", "), "none"))
	if m.Host.OS == "" {
		return
	}
	run.runtimeEnv = m.RuntimeEnv
	set(system, m.Host.OS+"/"+m.Host.Arch)
	set(kernel, m.Host.Kernel)
	set(cpus, words.Number(m.Host.CPUs))
	set(clockSource, m.Host.ClockSource)
	set(machine, cmp.Or(string(m.Host.Machine), "host"))
	set(cpuQuota, "none")
	set(memoryLimit, "none")
	if m.Host.CPUQuota > 0 {
		set(cpuQuota, fmt.Sprintf("%.3g CPUs", m.Host.CPUQuota))
	}
	if m.Host.MemoryLimit > 0 {
		set(memoryLimit, words.Number(m.Host.MemoryLimit>>20)+" MiB")
	}
}

// byChance lists the calls that the runtime makes, or not, as its threads happen to be scheduled.
var byChance = strings.Fields(`futex sched_yield nanosleep epoll_pwait tgkill getpid rt_sigreturn restart_syscall madvise munmap exit`)

// luckyErrors depend on who came first.
var luckyErrors = []string{"EAGAIN", "EINTR", "ETIMEDOUT"}

func (run *Run) readCalls(calls *correlate.Calls) {
	if calls == nil {
		return
	}
	run.metrics[allCalls], run.metrics[callErrors], run.metrics[runtimeCalls] = 0, 0, 0
	for kind, stats := range calls.ByKind {
		if kind.Owner == evidence.Observer {
			continue
		}
		if kind.Owner == evidence.Runtime && correlate.IsHousekeeping(kind.Name) {
			run.metrics[runtimeCalls] += float64(stats.Calls)
		} else {
			run.metrics[allCalls] += float64(stats.Calls)
			run.metrics[callErrors] += float64(stats.Errors)
			run.metrics[callsOf(kind.Name)] += float64(stats.Calls)
		}
		chance := kind.Owner == evidence.Runtime && slices.Contains(byChance, kind.Name)
		if !chance {
			run.traits[trait{model.OfCall, kind.Name}] = true
		}
		for errno := range stats.Errnos {
			if !chance || !slices.Contains(luckyErrors, errno) {
				run.traits[trait{model.OfError, kind.Name + " fails with " + errno}] = true
			}
		}
	}
}

func (run *Run) readMetrics(r *model.Report, e *correlate.Evidence) {
	for _, d := range catalogue {
		if value, ok := r.Metrics[string(d.name)]; ok && d.name != allCalls {
			run.metrics[d.name] = value
		}
	}
	if run.metrics[hung] = 0; r.Verdict.Status == model.Hung {
		run.metrics[hung] = 1
	}
	if m := e.Manifest; m != nil && m.Ending != nil && m.Ending.Reason == bundle.EndExited {
		took := m.Ending.Time.Sub(m.Started)
		run.metrics[wallTime] = took.Seconds()
		if e.Proc != nil && e.Proc.Last.Before(m.Started.Add(took/2)) {
			delete(run.metrics, peakThreads) // the samples saw only its start
		}
	}
	const fewestSamples = 10 // they miss what was used before the first and after the last
	if p := e.Proc; p != nil && p.Samples >= fewestSamples {
		run.metrics[cpuTime], run.metrics[runQueueTime] = p.CPU.Seconds(), p.RunQueue.Seconds()
	}
	if e.Trace == nil {
		return
	}
	var program evidence.Activity
	for _, g := range e.Trace.Groups {
		if g.Owner == evidence.Program {
			program.Merge(&g.Activity)
		}
	}
	for _, state := range timedStates {
		run.metrics[timeIn(state)] = program.Time(state).Seconds()
	}
	for _, edge := range edges {
		run.metrics[edge.metric()] = 0
	}
	for _, e := range program.Edges {
		if name := (edge{e.From, e.To}).metric(); slices.Contains(edges, edge{e.From, e.To}) {
			run.metrics[name] = float64(e.Count)
		}
	}
}
