package summary

import (
	"fmt"
	"slices"

	"github.com/hangreport/hangreport/report/internal/evidence"
	"github.com/hangreport/hangreport/report/internal/model"
)

// timeline puts a goroutine's last steps above those of its thread, and some of its victims' below.
func (b *builder) timeline(life *evidence.Life, victims []*evidence.Life) model.Diagram {
	const victimLanes = 3
	spans := spansOf(life)
	w := window{origin: b.Trace.Start, start: spans[0].Start, end: spans[len(spans)-1].End}
	t := &model.Timeline{Start: w.at(w.start), End: w.at(w.end), Lanes: []model.Lane{w.goroutineLane(life)}}
	note := "The goroutine's last steps, from the trace."
	if lane, source := b.threadLane(w, life); len(lane.Bars) > 0 {
		t.Lanes, note = append(t.Lanes, lane), note+" Its thread's lane is from "+source+"."
	}
	for _, victim := range victims[:min(len(victims), victimLanes)] {
		if lane := w.goroutineLane(victim); len(lane.Bars) > 0 {
			t.Lanes = append(t.Lanes, lane)
		}
	}
	return model.Diagram{Title: fmt.Sprintf("Timeline of goroutine %d", life.ID), Note: note + " The mermaid form leaves out steps under 1 ms.", Timeline: t}
}

func spansOf(life *evidence.Life) []evidence.Span {
	if life.Now.State == evidence.Exited && len(life.Recent) > 0 {
		return life.Recent
	}
	return append(slices.Clip(life.Recent), life.Now)
}

// A window is the stretch of a trace that a timeline shows.
type window struct{ origin, start, end evidence.Instant }

func (w window) at(t evidence.Instant) model.Seconds {
	return model.In(min(max(t, w.start), w.end).Sub(w.origin))
}

// add appends the part of a span that lies in the window.
func (w window) add(lane *model.Lane, span evidence.Span, text string, open bool) {
	if span.End >= w.start && span.Start <= w.end {
		lane.Bars = append(lane.Bars, model.Bar{Start: w.at(span.Start), End: w.at(span.End), State: nameOf(span.State), Text: text, Open: open})
	}
}

func (w window) goroutineLane(life *evidence.Life) model.Lane {
	lane := model.Lane{Name: fmt.Sprintf("goroutine %d", life.ID), Bars: []model.Bar{}}
	for _, span := range spansOf(life) {
		text := span.State.String()
		if span.Wait != "" {
			text = string(span.Wait)
		}
		w.add(&lane, span, text, span == life.Now)
	}
	return lane
}

// threadLane shows the goroutine's last thread, by the best evidence that there is.
func (b *builder) threadLane(w window, life *evidence.Life) (lane model.Lane, source string) {
	thread := lastThread(life)
	lane.Name = b.threadName(thread)
	if b.Calls != nil && b.Calls.Method != "" {
		for _, call := range b.Calls.Recent(b.OuterThread(thread)) {
			if call.Owner != evidence.Observer {
				span := evidence.Span{Start: call.At, End: call.At.Add(call.Duration), State: evidence.Syscall}
				w.add(&lane, span, callText(call.Name, call.Target), call.Open)
			}
		}
		if len(lane.Bars) > 0 {
			return lane, "strace"
		}
	}
	if g := b.diagnosis.Process.Goroutine(life.ID); g != nil && g.Kernel != nil && g.Kernel.For > 0 && b.Trace.HasWall {
		since := w.origin.Add(g.Kernel.Sample.SameSince.Sub(b.Trace.Wall(w.origin)))
		w.add(&lane, evidence.Span{Start: since, End: since.Add(g.Kernel.For), State: evidence.Syscall}, callText(g.Kernel.Call, g.Kernel.Target), true)
		return lane, "samples of /proc"
	}
	for _, span := range spansOf(life) {
		if span.Thread == thread && thread != 0 {
			w.add(&lane, span, fmt.Sprintf("has goroutine %d", life.ID), span == life.Now)
		}
	}
	return lane, "the trace too, as the kernel's evidence has no call of it here"
}
