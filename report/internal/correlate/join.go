// Package correlate joins the runtime's view of a process to the kernel's.
package correlate

import (
	"cmp"
	"context"
	"slices"

	"github.com/hangreport/hangreport/report/internal/evidence"
	"github.com/hangreport/hangreport/report/internal/exectrace"
	"github.com/hangreport/hangreport/report/internal/strace"
)

// Evidence is a Set with its streams read and joined.
type Evidence struct {
	*evidence.Set
	// Trace and Calls are nil without a readable trace and without an strace log.
	Trace *evidence.Trace
	Calls *Calls
	// Processes holds each process that the snapshots show, or the one that the other evidence does.
	Processes []*Process

	// OutsideWindow counts the snapshots that the window leaves out.
	OutsideWindow int

	threads threadMap
}

// OuterThread returns the id that the kernel's evidence has for a thread of the trace.
func (e *Evidence) OuterThread(thread evidence.ThreadID) evidence.ThreadID {
	return cmp.Or(e.threads.outer[thread], thread)
}

// StraceCommand records a log that can be joined to a trace.
const StraceCommand = "strace -f -ttt -T -yy -s 0 -o strace.log -p PID"

// Join streams the traces and the strace logs of a set. It fails only if the set's window does not fit.
func Join(ctx context.Context, set *evidence.Set) (*Evidence, error) {
	e := &Evidence{Set: set, threads: newThreadMap(set.Proc)}
	if e.lookAtStall(); len(set.StraceLogs) == 0 {
		e.Trace = e.newReader(ctx, &set.Warnings).Finish()
	} else {
		e.joinLogs(ctx)
	}
	if err := cmp.Or(context.Cause(ctx), e.narrow()); err != nil {
		return nil, err
	}
	e.dropStrangersProc()
	e.Processes = e.findProcesses()
	return e, nil
}

func (e *Evidence) newReader(ctx context.Context, warnings *evidence.Warnings) *exectrace.Reader {
	return exectrace.NewReader(ctx, e.Set, warnings)
}

func (e *Evidence) joinLogs(ctx context.Context) {
	best, others := splitByClock(e.StraceLogs)
	alignments, why := e.align(ctx, best)
	for _, a := range alignments {
		// Nothing of a pass is kept until it has proved sound.
		var warnings evidence.Warnings
		j := newJoiner(e.newReader(ctx, &warnings), a, e.Set)
		j.run(ctx, strace.NewStream(best.sources, &warnings))
		if why = j.flaw(); why == "" {
			e.Trace, e.Calls, e.threads = j.trace, j.calls, j.threads
			e.Calls.Method = j.method()
			e.Warnings.List, e.Warnings.Dropped = append(e.Warnings.List, warnings.List...), e.Warnings.Dropped+warnings.Dropped
			break
		}
	}
	if e.Calls == nil {
		e.Trace, e.Calls = e.newReader(ctx, &e.Warnings).Finish(), newCalls(e.Manifest)
		others = append(others, best)
		if e.Calls.Unjoined = why; e.Trace != nil {
			e.Warnings.Add(evidence.Position{File: best.sources[0].Name}, "no call is attributed to a goroutine: "+why)
		}
	}
	for _, logs := range others {
		if !e.Window.IsZero() {
			e.Warnings.Add(evidence.Position{File: logs.sources[0].Name}, "this log is not joined to the trace, so all of it counts, and not only the window")
		}
		(&joiner{calls: e.Calls}).run(ctx, strace.NewStream(logs.sources, &e.Warnings))
	}
}

// A logGroup is the logs with one kind of clock, which can be merged.
type logGroup struct {
	clock      strace.Clock
	start      evidence.Instant
	hasThreads bool
	sources    []evidence.Source
}

func splitByClock(logs []evidence.Source) (best *logGroup, others []*logGroup) {
	var groups []*logGroup
	for _, log := range logs {
		stream := strace.NewStream([]evidence.Source{log}, &evidence.Warnings{})
		const enough = 200 // on standard error, lines name threads only once there are two
		n := 0
		for range stream.Events() {
			if n++; n == enough {
				break
			}
		}
		facts := stream.Facts()[0]
		i := slices.IndexFunc(groups, func(g *logGroup) bool { return g.clock == facts.Clock })
		if i < 0 {
			i, groups = len(groups), append(groups, &logGroup{clock: facts.Clock, start: facts.Start})
		}
		g := groups[i]
		g.sources, g.start, g.hasThreads = append(g.sources, log), min(g.start, facts.Start), g.hasThreads || facts.HasThreads
	}
	slices.SortFunc(groups, func(a, b *logGroup) int { return cmp.Compare(b.clock, a.clock) })
	return groups[0], groups[1:]
}
