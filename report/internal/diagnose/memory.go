package diagnose

import (
	"cmp"
	"fmt"
	"slices"
	"strings"
	"time"

	"github.com/hangreport/hangreport/collect/bundle"
	"github.com/hangreport/hangreport/internal/words"
	"github.com/hangreport/hangreport/report/internal/evidence"
	"github.com/hangreport/hangreport/report/internal/model"
	"github.com/hangreport/hangreport/report/internal/source"
)

// A referrer is a goroutine whose stack points at something that is waited on.
type referrer struct {
	g *goroutine
	evidence.Reference
}

func (r referrer) frame() int { return slices.Index(r.g.Stack.Frames, r.Frame) }

// referrersOf lists, within a bound, those that point at an object. Pending deferred calls come first.
func (q *inquiry) referrersOf(o *bundle.Object) []referrer {
	if q.referrers == nil {
		q.referrers = map[evidence.Address][]referrer{}
		for _, deferred := range []bool{true, false} {
			for _, g := range q.program {
				for _, r := range referencesOf(g) {
					if one := (referrer{g, r}); r.Deferred == deferred && len(q.referrers[r.Object]) < 4*maxCandidates && one.frame() >= 0 {
						q.referrers[r.Object] = append(q.referrers[r.Object], one)
					}
				}
			}
		}
	}
	if o == nil {
		return nil
	}
	return q.referrers[evidence.Address(o.Address)]
}

func referencesOf(g *goroutine) []evidence.Reference {
	if g.Memory == nil {
		return nil
	}
	return g.Memory.References
}

// waitAt adds to what source says of a wait that memory shows a timer in it.
func (q *inquiry) waitAt(g *goroutine) source.Wait {
	w := q.source.WaitAt(g.Stack)
	w.Timed = w.Timed || g.AwaitsTimer()
	return w
}

// byDefer finds the goroutine that has deferred the unlocking of this very lock. That needs no source.
func (x *holderIndex) byDefer(u *queue) *holding {
	w, unlock := u.first(), ").Unlock"
	if w.forReaders {
		unlock = ").RUnlock"
	}
	var candidates []*holding
	for _, r := range x.referrersOf(w.g.Awaited()) {
		if !r.Deferred || !strings.HasSuffix(r.Call, unlock) || x.hasLetGo(u, r) {
			continue
		}
		h := &holding{g: r.g, identity: identity{address: r.Object}, grade: exact, basis: model.FromMemory, deferred: true}
		h.hold = &source.Hold{Lock: source.Lock{Shared: w.forReaders}, Frame: r.frame(), Sure: true}
		if own := x.locks.waitOf.of(r.g); own != nil && own.queue == u {
			h.grade = good // a callee may have unlocked it for a while
		}
		// Source knows if the frame has unlocked it for a while, and at which line it took it.
		if x.analysed(r.g, r.frame()) {
			holds := x.source.Held(r.g.Stack, map[string]bool{r.Frame.Package(): true})
			holds = slices.DeleteFunc(slices.Clone(holds), func(hold source.Hold) bool { return hold.Frame != r.frame() })
			if len(holds) == 0 {
				continue
			}
			if holds = slices.DeleteFunc(holds, func(hold source.Hold) bool { return hold.Class != w.want.Class }); len(holds) == 1 {
				h.hold = &holds[0]
			}
		}
		candidates = append(candidates, h)
	}
	if len(candidates) == 0 {
		return nil
	}
	best, several := candidates[0], false
	for _, h := range candidates[1:] {
		if several = several || h.g != candidates[0].g; x.tellsMore(u, h, best) {
			best = h
		}
	}
	if several && !w.forReaders {
		best.grade = weak
	}
	return best
}

// hasLetGo reports whether a goroutine gave a lock up after it deferred the Unlock: in Cond.Wait, or to take it again in the same frame.
func (x *holderIndex) hasLetGo(u *queue, r referrer) bool {
	if o := r.g.Awaited(); o != nil && o.Kind == bundle.Cond && evidence.Address(o.Lock) == r.Object {
		return true
	}
	own := x.locks.waitOf.of(r.g)
	return own != nil && own.queue == u && (own.caller == r.frame() || r.g.Stack.Has("sync.(*Cond).Wait"))
}

// byPointer finds, without source, the one goroutine that is past a Lock of this very lock, or else that points at it.
func (x *holderIndex) byPointer(u *queue) *holding {
	var offered, pastLock []inside
	for _, r := range x.referrersOf(u.first().g.Awaited()) {
		switch own := x.locks.waitOf.of(r.g); {
		case x.analysed(r.g, r.frame()), own != nil && own.queue == u && own.caller == r.frame(), r.g.Wait == evidence.OnCond:
		case r.Call == "":
			offered = append(offered, inside{r.g, r.frame()})
		case !r.Deferred && strings.HasSuffix(r.Call, ").Lock"):
			pastLock = append(pastLock, inside{r.g, r.frame()})
		}
	}
	if h := x.single(u, fair, model.FromStacks, pastLock, func(in inside) bool { return x.locks.waitOf.of(in.g) == nil || x.locks.waitOf.of(in.g).queue != u }); h != nil {
		return h
	}
	return x.single(u, fair, model.FromMemory, offered, func(in inside) bool {
		own := x.locks.waitOf.of(in.g)
		idle := x.excused(in.g) || in.g.Wait == evidence.OnWaitGroup || isMain(in.g) && in.frame == len(in.g.Stack.Frames)-1 ||
			in.frame == in.g.Stack.Caller() && x.waitsForWork(in.g)
		return own != nil && own.queue != u && !own.forReaders || own == nil && !idle
	})
}

// tieByMemory ties a waiter to the goroutines that have deferred a call on its WaitGroup or its channel, such as Done or close.
func (q *inquiry) tieByMemory(g *goroutine) (tied bool) {
	for _, r := range q.referrersOf(g.Awaited()) {
		if r.Deferred && r.g != g && !strings.HasSuffix(r.Call, ").Wait") && len(q.ties.awaited.of(g)) < maxStrangers {
			q.ties.add(g, r.g, model.FromMemory)
			tied = true
		}
	}
	return tied
}

// explainObject says what state the object of a goroutine's wait is in.
func (d *draft) explainObject(g *goroutine) {
	o := g.Awaited()
	if o == nil {
		return
	}
	var state string
	switch {
	case o.Kind == bundle.Channel && o.Timer:
		state = "the channel is a timer's"
	case o.Kind == bundle.Channel && o.Capacity == 0:
		state = fmt.Sprintf("the channel (%v) has no buffer", evidence.Address(o.Address))
	case o.Kind == bundle.Channel:
		state = fmt.Sprintf("the channel (%v) holds %s of %s", evidence.Address(o.Address), words.Number(o.Length), words.Number(o.Capacity))
	case o.Kind == bundle.WaitGroup:
		state = "the WaitGroup's counter is " + words.Number(o.Counter)
	case o.Readers > 0:
		state = words.Count(o.Readers, "reader") + words.Agree(o.Readers, " holds", " hold") + " the lock"
	case o.Locked:
		state = "the lock is taken"
	default:
		return
	}
	d.step(model.SeenInMemory, state)
}

// hasUnseenStack reports whether a goroutine of the program was on a CPU, where memory does not show its stack.
func (q *inquiry) hasUnseenStack() bool {
	return slices.ContainsFunc(q.program, func(g *goroutine) bool { return g.Memory != nil && len(g.Stack.Frames) == 0 })
}

// ageInMemory calls a wait long only if it spans nearly all of the samples, since they do not show how long such waits usually are.
func (q *inquiry) ageInMemory(g *goroutine) age {
	const nearlyAll = 0.7
	watched, sampled := q.process.Watched, g.Kernel != nil && g.Kernel.Sample != nil
	switch {
	case g.Still >= min(max(time.Duration(nearlyAll*float64(watched)), shortestStall), ampleStall):
		return long
	case g.Moved:
		return fresh
	case watched < shortestStall:
	case g.Wait == evidence.InSyscall && sampled && g.Kernel.For < watched/5 && q.Proc.Last.Sub(g.Kernel.Sample.RanAfter) < watched/2:
		return fresh // it makes the same call again and again
	case g.Unchanged == len(q.process.Snapshots)-1 && (g.Wait == evidence.InCgo || g.Wait == evidence.InSyscall && !sampled):
		return lingering
	}
	return unknown
}

// alwaysOnCPU reports whether each of several samples of memory found a goroutine running, or ready to.
func (q *inquiry) alwaysOnCPU(g *goroutine) bool {
	if g.Memory == nil || !g.Wait.Active() || q.Trace != nil || q.process.Watched < shortestStall {
		return false
	}
	return !slices.ContainsFunc(q.process.Snapshots, func(s *evidence.Snapshot) bool {
		i, found := slices.BinarySearchFunc(s.Goroutines, g.ID, func(other evidence.Goroutine, id evidence.GoID) int { return cmp.Compare(other.ID, id) })
		return s.FromMemory && (!found || !evidence.WaitOf(s.Goroutines[i].State, s.Goroutines[i].Stack).Active())
	})
}
