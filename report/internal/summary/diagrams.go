package summary

import (
	"cmp"
	"fmt"
	"maps"
	"slices"

	"github.com/hangreport/hangreport/internal/words"
	"github.com/hangreport/hangreport/report/internal/correlate"
	"github.com/hangreport/hangreport/report/internal/evidence"
	"github.com/hangreport/hangreport/report/internal/model"
)

const edgeNote = "An edge has how often it was taken, and the time spent before taking it."

// diagrams draws what the trace saw. Without a trace nothing was seen to change, and nothing is drawn.
func (b *builder) diagrams() []model.Diagram {
	if b.Trace == nil {
		return nil
	}
	var all []model.Diagram
	culprit, victims := b.livesAtIssue()
	if culprit != nil {
		all = append(all, b.timeline(culprit, victims))
		if g := b.diagnosis.Process.Goroutine(culprit.ID); g != nil && len(b.diagnosis.Findings) > 0 {
			all = append(all, b.sequence(g, culprit))
		}
	}
	add := func(title, note string, a *evidence.Activity) {
		if d := states(a); len(d.States) > 0 {
			all = append(all, model.Diagram{Title: title, Note: note, States: d})
		}
	}
	if len(b.diagnosis.Findings) == 0 || culprit == nil {
		var program evidence.Activity
		for _, name := range slices.Sorted(maps.Keys(b.Trace.Groups)) {
			if g := b.Trace.Groups[name]; g.Owner == evidence.Program {
				program.Merge(&g.Activity)
			}
		}
		add("States of the program's goroutines", edgeNote+" Times add up over goroutines.", &program)
	} else {
		add(fmt.Sprintf("States of goroutine %d", culprit.ID), edgeNote, &culprit.Activity)
		var others evidence.Activity
		for _, life := range victims {
			others.Merge(&life.Activity)
		}
		add("States of the "+words.Agree(len(victims), "other goroutine", words.Number(len(victims))+" other goroutines")+" in the finding", edgeNote, &others)
	}
	add("States of the Ps", edgeNote+" A P goes from syscall to idle when it is handed off. The observer's own calls are included.", &b.Trace.Procs)
	return all
}

// livesAtIssue returns the goroutines of the first finding or, without one, that which missed a deadline or the busiest.
func (b *builder) livesAtIssue() (first *evidence.Life, others []*evidence.Life) {
	var overdue *evidence.Life
	if g := b.Overdue(b.diagnosis.Process); g != nil {
		overdue = g.Life
	}
	if overdue != nil && (len(b.diagnosis.Findings) == 0 || b.diagnosis.Verdict.Confidence == "") {
		return overdue, nil
	}
	if len(b.diagnosis.Findings) == 0 || !b.diagnosis.Process.Traced {
		for _, id := range slices.Sorted(maps.Keys(b.Trace.Alive)) {
			if life := b.Trace.Alive[id]; life.Owner == evidence.Program && (first == nil || life.Time(evidence.Running) > first.Time(evidence.Running)) {
				first = life
			}
		}
		return first, nil
	}
	ended := map[evidence.GoID]*evidence.Life{}
	for _, life := range b.Trace.Notable {
		ended[life.ID] = life
	}
	for i, id := range b.diagnosis.Findings[0].Goroutines {
		switch life := cmp.Or(b.Trace.Alive[id], ended[id]); {
		case i == 0:
			first = life
		case life != nil && life == overdue:
			others = slices.Insert(others, 0, life)
		case life != nil:
			others = append(others, life)
		}
	}
	return first, others
}

func states(a *evidence.Activity) *model.States {
	d := &model.States{Edges: []model.Transition{}}
	var seen [evidence.NumStates]bool
	edges := slices.SortedFunc(slices.Values(a.Edges), func(x, y evidence.Edge) int { return cmp.Or(cmp.Compare(x.From, y.From), cmp.Compare(x.To, y.To)) })
	for _, e := range edges {
		seen[e.From], seen[e.To] = true, true
		d.Edges = append(d.Edges, model.Transition{From: nameOf(e.From), To: nameOf(e.To), Count: e.Count, Seconds: model.In(e.Time)})
	}
	for state := range evidence.NumStates {
		if seen[state] || a.Open[state] > 0 {
			d.States = append(d.States, model.State{Name: nameOf(state), Open: model.In(a.Open[state])})
		}
	}
	return d
}

func nameOf(state evidence.State) model.StateName { return model.StateName(state.String()) }

// The actors of a sequence.
const (
	theGoroutine = iota
	theRuntime
	theThread
	theKernel
)

// sequence tells how a goroutine came to be where it is.
func (b *builder) sequence(g *correlate.Goroutine, life *evidence.Life) model.Diagram {
	thread := lastThread(life)
	s := &model.Sequence{Actors: []string{fmt.Sprintf("goroutine %d", g.ID), "runtime", b.threadName(thread), "kernel"}}
	say := func(from, to int, at evidence.Instant, text string) {
		if at != 0 {
			text = fmt.Sprintf("%.4f s: %s", at.Sub(b.Trace.Start).Seconds(), text)
		}
		s.Messages = append(s.Messages, model.Message{From: from, To: to, Text: text})
	}
	now := life.Now
	open := "at least " + words.Duration(now.End.Sub(now.Start))
	if n := len(life.Recent); n > 0 && life.Recent[n-1].State == evidence.Running {
		say(theRuntime, theGoroutine, life.Recent[n-1].Start, "last runs")
	}
	switch {
	case life.Call != nil:
		b.tellCall(g, life, say)
		say(theKernel, theKernel, 0, "no return for "+open)
	case now.State == evidence.Waiting:
		if k := g.Kernel; k != nil && k.Logged != nil {
			say(theThread, theKernel, k.Logged.At, callText(k.Call, k.Target))
			say(theKernel, theThread, 0, k.Logged.Errno)
		}
		say(theGoroutine, theRuntime, now.Start, string(g.Wait))
		say(theRuntime, theThread, 0, "parks it; the thread is free")
		say(theGoroutine, theGoroutine, 0, "not woken for "+open)
	case life.Preemptions > 0:
		say(theGoroutine, theThread, 0, "keeps the P for "+words.Duration(life.Hogging)+" in long turns")
		say(theRuntime, theGoroutine, 0, "preempts it "+words.Count(life.Preemptions, "time"))
	default:
		say(theGoroutine, theGoroutine, now.Start, now.State.String()+" for "+open)
	}
	return model.Diagram{
		Title: fmt.Sprintf("How goroutine %d got there", g.ID), Note: "Times are from the start of the trace.", Sequence: s,
	}
}

func (b *builder) tellCall(g *correlate.Goroutine, life *evidence.Life, say func(from, to int, at evidence.Instant, text string)) {
	call, entered := life.Call, "enters a system call"
	if name := evidence.CFunction(g.Stack); name != "" {
		entered = "calls C." + name
	}
	if call.Predates {
		say(theGoroutine, theThread, 0, entered+" before the trace")
	} else {
		say(theGoroutine, theThread, call.Start, entered)
	}
	handOff := func() {
		say(theRuntime, theThread, call.HandedOff, fmt.Sprintf("takes P%d away", call.Proc))
	}
	k := cmp.Or(g.Kernel, &correlate.KernelWait{})
	var enteredKernel evidence.Instant
	if k.Logged != nil && k.Logged.Interval != nil {
		enteredKernel = k.Logged.At
	}
	if call.HandedOff != 0 && call.HandedOff < enteredKernel {
		handOff()
	}
	if k.Call != "" {
		say(theThread, theKernel, enteredKernel, callText(k.Call, k.Target))
	}
	if call.HandedOff != 0 && call.HandedOff >= enteredKernel {
		handOff()
	}
	if k.Sample != nil && len(k.Sample.Wchan) > 1 {
		say(theKernel, theKernel, 0, "sleeps in "+k.Sample.Wchan)
	}
}

func callText(name, target string) string {
	if target == "" {
		return name
	}
	return name + " on " + target
}

func lastThread(life *evidence.Life) evidence.ThreadID {
	thread := life.Now.Thread
	for _, span := range slices.Backward(life.Recent) {
		thread = cmp.Or(thread, span.Thread)
	}
	return thread
}

// threadName gives a thread of the trace the id that the kernel's evidence has.
func (b *builder) threadName(thread evidence.ThreadID) string {
	if thread == 0 {
		return "thread"
	}
	return fmt.Sprintf("thread %d", b.OuterThread(thread))
}
