package exectrace

import (
	"maps"
	"slices"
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

	window window

	goroutines map[evidence.GoID]*goroutine
	// lately spares most events the map. A goroutine's slot is its id, modulo the length.
	lately [256]*goroutine
	procs  map[trace.ProcID]*proc
	// places holds the sights of the current generation, by number.
	places []*place

	part            int
	generationStart evidence.Instant
	lastThreads     [8]trace.ThreadID
	pauseStart      evidence.Instant
	pauses          *evidence.Histogram
}

// A place is a sight with what follows from it alone. Its stack may be nil.
type place struct {
	stack  *evidence.Stack
	owner  evidence.Owner
	inShim bool
	// hidden marks a loop in a function without a frame, which hides its stack from the tracer.
	hidden bool
	reason string
	// wait is what a goroutine that blocks here is in, and call what one in a system call is.
	wait, call evidence.Wait
}

type proc struct {
	state evidence.State
	since evidence.Instant
	call  *evidence.Interval
}

func newFolder(stacks *evidence.Stacks, w evidence.Window, onCall func(*evidence.Interval)) *folder {
	return &folder{
		trace: &evidence.Trace{
			Alive: map[evidence.GoID]*evidence.Life{}, Groups: map[string]*evidence.Group{}, Threads: map[evidence.ThreadID]bool{},
		},
		stacks: stacks, onCall: onCall, window: window{Window: w},
		goroutines: map[evidence.GoID]*goroutine{},
		procs:      map[trace.ProcID]*proc{},
		places:     []*place{{wait: evidence.WaitOf("", nil), call: evidence.InSyscall}},
	}
}

func (f *folder) beginPart() { f.part++ }

func (f *folder) beginGeneration() { f.places = f.places[:1] }

func (f *folder) learn(sights []sight) {
	for _, s := range sights {
		var frames []*evidence.Frame
		for _, frame := range s.frames {
			frames = append(frames, f.stacks.Frame(frame.Func, frame.File, int(frame.Line)))
		}
		p := &place{reason: s.reason}
		if len(frames) > 0 {
			p.stack, p.hidden = f.stacks.Stack(frames), frames[len(frames)-1].Function == "runtime.asyncPreempt"
			p.owner, p.inShim = evidence.OwnerOf(p.stack), p.stack.Has(evidence.ShimPrefix, evidence.AgentCapture)
		}
		p.wait, p.call = evidence.WaitOf(s.reason, p.stack), evidence.WaitOf("syscall", p.stack)
		f.places = append(f.places, p)
	}
}

func (f *folder) add(e *event) {
	if e.kind == generationBeginsWithClock {
		f.trace.WallOffset, f.trace.HasWall = time.Duration(e.subject), true
	}
	if f.trace.Start == 0 {
		f.trace.Start = e.time
		f.window.place(f.trace)
	}
	if e.time >= f.window.edge && !f.crossEdge(e) {
		return
	}
	if e.time < f.trace.Start { // generations overlap, and one may reach back out of the window
		e = new(*e)
		e.time = f.trace.Start
	}
	f.trace.Events++
	f.trace.End = max(f.trace.End, e.time)
	if e.thread != f.lastThreads[e.thread&7] && e.thread > 0 {
		f.lastThreads[e.thread&7] = e.thread
		f.trace.Threads[threadOf(e)] = true
	}
	switch e.kind {
	case goroutineMove:
		f.goroutineMoved(e)
	case procMove:
		f.procMoved(e)
	case generationBegins, generationBeginsWithClock:
		f.generationStart = e.time
		f.trace.Generations++
	case maxProcsSet:
		f.trace.MaxProcs = int(e.subject)
	case pauseBegins, pauseEnds:
		f.pauseEdge(e)
	case sleepLogged, assistBegins, assistEnds:
		if g := f.goroutines[evidence.GoID(e.actor)]; g != nil {
			f.remark(g, e)
		}
	case otherEvent:
	}
}

func (f *folder) procMoved(e *event) {
	id, from, to, now := trace.ProcID(e.subject), trace.ProcState(e.from), trace.ProcState(e.to), e.time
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
			if call.Owner == evidence.Program && !call.Predates {
				f.trace.HandOffDelay.Add(now.Sub(call.Start))
				f.countHandOff(call, threadOf(e))
			}
		}
		f.moveProc(p, state, nil, now)
	}
}

func (f *folder) moveProc(p *proc, to evidence.State, call *evidence.Interval, now evidence.Instant) {
	f.trace.Procs.AddEdge(evidence.Edge{From: p.state, To: to, Count: 1, Time: now.Sub(p.since)})
	*p = proc{state: to, since: now, call: call}
}

func (f *folder) remark(g *goroutine, e *event) {
	switch {
	case e.kind == sleepLogged:
		g.due = e.time.Add(time.Duration(e.subject))
	case e.kind == assistBegins:
		g.assistingSince = e.time
	case g.assistingSince != 0 && g.Owner == evidence.Program:
		f.trace.Assisting += e.time.Sub(max(g.assistingSince, f.trace.Start))
	}
}

func (f *folder) pauseEdge(e *event) {
	switch at := f.places[e.sight]; {
	case e.kind == pauseEnds:
		if f.pauses != nil {
			f.pauses.Add(e.time.Sub(max(f.pauseStart, f.trace.Start)))
		}
		f.pauses = nil
	case strings.Contains(at.reason, "GC"):
		f.pauseStart, f.pauses = e.time, &f.trace.GCPauses
	case at.inShim || strings.Contains(at.reason, "start trace"):
		f.pauseStart, f.pauses = e.time, &f.trace.ObserverPauses
	default:
		f.pauseStart, f.pauses = e.time, &f.trace.OtherPauses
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
	for _, id := range slices.Sorted(maps.Keys(f.goroutines)) {
		g := f.goroutines[id]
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
