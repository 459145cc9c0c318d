package diagnose

import (
	"slices"

	"github.com/hangreport/hangreport/report/internal/evidence"
	"github.com/hangreport/hangreport/report/internal/model"
	"github.com/hangreport/hangreport/report/internal/source"
)

// A tie says that waiter, on a channel or a WaitGroup, waits for another
// goroutine. No dump shows that, so each is inferred.
type tie struct {
	waiter *goroutine
	basis  model.Basis
}

// ties is the part of the wait-for graph that is not about locks.
type ties struct {
	// waiters lists who waits for each goroutine, and awaited the reverse.
	waiters table[[]tie]
	awaited table[[]*goroutine]
	// partnered holds the goroutines whose channel's every other user is known from source.
	partnered table[bool]
	// inFunction lists the first goroutines that are in each function of the source.
	inFunction map[source.Function][]*goroutine
	children   map[evidence.GoID][]*goroutine
	// seenIn has the number of the last search that came by each goroutine.
	seenIn   table[int32]
	searches int32
}

func (q *inquiry) tied() *ties {
	if q.ties != nil {
		return q.ties
	}
	t := &ties{children: map[evidence.GoID][]*goroutine{}}
	q.ties = t
	for _, g := range q.process.Goroutines {
		if g.Parent != evidence.NoGoroutine && g.Owner == evidence.Program {
			t.children[g.Parent] = append(t.children[g.Parent], g)
		}
	}
	for _, group := range q.allGroups(func(g *goroutine) bool { return g.Wait == evidence.OnWaitGroup || g.Wait.OnChannel() }) {
		lead := group[0]
		if lead.Wait == evidence.OnWaitGroup {
			for _, g := range group {
				if !q.tieByMemory(g) || len(t.awaited.of(g)) < min(g.Awaited().Counter, maxStrangers) {
					q.tieWaitGroup(g)
				}
			}
			continue
		}
		if lead.Wait != evidence.OnSend && !slices.ContainsFunc(group, q.mayAwaitOthers) {
			continue
		}
		var partners []source.Function
		known := false
		if lead.Wait == evidence.OnSend || lead.Wait == evidence.OnReceive {
			partners, known = q.source.Partners(lead.Stack, lead.Wait == evidence.OnSend)
		}
		partnerAt := memoise(func(stack *evidence.Stack) bool {
			return slices.ContainsFunc(q.source.Functions(stack), func(f source.Function) bool { return slices.Contains(partners, f) })
		})
		for _, g := range group {
			if t.partnered.set(g, known); known {
				if q.tieByMemory(g); len(partners) > 0 {
					q.tieByPartners(g, partners, partnerAt)
				}
			} else if !q.tieByMemory(g) {
				q.tieByGuess(g)
			}
		}
	}
	return t
}

// mayAwaitOthers spares the source of every idle worker from being type-checked.
func (q *inquiry) mayAwaitOthers(g *goroutine) bool { return q.isEntrusted(g) || !q.waitsForWork(g) }

func (t *ties) add(waiter, awaited *goroutine, basis model.Basis) {
	if awaited != nil && awaited != waiter && !slices.Contains(t.awaited.of(waiter)[:min(len(t.awaited.of(waiter)), maxStrangers)], awaited) {
		t.waiters.set(awaited, append(t.waiters.of(awaited), tie{waiter, basis}))
		t.awaited.set(waiter, append(t.awaited.of(waiter), awaited))
	}
}

// tieWaitGroup ties a waiter to the goroutines that it started and that have yet to call Done.
func (q *inquiry) tieWaitGroup(g *goroutine) {
	for _, child := range q.ties.children[g.ID] {
		switch calls, known := q.source.CallsDone(child.Stack); {
		case calls:
			q.ties.add(g, child, model.FromSource)
		case !known && !q.waitsForWork(child) && !isLibraryHelper(child):
			q.ties.add(g, child, model.FromAncestry)
		}
	}
	if siblings := q.ties.children[g.Parent]; len(q.ties.awaited.of(g)) == 0 && len(siblings) <= maxStrangers {
		for _, sibling := range siblings { // one function started both the workers and the waiter
			if calls, _ := q.source.CallsDone(sibling.Stack); calls && sibling.Stack != g.Stack {
				q.ties.add(g, sibling, model.FromAncestry)
			}
		}
	}
}

// isLibraryHelper reports whether the library started a goroutine for its own ends, such as to watch a connection.
func isLibraryHelper(g *goroutine) bool {
	return g.Stack.Caller() < 0 && g.Creator != nil && g.Creator.Origin == evidence.Library
}

// maxStrangers bounds the ties of one waiter to goroutines that are not its kin.
const maxStrangers = 16

// tieByPartners ties a waiter to those who can use its channel: its kin if there
// are any, since each call of a function makes a channel of its own.
func (q *inquiry) tieByPartners(g *goroutine, partners []source.Function, partnerAt func(*evidence.Stack) bool) {
	t := q.ties
	if t.inFunction == nil {
		t.inFunction = map[source.Function][]*goroutine{}
		functionsOf := memoise(q.source.Functions)
		for _, other := range q.process.Goroutines {
			for _, function := range functionsOf(other.Stack) {
				if users := t.inFunction[function]; other.Owner == evidence.Program && len(users) < maxStrangers {
					t.inFunction[function] = append(users, other)
				}
			}
		}
	}
	siblings := t.children[g.Parent]
	for _, kin := range [][]*goroutine{{q.process.Goroutine(g.Parent)}, t.children[g.ID], siblings[:min(len(siblings), maxStrangers)]} {
		for _, other := range kin {
			if other != nil && other.Stack != g.Stack && partnerAt(other.Stack) {
				t.add(g, other, model.FromSource)
			}
		}
	}
	if len(t.awaited.of(g)) > 0 {
		return
	}
	for _, function := range partners {
		for _, other := range t.inFunction[function] {
			if other.Stack != g.Stack {
				t.add(g, other, model.FromSource)
			}
		}
	}
}

func (q *inquiry) tieByGuess(g *goroutine) {
	switch {
	case g.Wait != evidence.OnSend:
		if q.awaitsTheEnd(g) || q.waitsForWork(g) && !q.isEntrusted(g) {
			return
		}
		for _, child := range q.ties.children[g.ID] {
			if !q.waitsForWork(child) && !isLibraryHelper(child) {
				q.ties.add(g, child, model.FromAncestry)
			}
		}
	case g.Life != nil && g.Life.Receiver != evidence.NoGoroutine:
		q.ties.add(g, q.process.Goroutine(g.Life.Receiver), model.FromTrace)
	default:
		// A goroutine usually sends to the one that started it, which must then have stopped first.
		if parent := q.process.Goroutine(g.Parent); parent != nil && !parent.Wait.OnChannel() && parent.Wait != evidence.OnWaitGroup &&
			parent.Wait != evidence.Sleeping && parent.Still >= g.Still && !q.excused(parent) {
			q.ties.add(g, parent, model.FromAncestry)
		}
	}
}

// awaitsTheEnd reports whether a wait is the kind in which main spends a healthy server's life.
func (q *inquiry) awaitsTheEnd(g *goroutine) bool {
	if g.Wait != evidence.OnReceive && g.Wait != evidence.OnSelect || q.deadlocked {
		return false
	}
	w := q.waitAt(g)
	return w.Timed || w.Parked && !runsTest(g) || isMain(g) && (q.serving || q.signalled) && !q.tied().partnered.of(g)
}

// behind returns the unexplained goroutines that wait, directly or not, for any of the given ones.
func (q *inquiry) behind(goroutines []*goroutine) (found []tie) {
	t := q.tied()
	if t.waiters.empty() {
		return nil
	}
	t.searches++
	for _, g := range goroutines {
		t.seenIn.set(g, t.searches)
	}
	for queue := slices.Clip(goroutines); len(queue) > 0; queue = queue[1:] {
		for _, tie := range t.waiters.of(queue[0]) {
			if t.seenIn.of(tie.waiter) != t.searches && !q.claimed.of(tie.waiter) {
				t.seenIn.set(tie.waiter, t.searches)
				found, queue = append(found, tie), append(queue, tie.waiter)
			}
		}
	}
	return found
}

// matters reports whether any of a group is entrusted, or keeps one that is from moving.
func (q *inquiry) matters(group []*goroutine) bool {
	return slices.ContainsFunc(group, func(g *goroutine) bool { return q.isEntrusted(g) && q.stuck(g) }) ||
		slices.ContainsFunc(q.behind(group), func(t tie) bool { return q.isEntrusted(t.waiter) && q.stuck(t.waiter) })
}

// mayYetBeWoken reports whether a goroutine waits for one that still moves, or that waits for work.
func (q *inquiry) mayYetBeWoken(g *goroutine) bool {
	return !q.deadlocked && !g.Leaked && slices.ContainsFunc(q.tied().awaited.of(g), func(other *goroutine) bool {
		return q.age(other) == fresh || other.Wait == evidence.Sleeping || q.excused(other) || q.waitAt(other).Timed
	})
}
