package diagnose

import (
	"cmp"
	"slices"

	"github.com/hangreport/hangreport/report/internal/evidence"
	"github.com/hangreport/hangreport/report/internal/model"
	"github.com/hangreport/hangreport/report/internal/source"
)

// A holderIndex finds who holds a lock, in time that does not grow with the number of goroutines.
type holderIndex struct {
	*inquiry
	holdings map[clue][]*holding
	// instances counts the queues for each class.
	instances map[source.Class]int
	// inside is built only if some lock has no holder by source.
	inside map[insideKey][]inside
}

// A clue is one way to look a holding up. Only the fields of that way are set.
type clue struct {
	shared bool
	class  source.Class
	identity
	// pointer is any argument in the holder's stack, and kin its own id or its parent's.
	pointer evidence.Address
	kin     evidence.GoID
	// unplaced selects those whose instance is not known exactly.
	unplaced bool
	// aliases selects, of every class, the holdings of loose locks or of all.
	aliases aliasing
}

// A lock behind a pointer or an interface may be one that other code knows by another class.
type aliasing uint8

const (
	looseHoldings aliasing = iota + 1
	allHoldings
)

// maxCandidates bounds how many holdings one clue is allowed to offer.
const maxCandidates = 32

func (q *inquiry) indexHolders(waits []*lockWait) *holderIndex {
	x := &holderIndex{inquiry: q, holdings: map[clue][]*holding{}, instances: map[source.Class]int{}}
	packages := map[string]bool{}
	for _, w := range waits {
		if w.hasSource {
			packages[w.g.Stack.Frames[w.want.Frame].Package()] = true
		}
		if w.forReaders {
			hold := source.Hold{Lock: w.want.Lock, Frame: w.want.Frame, At: w.want.At, Sure: true}
			x.add(&holding{g: w.g, identity: w.identity, hold: hold, pending: true})
		}
	}
	for _, u := range q.locks.queues {
		if w := u.first(); !w.forReaders && (w.address != 0 || w.object != 0) {
			x.instances[w.want.Class]++
		}
	}
	if len(packages) == 0 {
		return x
	}
	holds := map[*evidence.Stack][]source.Hold{}
	for _, g := range q.process.Goroutines {
		if _, known := holds[g.Stack]; !known && g.Owner == evidence.Program {
			holds[g.Stack] = q.source.Held(g.Stack, packages)
		}
		for _, hold := range holds[g.Stack] {
			x.add(&holding{g: g, identity: q.locks.locate(g, hold.Frame, hold.Lock), hold: hold})
		}
	}
	return x
}

func (x *holderIndex) add(h *holding) {
	shared, class := h.hold.Shared, h.hold.Class
	file := func(c clue) {
		c.shared = shared
		if list := x.holdings[c]; len(list) <= maxCandidates && (len(list) == 0 || list[len(list)-1] != h) {
			x.holdings[c] = append(list, h)
		}
	}
	file(clue{class: class})
	if h.address != 0 {
		file(clue{identity: identity{address: h.address}})
	}
	if h.object != 0 {
		file(clue{identity: identity{object: h.object, path: h.path}})
	}
	if h.object == 0 && h.address == 0 || h.stale {
		file(clue{class: class, unplaced: true})
	}
	for _, pointer := range pointersOf(h.g) {
		file(clue{class: class, pointer: pointer})
	}
	for _, id := range []evidence.GoID{h.g.ID, h.g.Parent} {
		if id != evidence.NoGoroutine {
			file(clue{class: class, kin: id})
			file(clue{aliases: allHoldings, kin: id})
		}
	}
	file(clue{aliases: allHoldings})
	if h.hold.Loose {
		file(clue{aliases: looseHoldings})
	}
}

// pointersOf returns the arguments of a goroutine's own frames.
func pointersOf(g *goroutine) (pointers []evidence.Address) {
	for _, word := range g.Words {
		if g.Stack.Frames[word.Frame].Origin != evidence.Library || word.Exact && word.Index == 0 {
			pointers = append(pointers, word.Value)
		}
	}
	return pointers
}

// bySource finds the holder among the frames whose control flow has a lock of
// the right class, trying the clues that tell instances apart from the best to the worst.
func (x *holderIndex) bySource(u *queue) *holding {
	w := u.first()
	for _, other := range u.waits[:min(len(u.waits), maxCandidates)] {
		if other.hasSource && (!w.hasSource || w.object == 0 && other.object != 0) {
			w = other
		}
	}
	class, shared := w.want.Class, w.forReaders
	try := func(c clue, most grade) *holding {
		c.shared = shared
		return x.choose(u, w, x.holdings[c], most)
	}
	known := exact
	if w.stale {
		known = good
	}
	var h *holding
	if w.address != 0 {
		h = try(clue{identity: identity{address: w.address}}, known)
	}
	if h == nil && w.object != 0 {
		h = try(clue{identity: identity{object: w.object, path: w.path}}, known)
	}
	if h == nil && w.hasSource && w.want.Global {
		h = try(clue{class: class}, exact)
	}
	if h != nil {
		return h
	}

	// What is left are guesses, of which the first that singles out one goroutine is taken.
	var guesses []clue
	for _, waiter := range u.waits[:min(len(u.waits), 4)] {
		for _, pointer := range pointersOf(waiter.g) {
			guesses = append(guesses, clue{class: class, pointer: pointer})
		}
	}
	if w.address != 0 && w.want.Offset >= 0 {
		guesses = slices.Insert(guesses, 0, clue{class: class, pointer: w.address - evidence.Address(w.want.Offset)})
	}
	for _, id := range []evidence.GoID{w.g.ID, w.g.Parent} {
		if id != evidence.NoGoroutine {
			guesses = append(guesses, clue{class: class, kin: id})
		}
	}
	guesses = append(guesses, clue{class: class, unplaced: w.address != 0 && !w.stale})
	var self *holding
	for i, guess := range guesses {
		switch found := try(guess, good); {
		case found == nil:
		case found.g == w.g && found.grade > weak && i < len(guesses)-1:
			// A goroutine shares every pointer with itself. Another holder would explain more.
			self = cmp.Or(self, found)
		case found.grade > weak && (i < len(guesses)-1 || x.instances[class] <= 1 || found.g == w.g):
			return cmp.Or(x.prefer(self, found), found)
		case h == nil:
			h, found.grade = found, weak
		}
	}
	return cmp.Or(self, h)
}

// byAlias guesses at a holder that knows the lock by another name.
func (x *holderIndex) byAlias(u *queue) *holding {
	w := u.first()
	guesses := []clue{{aliases: looseHoldings}}
	if w.want.Loose {
		guesses = []clue{{aliases: allHoldings, kin: w.g.ID}, {aliases: allHoldings, kin: w.g.Parent}, {aliases: allHoldings}}
	}
	for _, guess := range guesses {
		guess.shared = w.forReaders
		if h := x.choose(u, w, x.holdings[guess], weak); h != nil && w.hasSource {
			h.grade = weak
			return h
		}
	}
	return nil
}

// prefer keeps a goroutine as its own holder if the other candidate is no more than its twin.
func (x *holderIndex) prefer(self, other *holding) *holding {
	if self != nil && self.g.Stack == other.g.Stack {
		return self
	}
	return nil
}

// choose picks from the holdings that could be the lock that w waits for.
func (x *holderIndex) choose(u *queue, w *lockWait, offered []*holding, most grade) *holding {
	var best *holding
	rivals := 0
	for _, h := range offered {
		if x.excludes(u, w, h) {
			continue
		}
		if best == nil || h.hold.Sure == best.hold.Sure && h.g != best.g {
			rivals += int(h.g.Count)
		}
		if best == nil || x.tellsMore(u, h, best) {
			if best != nil && h.hold.Sure != best.hold.Sure {
				rivals = int(h.g.Count)
			}
			best = h
		}
	}
	if best == nil {
		return nil
	}
	chosen := *best
	chosen.grade, chosen.basis = most, model.FromSource
	switch {
	case rivals > 1 && (!w.forReaders || most < exact && len(offered) > maxCandidates): // readers may be many
		chosen.grade = weak
	case !best.hold.Sure:
		chosen.grade = fair
	case best.g == w.g && best.hold.Frame == w.want.Frame && w.hasSource:
		chosen.grade = exact // one expression in one frame
	case best.stale:
		chosen.grade = min(most, good)
	}
	if best.pending {
		chosen.basis = model.FromStacks
	}
	return &chosen
}

// excludes reports whether a holding is surely of another lock.
func (x *holderIndex) excludes(u *queue, w *lockWait, h *holding) bool {
	own := x.locks.waitOf[h.g]
	switch {
	case h.pending && own.queue == u:
		return true
	case !w.stale && !h.stale && w.address != 0 && h.address != 0:
		return w.address != h.address
	case !w.stale && !h.stale && w.object != 0 && h.object != 0 && w.path == h.path:
		return w.object != h.object
	}
	// One frame that names two locks of a class differently means two instances.
	return own != nil && own.queue == u && own.hasSource && h.hold.Frame == own.want.Frame && !h.hold.SameExpression(own.want.Lock)
}

// tellsMore orders holders: a sure one, then one that waits for a lock in turn, then the oldest.
func (x *holderIndex) tellsMore(u *queue, a, b *holding) bool {
	score := func(h *holding) (n int) {
		own := x.locks.waitOf[h.g]
		for _, is := range []bool{h.hold.Sure, own != nil && h.g == u.first().g, own != nil, !h.g.Wait.Active()} {
			if n *= 2; is {
				n++
			}
		}
		return n
	}
	return cmp.Or(score(a)-score(b), cmp.Compare(a.g.Still, b.g.Still)) > 0
}
