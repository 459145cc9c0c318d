package exectrace

import (
	"slices"
	"strings"
	"time"

	"golang.org/x/exp/trace"

	"github.com/hangreport/hangreport/report/internal/evidence"
)

const (
	// recentSpans is how much of each goroutine's past is kept for a timeline.
	recentSpans = 24
	// A preempted turn is hogging from this length. The scheduler's own limit is
	// 10 ms; shorter turns were ended by the collector or the tracer.
	longTurn = 5 * time.Millisecond
	// maxNotable bounds the ended goroutines that are kept.
	maxNotable = 1000
)

type goroutine struct {
	evidence.Life
	// part is the last trace that mentioned it.
	part int
	// named says that Entry is final. At its creation it may be only a wrapper of the library's.
	named bool
	// oldest is the position in Recent of the span to overwrite, once that is full.
	oldest int
	// due is when the sleep that it announced should end.
	due            evidence.Instant
	assistingSince evidence.Instant
	// bornOn is the P of its creator, while it has not run yet.
	bornOn *proc
	// sentAt is the send that Receiver ended.
	sentAt *evidence.Frame
}

var states = [...]evidence.State{
	trace.GoNotExist: evidence.Exited, trace.GoRunnable: evidence.Runnable, trace.GoRunning: evidence.Running,
	trace.GoWaiting: evidence.Waiting, trace.GoSyscall: evidence.Syscall,
}

func (f *folder) goroutineMoved(e *event) {
	id, from, to, now := evidence.GoID(e.subject), trace.GoState(e.from), trace.GoState(e.to), e.time
	state, at := states[to], f.places[e.sight]
	g := f.lately[uint8(id)]
	if g == nil || g.ID != id {
		if g = f.goroutines[id]; g == nil {
			g = &goroutine{Life: evidence.Life{ID: id, Owner: evidence.Program, Now: evidence.Span{Start: now, State: evidence.Created}}}
			f.goroutines[id] = g
		}
		f.lately[uint8(id)] = g
	}
	g.part = f.part
	g.locate(at, from == trace.GoNotExist)

	switch {
	case from == trace.GoNotExist:
		g.Parent = max(evidence.GoID(e.actor), evidence.NoGoroutine)
		f.leave(g, e, state)
	case from != trace.GoUndetermined && from != to:
		f.leave(g, e, state)
	case g.Now.State == state:
		// Each generation restates every goroutine, and a stack may come only then.
		if at.stack != nil && state == evidence.Waiting && g.Now.Wait == evidence.UnknownWait {
			g.Now.Wait = at.wait
		}
		return
	default:
		// A first mention comes late in its generation, and holds for all of it.
		f.endCall(g, f.generationStart)
		now = f.generationStart
	}
	if state == evidence.Exited {
		f.retire(g)
		return
	}
	g.Now = evidence.Span{Start: now, State: state}
	switch state {
	case evidence.Running:
		g.Now.Thread = threadOf(e)
	case evidence.Waiting:
		g.Now.Wait = at.wait
	case evidence.Syscall:
		g.Now.Thread, g.Now.Wait = threadOf(e), at.call
		f.beginCall(g, e, at, from == trace.GoUndetermined)
	}
}

func threadOf(e *event) evidence.ThreadID { return max(evidence.ThreadID(e.thread), 0) }

func (g *goroutine) locate(at *place, atBirth bool) {
	if at.stack == nil || at.hidden && g.named && g.Owner == evidence.Program {
		return
	}
	g.Stack = at.stack
	if !g.named {
		g.Entry, g.Owner = at.stack.Entry(), at.owner
		g.named = !atBirth || at.stack.Caller() >= 0 && !strings.Contains(g.Entry.Function, ".gowrap") && !strings.Contains(g.Entry.Function, "/errgroup.")
	}
	if g.ID == evidence.MainGoroutine {
		g.Owner = evidence.Program // though it is first seen in the shim's initialiser
	}
}

// leave accounts for the state that g is leaving.
func (f *folder) leave(g *goroutine, e *event, to evidence.State) {
	span, now := g.Now, e.time
	span.End = now
	spent := now.Sub(span.Start)
	g.AddEdge(evidence.Edge{From: span.State, To: to, Count: 1, Time: spent})
	f.countDecision(g, e)
	switch span.State {
	case evidence.Created:
		return
	case evidence.Runnable:
		if g.Owner == evidence.Program {
			f.trace.SchedLatency.Add(spent)
		}
		if g.due != 0 && g.last().State == evidence.Waiting {
			if now >= g.due { // an earlier wake-up was not the timer's
				f.trace.SleepLateness.Add(now.Sub(g.due))
			}
			g.due = 0
		}
	case evidence.Running:
		if spent >= longTurn && f.places[e.sight].reason == "preempted" {
			g.Hogging += spent
			g.Preemptions++
			g.BusyAt = g.Stack
		}
	case evidence.Waiting:
		g.AddBlocked(evidence.Blocked{Wait: span.Wait, Time: spent, Longest: spent})
		// Timers run from the scheduler, where no goroutine is running.
		if span.Wait == evidence.Sleeping || e.actor == trace.NoGoroutine && span.Wait.OnChannel() {
			g.TimerWakes++
			g.SleepsAt = g.Stack
		} else if span.Wait == evidence.OnSend {
			g.Receiver, g.sentAt = evidence.GoID(e.actor), g.Stack.Site()
		}
	case evidence.Syscall:
		g.LongestCall = max(g.LongestCall, spent)
		f.endCall(g, now)
	}
	g.remember(span)
}

func (g *goroutine) remember(span evidence.Span) {
	if len(g.Recent) < recentSpans {
		g.Recent = append(g.Recent, span)
		return
	}
	g.Recent[g.oldest] = span
	g.oldest = (g.oldest + 1) % recentSpans
}

func (g *goroutine) last() evidence.Span {
	if len(g.Recent) == 0 {
		return evidence.Span{}
	}
	return g.Recent[(g.oldest+len(g.Recent)-1)%len(g.Recent)]
}

func (f *folder) beginCall(g *goroutine, e *event, at *place, predates bool) {
	g.Call = &evidence.Interval{
		Goroutine: g.ID, Owner: g.Owner, Thread: g.Now.Thread, Proc: evidence.NoProc, Start: g.Now.Start, Predates: predates,
	}
	if g.Call.Stack = at.stack; at.inShim {
		g.Call.Owner = evidence.Observer
	}
	if p := f.procs[e.proc]; p != nil && !predates {
		g.Call.Proc = evidence.ProcID(e.proc)
		f.moveProc(p, evidence.Syscall, g.Call, g.Now.Start)
	}
	f.onCall(g.Call)
}

func (f *folder) endCall(g *goroutine, now evidence.Instant) {
	call := g.Call
	if call == nil {
		return
	}
	g.Call, call.End = nil, now
	if p := f.procs[trace.ProcID(call.Proc)]; p != nil && p.call == call {
		f.moveProc(p, evidence.Running, nil, now)
	}
}

// retire folds a goroutine that has ended into its group.
func (f *folder) retire(g *goroutine) {
	delete(f.goroutines, g.ID)
	f.lately[uint8(g.ID)] = nil
	f.group(g)
	if (g.Hogging > 0 || g.TimerWakes > 1) && g.Owner == evidence.Program && len(f.trace.Notable) < maxNotable {
		g.Now = evidence.Span{Start: g.last().End, End: g.last().End, State: evidence.Exited}
		f.trace.Notable = append(f.trace.Notable, g.life())
	}
}

// leaveOpen counts the state that the trace ends in, where the waits that matter are.
func (f *folder) leaveOpen(g *goroutine) {
	g.Now.End = f.trace.End
	spent := g.Now.End.Sub(g.Now.Start)
	g.Open[g.Now.State] = spent
	if g.Now.State == evidence.Waiting {
		g.AddBlocked(evidence.Blocked{Wait: g.Now.Wait, Time: spent})
	}
	f.group(g).Alive++
	f.trace.Alive[g.ID] = g.life()
}

func (g *goroutine) life() *evidence.Life {
	if g.sentAt != g.Stack.Site() {
		g.Receiver = evidence.NoGoroutine
	}
	if g.oldest != 0 {
		g.Recent, g.oldest = slices.Concat(g.Recent[g.oldest:], g.Recent[:g.oldest]), 0
	}
	return &g.Life
}

func (f *folder) group(g *goroutine) *evidence.Group {
	name := g.GroupName()
	group := f.trace.Groups[name]
	if group == nil {
		group = &evidence.Group{Name: name, Owner: g.Owner}
		f.trace.Groups[name] = group
	}
	group.Count++
	group.Merge(&g.Activity)
	return group
}
