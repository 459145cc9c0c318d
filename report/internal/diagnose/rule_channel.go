package diagnose

import (
	"slices"

	"github.com/hangreport/hangreport/report/internal/evidence"
	"github.com/hangreport/hangreport/report/internal/model"
)

// channelStuck finds channel operations that nobody will complete. Receiving is
// how workers idle, so a receive counts only where something waits for it to end.
func channelStuck(q *inquiry) (found []*draft) {
	for _, group := range q.groups(func(g *goroutine) bool { return g.Wait.OnChannel() }) {
		g := group[0]
		if q.awaitsTheEnd(g) || q.waitsForAnother(g) {
			continue
		}
		matters, abandoned := q.matters(group), q.tied().partnered.of(g) && !q.mayYetBeWoken(g)
		var sure bool
		weight := weightShape
		switch {
		case g.Wait == evidence.OnNilChan:
			sure, weight = matters || q.stalled(), weightRoot
		case g.Wait == evidence.OnSend:
			weight = weightWait
			sure = !q.mayYetBeWoken(g) && (matters && (abandoned || q.isEntrusted(g) || !q.hasSleeper() || q.awaitedInGroup(g)) ||
				!q.serving && abandoned || q.stalled() && !q.hasSleeper())
		case q.mayYetBeWoken(g), !matters && q.waitsForWork(g) && len(q.behind(group)) == 0:
			continue
		case (q.timed || q.serving && !q.isEntrusted(g)) && !matters && !abandoned && !q.deadlocked, handlesRequest(g) && q.waitAt(g).InLoop && q.timed && !abandoned:
			continue // a background wait, or a stream to a client
		default:
			// A timer may yet end a receive, unless source or the shim rules that out.
			sure = runsTest(g) || abandoned && (matters || !q.serving) && (!isMain(g) || q.hadPartner(g)) ||
				matters && q.stalled() && !q.hasSleeper() && !q.signalled && q.Probe == nil && (q.waitAt(g).Known || g.Memory != nil)
		}
		d := q.deadEnd(model.ChannelStuck, sure, weight, group)
		switch g.Wait {
		case evidence.OnNilChan:
			d.Fix, d.Unknown = "make the channel before it is used: an operation on a nil channel never ends.", "why the channel was never made."
		case evidence.OnSend:
			d.Fix = "make sure that a receiver is there, or send in a select with a way out, or give the channel room."
			d.Unknown = "which goroutine was meant to receive."
		default:
			d.Fix, d.Unknown = "send on the channel or close it on every path, or wait in a select with a time-out.", "which goroutine was meant to send."
		}
		if abandoned && len(q.tied().awaited.of(g)) == 0 {
			d.step(model.FromSource, "and no goroutine is left in a function that uses its other end")
		}
		found = append(found, d)
	}
	return found
}

// waitsForAnother reports whether a goroutine is the victim of one that is stuck
// in a wait which explains more: a receiver behind a sender, a parent behind its child.
func (q *inquiry) waitsForAnother(g *goroutine) bool {
	return g.Wait != evidence.OnSend && g.Wait != evidence.OnNilChan && slices.ContainsFunc(q.tied().awaited.of(g), func(other *goroutine) bool {
		explains := other.Wait == evidence.OnSend || other.Wait == evidence.OnNilChan || other.Parent == g.ID && !q.waitsForWork(other)
		return explains && !q.excused(other) && q.age(other) != fresh && other.Wait != evidence.Sleeping &&
			(q.suspected.of(other) || other.Wait.OnChannel() || other.Wait == evidence.OnCond || other.Wait == evidence.OnWaitGroup)
	})
}

func (q *inquiry) hasSleeper() bool {
	return slices.ContainsFunc(q.program, func(g *goroutine) bool { return g.Wait == evidence.Sleeping || q.age(g) == fresh })
}

// awaitedInGroup reports whether a WaitGroup is known to count a goroutine.
func (q *inquiry) awaitedInGroup(g *goroutine) bool {
	return slices.ContainsFunc(q.tied().waiters.of(g), func(t tie) bool {
		return t.waiter.Wait == evidence.OnWaitGroup && (t.basis == model.FromSource || t.basis == model.FromMemory)
	})
}

// hadPartner tells a receive whose sender is gone from the idiom of parking main on a channel that nobody uses.
func (q *inquiry) hadPartner(g *goroutine) bool {
	partners, _ := q.source.Partners(g.Stack, false)
	return len(partners) > 0
}

// deadEnd drafts a wait that only another goroutine can end, which the runtime may have proved hopeless.
func (q *inquiry) deadEnd(kind model.Kind, sure bool, weight int, group []*goroutine) *draft {
	g := group[0]
	// Where all is asleep, the cause is what main waits for. The rest may be idle.
	proved := q.deadlocked && (q.matters(group) || g.Wait == evidence.OnSend && !q.claimed.of(q.process.Goroutine(evidence.MainGoroutine)))
	d := q.stall(kind, proved || sure && !q.deadlocked || g.Leaked && q.matters(group), weight, group)
	d.Next = "read " + functionOf(g) + " at " + at(g.Stack.Site()) + ", and find who was meant to end that wait"
	d.citeRuntime(proved, g)
	return d
}

// citeRuntime adds the runtime's own proof, if there is one.
func (d *draft) citeRuntime(proved bool, g *goroutine) {
	q := d.inquiry
	switch {
	case d.Confidence == model.Possible:
	case proved && q.cause() == evidence.Deadlocked:
		d.Confidence = model.Certain
		d.step(model.SeenByRuntime, "all goroutines are asleep, so nothing can end the wait")
	case proved:
		d.step(model.SeenByProbe, "all goroutines are asleep and no timer is set; only C code could wake one")
	case g.Leaked:
		d.Confidence = model.Certain
		d.step(model.SeenByRuntime, "no goroutine that can run has a way to end the wait")
	}
}
