// Package summary turns joined evidence and its diagnosis into the Report's tables and diagrams.
package summary

import (
	"cmp"
	"fmt"
	"slices"

	"github.com/hangreport/hangreport/collect/bundle"
	"github.com/hangreport/hangreport/report/internal/correlate"
	"github.com/hangreport/hangreport/report/internal/diagnose"
	"github.com/hangreport/hangreport/report/internal/evidence"
	"github.com/hangreport/hangreport/report/internal/model"
)

// maxRows is how many rows of each list the Report keeps.
const maxRows = 1000

type builder struct {
	*correlate.Evidence
	diagnosis *diagnose.Diagnosis
	report    *model.Report
}

// Build assembles the Report.
func Build(e *correlate.Evidence, d *diagnose.Diagnosis) *model.Report {
	r := &model.Report{Schema: model.Schema, Verdict: d.Verdict, Metrics: map[string]float64{}, Omitted: map[string]int{}}
	r.Emulated = e.Manifest != nil && e.Manifest.Host.Machine == bundle.Emulated
	b := &builder{e, d, r}
	for i := range d.Findings {
		f := &d.Findings[i]
		f.Handbook = f.Kind.HandbookPage()
		f.Goroutines = capped(b, fmt.Sprintf("findings.%d.goroutines", i), f.Goroutines)
		f.Victims = capped(b, fmt.Sprintf("findings.%d.victims", i), f.Victims)
	}
	r.Findings = capped(b, "findings", d.Findings)
	r.Unchecked = capped(b, "unchecked", d.Unchecked)
	r.Snapshots = capped(b, "snapshots", b.snapshots())
	r.Stacks = capped(b, "stacks", b.stacks())
	r.KernelWaits = capped(b, "kernel_waits", b.kernelWaits())
	r.Groups = capped(b, "groups", b.groups())
	r.Latencies = capped(b, "latencies", b.latencies())
	r.TimerLateness = capped(b, "timer_lateness", b.timerLateness())
	r.Scheduler = capped(b, "scheduler", b.scheduler())
	r.Contention = capped(b, "contention", b.contention())
	r.Diagrams = capped(b, "diagrams", b.diagrams())
	r.Environment = capped(b, "environment", b.environment())
	r.Collectors = capped(b, "collectors", b.collectors())
	r.Inputs = capped(b, "inputs", b.inputs())
	r.Cost = capped(b, "cost", b.cost())
	r.Warnings = capped(b, "warnings", b.warnings())
	for list, n := range map[string]int{"warnings": e.Warnings.Dropped, "findings": d.Omitted} {
		if n > 0 {
			r.Omitted[list] += n
		}
	}
	r.Stall, r.Events = b.stall(), capped(b, "events", b.events())
	r.Threads, r.GoroutineCounts = b.series()
	r.Syscalls, r.Read = b.syscalls(), b.read()
	b.metrics()
	b.schedulerMetrics()
	return r
}

// capped trims a list and records how much went. It never returns nil, so that JSON has [] and not null.
func capped[T any](b *builder, name string, list []T) []T {
	if len(list) > maxRows {
		b.report.Omitted[name] = len(list) - maxRows
		return list[:maxRows]
	}
	if list == nil {
		return []T{}
	}
	return list
}

func (b *builder) snapshots() []model.Snapshot {
	process := map[*evidence.Snapshot]int{}
	for i, p := range b.Processes {
		for _, s := range slices.Concat(p.Snapshots, p.Fragments, []*evidence.Snapshot{p.Leaks}) {
			process[s] = i + 1
		}
	}
	var rows []model.Snapshot
	previous := 1
	for _, s := range b.Snapshots {
		previous = cmp.Or(process[s], previous) // one whose goroutines were dropped
		row := model.Snapshot{Goroutines: s.Count, File: s.At.File, Line: s.At.Line, Cause: s.Cause, Process: previous, Cut: s.Cut}
		if isDated(s.Time) {
			row.Time = s.Time.UTC()
		}
		rows = append(rows, row)
	}
	return rows
}

var roleOrder = []model.Role{model.Culprit, model.Victim, model.Suspect, model.Active, model.Idle, model.OfTheRuntime, model.OfTheObserver}

// stacks groups the goroutines of the process that the verdict is about, and takes the census.
func (b *builder) stacks() []model.StackGroup {
	type key struct {
		stack *evidence.Stack
		wait  evidence.Wait
		role  model.Role
	}
	index := map[key]int{}
	var groups []model.StackGroup
	c := &b.report.Census
	parts := map[model.Role]*int{
		model.Culprit: &c.Culprits, model.Victim: &c.Blocked, model.Suspect: &c.Suspects, model.Active: &c.Active,
		model.Idle: &c.Idle, model.OfTheRuntime: &c.Runtime, model.OfTheObserver: &c.Runtime,
	}
	for _, g := range b.diagnosis.Process.Goroutines {
		k := key{g.Stack, g.Wait, b.diagnosis.Role(g)}
		c.Total += int(g.Count)
		*parts[k.role] += int(g.Count)
		i, known := index[k]
		if !known {
			i, index[k] = len(groups), len(groups)
			groups = append(groups, model.StackGroup{
				Wait: k.wait, Role: k.role, Goroutines: []evidence.GoID{},
				Location: model.FrameOf(g.Stack.Site()), Frames: model.FramesOf(g.Stack), CreatedBy: model.FrameOf(g.Creator),
			})
		}
		group := &groups[i]
		group.Count += int(g.Count)
		group.AtLeast = max(group.AtLeast, model.In(g.Still))
		if g.ID != evidence.NoGoroutine {
			group.Goroutines = append(group.Goroutines, g.ID)
		}
	}
	slices.SortStableFunc(groups, func(x, y model.StackGroup) int {
		return cmp.Or(slices.Index(roleOrder, x.Role)-slices.Index(roleOrder, y.Role), y.Count-x.Count)
	})
	for i := range groups[:min(len(groups), maxRows)] {
		groups[i].Goroutines = capped(b, fmt.Sprintf("stacks.%d.goroutines", i), groups[i].Goroutines)
	}
	return groups
}
