package summary

import (
	"cmp"
	"fmt"
	"maps"
	"slices"
	"strings"
	"time"

	"github.com/hangreport/hangreport/collect/bundle"
	"github.com/hangreport/hangreport/internal/words"
	"github.com/hangreport/hangreport/report/internal/evidence"
	"github.com/hangreport/hangreport/report/internal/model"
)

type facts []model.Fact

// add leaves out a fact that has no value.
func (f *facts) add(name, value string) {
	if value != "" {
		*f = append(*f, model.Fact{Name: name, Value: value})
	}
}

func (b *builder) environment() []model.Fact {
	var f facts
	if m := b.Manifest; m != nil {
		if len(m.Command) > 0 {
			// Arguments may hold secrets. The bundle has them.
			f.add("Program", m.Command[0]+", with "+words.Count(len(m.Command)-1, "argument"))
		}
		f.add("Package", m.Package)
		f.add("Address", m.Address)
		f.add("Started", m.Started.UTC().Format(time.DateTime)+" UTC")
		if b.Trace == nil || !b.Trace.EndsEarly {
			f.add("Ended", ending(m))
		}
		f.add("Go", m.GoVersion)
		if m.Host.OS != "" {
			f.add("System", strings.TrimSpace(m.Host.OS+"/"+m.Host.Arch+" "+m.Host.Kernel))
			f.add("Virtual machine", string(m.Host.Machine))
			f.add("Clock source", m.Host.ClockSource)
			f.add("CPUs", words.Number(m.Host.CPUs))
		}
		if m.Host.CPUQuota > 0 {
			f.add("Cgroup CPU quota", fmt.Sprintf("%.3g CPUs", m.Host.CPUQuota))
		}
		if m.Host.MemoryLimit > 0 {
			f.add("Cgroup memory limit", words.Number(m.Host.MemoryLimit>>20)+" MiB")
		}
		f.add("Runtime variables set", strings.Join(slices.Sorted(maps.Keys(m.RuntimeEnv)), ", "))
	}
	if b.OutsideWindow > 0 {
		f.add("Outside the window, and not used", words.Count(b.OutsideWindow, "snapshot"))
	}
	if b.Trace != nil {
		f.add("GOMAXPROCS", words.Number(b.Trace.MaxProcs))
	} else if b.Probe != nil {
		f.add("GOMAXPROCS", words.Number(b.Probe.Last.MaxProcs))
	} else if last := b.diagnosis.Process.Last(); last != nil && last.MaxProcs > 0 {
		f.add("GOMAXPROCS", words.Number(last.MaxProcs))
	}
	if p := b.Proc; p != nil && p.Samples > 1 {
		f.add("CPU used", fmt.Sprintf("%s in %s, and %s more in the kernel's run queue",
			words.Duration(p.CPU), words.Duration(p.Last.Sub(p.First)), words.Duration(p.RunQueue)))
	}
	return f
}

func ending(m *bundle.Manifest) string {
	if m.Ending == nil {
		return "unknown: the collector did not finish"
	}
	after := " after " + words.Duration(m.Ending.Time.Sub(m.Started))
	switch m.Ending.Reason {
	case bundle.EndExited:
		if m.Ending.Signal != "" {
			return "by " + m.Ending.Signal + after
		}
		return fmt.Sprintf("by itself, with status %d,%s", m.Ending.ExitCode, after)
	case bundle.EndTimeout:
		return strings.TrimSuffix("at the time-out,"+after, ", after 0")
	case bundle.EndInterrupted:
		return "on an interrupt," + after
	case bundle.EndDetached:
		return "with the process left running," + after
	case bundle.EndVanished:
		return "when the process did," + after
	default:
		return "when a collector failed," + after
	}
}

func (b *builder) collectors() []model.Collector {
	if b.Manifest == nil {
		return nil
	}
	var rows []model.Collector
	for _, c := range b.Manifest.Collectors {
		row := model.Collector{Name: string(c.Name), Status: string(c.Status), Detail: c.Detail, Remedy: c.Remedy}
		if b.Manifest.Ending == nil && c.Status == bundle.Complete {
			row.Status = string(bundle.Partial)
		}
		rows = append(rows, row)
	}
	return rows
}

// warnings adds to the readers' own what the collectors could not get.
func (b *builder) warnings() []string {
	warnings := slices.Clone(b.Warnings.List)
	if b.Manifest == nil {
		return warnings
	}
	if b.Manifest.Ending == nil {
		warnings = append(warnings, bundle.ManifestName+": the collector did not finish, so the evidence stops early and the tail of any trace is lost")
	}
	if b.Manifest.Ending != nil && b.Manifest.Ending.Reason == bundle.EndVanished {
		warnings = append(warnings, bundle.ManifestName+": the process ended while it was being watched")
	}
	for _, c := range b.Manifest.Collectors {
		if c.Status != bundle.Complete {
			warnings = append(warnings, strings.TrimSuffix(fmt.Sprintf("%s %s: %s; %s", c.Name, c.Status, c.Detail, c.Remedy), "; "))
		}
	}
	return warnings
}

func (b *builder) inputs() []model.Input {
	logs := map[string]int{}
	if b.Calls != nil {
		for i, log := range b.Calls.Logs {
			logs[log.Name] = i + 1
		}
	}
	var rows []model.Input
	for _, in := range b.Inputs {
		row := model.Input(in)
		if i := logs[in.Name]; i > 0 {
			// Each reader skipped the other's lines; what both did is not evidence.
			log := b.Calls.Logs[i-1]
			row.Lines, row.Skipped = log.Lines, log.Skipped
			if in.Holds != "strace log" {
				row.Skipped = max(in.Skipped-(log.Lines-log.Blank-log.Skipped), 0)
			}
		}
		rows = append(rows, row)
	}
	return rows
}

func (b *builder) read() string {
	var parts []string
	counts := map[string]int{}
	for _, s := range b.Snapshots {
		switch {
		case s.FromMemory:
			counts["memory snapshot"]++
		case s.Aggregated:
			counts["profile"]++
		default:
			counts["dump"]++
		}
	}
	for _, kind := range slices.Sorted(maps.Keys(counts)) {
		parts = append(parts, words.Count(counts[kind], kind))
	}
	if n := len(b.Processes); n > 1 {
		parts[len(parts)-1] += fmt.Sprintf(" (of %d processes)", n)
	}
	if b.Trace != nil && !b.Window.IsZero() {
		parts = append(parts, "a window of the trace ("+words.Duration(b.Trace.Duration())+")")
	} else if b.Trace != nil {
		parts = append(parts, "trace ("+words.Duration(b.Trace.Duration())+")")
	}
	if b.Calls != nil {
		parts = append(parts, "strace ("+words.Count(b.Calls.Total, "call")+")")
	}
	if b.Proc != nil {
		parts = append(parts, "/proc ("+words.Count(b.Proc.Samples, "sample")+")")
	}
	if len(b.Sched) > 0 {
		parts = append(parts, "schedtrace ("+words.Count(len(b.Sched), "line")+")")
	}
	if len(b.Contention) > 0 {
		parts = append(parts, "contention profile")
	}
	read := cmp.Or(strings.Join(parts, ", "), "no evidence")
	if b.report.Emulated {
		read += "; all times are emulated"
	}
	return read
}

func (b *builder) cost() []model.Fact {
	var f facts
	if p := b.Probe; p != nil {
		f.add("The shim", fmt.Sprintf("spent %s on snapshots and %s on flushing the trace, up to its last sample",
			words.Duration(p.Last.Snapshotting), words.Duration(p.Last.Flushing)))
	}
	if last := b.diagnosis.Process.Last(); last != nil && last.FromMemory {
		f.add("Reading memory", "did not stop the process; the last snapshot took "+words.Duration(last.Took))
	}
	if t := b.Trace; t != nil {
		var observer evidence.Activity
		for _, g := range t.Groups {
			if g.Owner == evidence.Observer {
				observer.Merge(&g.Activity)
			}
		}
		f.add("The trace", fmt.Sprintf("has %s; the observer's goroutines ran for %s, and stopped the world %s for %s in all",
			words.Count(t.Events, "event"), words.Duration(observer.Time(evidence.Running)),
			words.Count(t.ObserverPauses.Count, "time"), words.Duration(t.ObserverPauses.Total)))
	}
	if c := b.Calls; c != nil && c.Total > 0 {
		var own int64
		for kind, stats := range c.ByKind {
			if kind.Owner == evidence.Observer {
				own += stats.Calls
			}
		}
		f.add("strace", fmt.Sprintf("stopped a thread twice for each of %s, %s of them the observer's own. The delay that this added is not measured, and is in every time here",
			words.Count(c.Total, "call"), words.Number(own)))
	}
	return f
}
