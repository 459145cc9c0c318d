package exectrace

import (
	"strings"
	"time"

	"golang.org/x/exp/trace"

	"github.com/hangreport/hangreport/report/internal/evidence"
)

// SleepCategory is the category under which a program may trace.Log the
// duration that it is about to wait for, which a trace does not otherwise hold.
const SleepCategory = "sleep"

// A folder keeps the state of each live goroutine and P, and adds what ends to the aggregate.
type folder struct {
	trace  *evidence.Trace
	stacks *evidence.Stacks
	onCall func(*evidence.Interval)

	goroutines map[evidence.GoID]*goroutine
	procs      map[trace.ProcID]*proc
	// places caches the stacks of the current generation, whose handles die with it.
	places map[trace.Stack]*place

	part            int
	generationStart evidence.Instant
	lastThread      trace.ThreadID
	pauseStart      evidence.Instant
	pauses          *evidence.Histogram
}

// A place is a stack with what follows from it alone.
type place struct {
	stack  *evidence.Stack
	owner  evidence.Owner
	inShim bool
	// wait is the kind of wait for the last reason that was seen here.
	reason string
	wait   evidence.Wait
}

type proc struct {
	state evidence.State
	since evidence.Instant
	call  *evidence.Interval
}

func newFolder(stacks *evidence.Stacks, onCall func(*evidence.Interval)) *folder {
	return &folder{
		trace: &evidence.Trace{
			Alive: map[evidence.GoID]*evidence.Life{}, Groups: map[string]*evidence.Group{}, Threads: map[evidence.ThreadID]bool{},
		},
		stacks: stacks, onCall: onCall,
		goroutines: map[evidence.GoID]*goroutine{},
		procs:      map[trace.ProcID]*proc{},
		places:     map[trace.Stack]*place{},
	}
}

func (f *folder) beginPart() { f.part++ }

func (f *folder) add(e *trace.Event) {
	now := evidence.Instant(e.Time())
	if f.trace.Events++; f.trace.Events == 1 {
		f.trace.Start = now
	}
	f.trace.End = max(f.trace.End, now)
	if thread := e.Thread(); thread != f.lastThread && thread > 0 {
		f.lastThread = thread
		f.trace.Threads[evidence.ThreadID(thread)] = true
	}
	switch e.Kind() {
	case trace.EventSync:
		clear(f.places)
		f.generationStart = now
		f.trace.Generations++
		if clock := e.Sync().ClockSnapshot; clock != nil {
			f.trace.WallOffset, f.trace.HasWall = time.Duration(clock.Wall.UnixNano()-int64(clock.Trace)), true
		}
	case trace.EventStateTransition:
		switch transition := e.StateTransition(); transition.Resource.Kind {
		case trace.ResourceGoroutine:
			f.goroutineMoved(e, &transition, now)
		case trace.ResourceProc:
			f.procMoved(&transition, threadOf(e), now)
		}
	case trace.EventRangeBegin, trace.EventRangeEnd:
		f.rangeEdge(e, now)
	case trace.EventMetric:
		if m := e.Metric(); m.Name == "/sched/gomaxprocs:threads" {
			f.trace.MaxProcs = int(m.Value.Uint64())
		}
	case trace.EventLog:
		if log, g := e.Log(), f.goroutines[evidence.GoID(e.Goroutine())]; log.Category == SleepCategory && g != nil {
			if d, err := time.ParseDuration(log.Message); err == nil {
				g.due = now.Add(d)
			}
		}
	}
}

func (f *folder) place(handle trace.Stack) *place {
	if handle == trace.NoStack {
		return nil
	}
	p, known := f.places[handle]
	if known {
		return p
	}
	var frames []*evidence.Frame
	for frame := range handle.Frames() {
		frames = append(frames, f.stacks.Frame(frame.Func, frame.File, int(frame.Line)))
	}
	if len(frames) > 0 {
		stack := f.stacks.Stack(frames)
		p = &place{stack: stack, owner: evidence.OwnerOf(stack), inShim: stack.Has(evidence.ShimPrefix)}
	}
	f.places[handle] = p
	return p
}

func (p *place) waitFor(reason string) evidence.Wait {
	if p == nil {
		return evidence.WaitOf(reason, nil)
	}
	if p.wait == "" || p.reason != reason {
		p.reason, p.wait = reason, evidence.WaitOf(reason, p.stack)
	}
	return p.wait
}

func (f *folder) procMoved(transition *trace.StateTransition, by evidence.ThreadID, now evidence.Instant) {
	id := transition.Resource.Proc()
	from, to := transition.Proc()
	state := evidence.Idle
	if to == trace.ProcRunning {
		state = evidence.Running
	}
	p := f.procs[id]
	switch {
	case p == nil:
		f.procs[id] = &proc{state: state, since: f.generationStart}
	case from == trace.ProcUndetermined:
		if (state == evidence.Idle) != (p.state == evidence.Idle) && p.call == nil { // it changed between two traces
			p.state = state
		}
	case from != to:
		if call := p.call; call != nil {
			call.HandedOff = now
			if call.Owner == evidence.Program {
				f.trace.HandOffDelay.Add(now.Sub(call.Start))
				f.countHandOff(call, by)
			}
		}
		f.moveProc(p, state, nil, now)
	}
}

func (f *folder) moveProc(p *proc, to evidence.State, call *evidence.Interval, now evidence.Instant) {
	f.trace.Procs.AddEdge(evidence.Edge{From: p.state, To: to, Count: 1, Time: now.Sub(p.since)})
	*p = proc{state: to, since: now, call: call}
}

func (f *folder) rangeEdge(e *trace.Event, now evidence.Instant) {
	name, begins := e.Range().Name, e.Kind() == trace.EventRangeBegin
	g := f.goroutines[evidence.GoID(e.Goroutine())]
	switch {
	case name == "GC mark assist" && g != nil:
		if begins {
			g.assistingSince = now
		} else if g.assistingSince != 0 && g.Owner == evidence.Program {
			f.trace.Assisting += now.Sub(g.assistingSince)
		}
	case !strings.HasPrefix(name, "stop-the-world"):
	case begins:
		f.pauseStart, f.pauses = now, &f.trace.OtherPauses
		if p := f.place(e.Stack()); strings.Contains(name, "GC") {
			f.pauses = &f.trace.GCPauses
		} else if p != nil && p.inShim || strings.Contains(name, "start trace") {
			f.pauses = &f.trace.ObserverPauses
		}
	case f.pauses != nil:
		f.pauses.Add(now.Sub(f.pauseStart))
		f.pauses = nil
	}
}

func (f *folder) finish() *evidence.Trace {
	if len(f.goroutines)+len(f.trace.Groups) == 0 {
		return nil
	}
	lastPart := 0
	for _, g := range f.goroutines {
		lastPart = max(lastPart, g.part)
	}
	for _, g := range f.goroutines {
		if g.part < lastPart { // it ended between two traces
			f.retire(g)
			continue
		}
		f.leaveOpen(g)
	}
	for _, p := range f.procs {
		f.trace.Procs.Open[p.state] += f.trace.End.Sub(p.since)
	}
	if f.trace.MaxProcs == 0 {
		f.trace.MaxProcs = len(f.procs)
	}
	return f.trace
}
