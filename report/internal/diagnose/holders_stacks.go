package diagnose

import (
	"slices"
	"strings"

	"github.com/hangreport/hangreport/report/internal/evidence"
	"github.com/hangreport/hangreport/report/internal/model"
	"github.com/hangreport/hangreport/report/internal/source"
)

// Without source, a holder is whoever has got past the waiters' line in the same
// function, or else is inside the same object and doing something else.

// An inside is a frame whose source is not known.
type inside struct {
	g     *goroutine
	frame int
}

// An insideKey has a function, a receiver, or both.
type insideKey struct {
	function string
	receiver evidence.Address
}

// anyReceiver files every frame of a function, whatever its receiver.
const anyReceiver = evidence.Address(1)

func (x *holderIndex) indexInsides() {
	x.inside = map[insideKey][]inside{}
	locking := map[string]bool{}
	lowest := map[string]int{}
	for _, w := range x.locks.waits {
		if w.caller >= 0 {
			f := w.g.Stack.Frames[w.caller]
			if !locking[f.Function] || f.Line < lowest[f.Function] {
				locking[f.Function], lowest[f.Function] = true, f.Line
			}
		}
	}
	file := func(key insideKey, in inside) {
		// Waiters that stand in one place would crowd out the holder: two show that the place holds nothing.
		twins := 0
		for _, other := range x.inside[key] {
			if other.g.Stack == in.g.Stack && other.frame == in.frame {
				twins++
			}
		}
		if twins < 2 && len(x.inside[key]) < 4*maxCandidates {
			x.inside[key] = append(x.inside[key], in)
		}
	}
	for _, g := range x.process.Goroutines {
		for i, f := range g.Stack.All() {
			if g.Owner != evidence.Program || !locking[f.Function] && f.Origin == evidence.Library || x.analysed(g, i) {
				continue
			}
			receiver := receiverAt(g, i)
			if receiver != 0 {
				file(insideKey{receiver: receiver}, inside{g, i})
			}
			if locking[f.Function] && f.Line > lowest[f.Function] {
				file(insideKey{f.Function, exactReceiverAt(g, i)}, inside{g, i})
				file(insideKey{f.Function, anyReceiver}, inside{g, i})
			}
		}
	}
}

// analysed reports whether source has had its say on a frame. The library's may be of another version.
func (x *holderIndex) analysed(g *goroutine, frame int) bool {
	return g.Stack.Frames[frame].Origin != evidence.Library && x.source.Has(g.Stack, frame)
}

func receiverAt(g *goroutine, frame int) evidence.Address {
	f := g.Stack.Frames[frame]
	if word, ok := g.Word(frame, 0); ok && strings.Contains(f.Function, ".(*") && !strings.Contains(f.Name(), ".func") &&
		(word.Exact || f.Origin != evidence.Library) {
		return word.Value
	}
	return 0
}

// exactReceiverAt leaves out a doubtful receiver, which may suggest a match but cannot rule one out.
func exactReceiverAt(g *goroutine, frame int) evidence.Address {
	if word, _ := g.Word(frame, 0); !word.Exact {
		return 0
	}
	return receiverAt(g, frame)
}

func (x *holderIndex) byStacks(u *queue) *holding {
	if x.inside == nil {
		x.indexInsides()
	}
	var places []*lockWait
	for _, w := range u.waits {
		if w.caller >= 0 && len(places) < maxCandidates && !slices.ContainsFunc(places, func(p *lockWait) bool { return p.g.Stack == w.g.Stack }) {
			places = append(places, w)
		}
	}
	for _, find := range []func(*queue, *lockWait) *holding{x.pastTheLine, x.inTheObject, x.inItTwice} {
		var guess *holding
		for _, w := range places {
			if h := find(u, w); h != nil && h.grade > weak {
				return h
			} else if guess == nil {
				guess = h
			}
		}
		if guess != nil {
			return guess
		}
	}
	return nil
}

// objectOf returns the receiver in which a wait's lock lies, or 0.
func objectOf(w *lockWait) evidence.Address {
	for i := w.caller; i >= 0 && i < len(w.g.Stack.Frames); i++ {
		receiver := receiverAt(w.g, i)
		if receiver != 0 && (w.address == 0 && i == w.caller || w.address >= receiver && w.address-receiver < maxObject) {
			return receiver
		}
	}
	return 0
}

func (x *holderIndex) pastTheLine(u *queue, w *lockWait) *holding {
	at := w.g.Stack.Frames[w.caller]
	receiver, most := exactReceiverAt(w.g, w.caller), fair
	offered := x.inside[insideKey{at.Function, anyReceiver}]
	if receiver != 0 {
		offered = slices.Concat(x.inside[insideKey{at.Function, receiver}], x.inside[insideKey{at.Function, 0}])
	}
	if at.Origin == evidence.Library { // Once, a descriptor and a Logger keep their lock to the end of the call
		most = good
	}
	return x.single(u, most, model.FromStacks, offered, func(in inside) bool {
		own := x.locks.waitOf.of(in.g)
		return in.g.Stack.Frames[in.frame].Line > at.Line && (own == nil || own.queue != u || own.caller != in.frame)
	})
}

func (x *holderIndex) inTheObject(u *queue, w *lockWait) *holding {
	object := objectOf(w)
	if object == 0 {
		return nil
	}
	return x.single(u, fair, model.FromAddresses, x.inside[insideKey{receiver: object}], func(in inside) bool {
		own := x.locks.waitOf.of(in.g)
		if own != nil {
			// A reader that is kept out may have gone in before, further up its stack.
			return own.queue != u && (in.frame > own.caller || own.address != w.address && own.address != 0 && w.address != 0) && !own.forReaders
		}
		atTop := in.frame == in.g.Stack.Caller()
		return !x.excused(in.g) && in.g.Wait != evidence.OnWaitGroup && (!atTop || !x.waitsForWork(in.g))
	})
}

// inItTwice suspects a waiter that came to the lock from another method of the same object.
func (x *holderIndex) inItTwice(u *queue, w *lockWait) *holding {
	object := objectOf(w)
	if last := x.process.Last(); object == 0 || last == nil || last.Cut {
		return nil
	}
	return x.single(u, fair, model.FromAddresses, x.inside[insideKey{receiver: object}], func(in inside) bool {
		own := x.locks.waitOf.of(in.g)
		return own != nil && own.queue == u && in.frame > own.caller
	})
}

// liesAhead reports whether a goroutine waits for another lock, at an earlier line of a function that then takes this one.
func (x *holderIndex) liesAhead(u *queue, in inside) bool {
	own, here := x.locks.waitOf.of(in.g), in.g.Stack.Frames[in.frame]
	return own != nil && own.caller == in.frame && slices.ContainsFunc(u.waits[:min(len(u.waits), maxCandidates)], func(w *lockWait) bool {
		return w.caller >= 0 && w.g.Stack.Frames[w.caller].Function == here.Function && w.g.Stack.Frames[w.caller].Line > here.Line
	})
}

// single picks from the frames that fit. A place where two goroutines stand
// cannot hold a lock that only one may have.
func (x *holderIndex) single(u *queue, most grade, basis model.Basis, offered []inside, fits func(inside) bool) *holding {
	var candidates []inside
	for _, in := range offered {
		hasTwin := in.g.Count > 1 || slices.ContainsFunc(offered, func(other inside) bool { return other.g != in.g && other.g.Stack == in.g.Stack })
		if fits(in) && !x.liesAhead(u, in) && (!hasTwin || u.first().forReaders) && !slices.ContainsFunc(candidates, func(c inside) bool { return c.g == in.g }) {
			candidates = append(candidates, in)
		}
	}
	if len(candidates) == 0 {
		return nil
	}
	// A holder has been where it is for as long as its waiters have, unless it is busy.
	oldest := u.first().g
	rank := func(in inside) int {
		switch {
		case in.g.Wait.Active() || in.g.Wait == evidence.Sleeping:
			return 1
		case in.g.Still < oldest.Still:
			return 0
		}
		return 2
	}
	slices.SortStableFunc(candidates, func(a, b inside) int { return rank(b) - rank(a) })
	best := candidates[0]
	if len(candidates) > 1 && (rank(best) < 2 || rank(candidates[1]) == 2 || oldest.Still == 0) {
		most = weak
	}
	return &holding{g: best.g, hold: &source.Hold{Frame: best.frame}, grade: most, basis: basis}
}
