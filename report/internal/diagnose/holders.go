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
	all []*holding
	// filed has an index for each way that has been needed.
	filed   [numWays]map[clue][]*holding
	classes map[source.Class]int32
	// instances counts the queues for each class.
	instances map[source.Class]int
	// inside is built only if some lock has no holder by source.
	inside map[insideKey][]inside
}

// A way is how holdings are looked up.
type way uint16

const (
	atAddress way = iota
	inObject
	// These are within one class.
	ofClass
	// unplaced selects those whose instance is not known exactly.
	unplaced
	// nearPointer goes by any argument in the holder's stack, and amongKin by its own id or its parent's.
	nearPointer
	amongKin
	// A lock behind a pointer or an interface may be one that other code knows by another class.
	anyClass
	anyClassAmongKin
	anyLoose
	numWays
)

// A clue is a way with its value, and the number of its class where it has one.
type clue struct {
	value  uint64
	class  int32
	way    way
	shared bool
}

// maxCandidates bounds how many holdings one clue is allowed to offer.
const maxCandidates = 32

func (q *inquiry) indexHolders(waits []*lockWait) *holderIndex {
	x := &holderIndex{inquiry: q, classes: map[source.Class]int32{}, instances: map[source.Class]int{}}
	packages, wants := map[string]bool{}, map[*source.Want]bool{}
	for _, w := range waits {
		if w.hasSource && !wants[w.want] {
			wants[w.want], packages[w.g.Stack.Frames[w.want.Frame].Package()] = true, true
		}
		if w.forReaders {
			hold := &source.Hold{Lock: w.want.Lock, Frame: w.want.Frame, At: w.want.At, Sure: true}
			x.all = append(x.all, &holding{g: w.g, identity: w.identity, hold: hold, pending: true})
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
	heldAt := memoise(func(stack *evidence.Stack) []source.Hold { return q.source.Held(stack, packages) })
	for _, g := range q.process.Goroutines {
		if g.Owner != evidence.Program {
			continue
		}
		for holds := heldAt(g.Stack); len(holds) > 0; holds = holds[1:] {
			x.all = append(x.all, &holding{g: g, identity: q.locks.locate(g, holds[0].Frame, &holds[0].Lock), hold: &holds[0]})
		}
	}
	return x
}

func (x *holderIndex) classNumber(class source.Class) int32 {
	if x.classes[class] == 0 {
		x.classes[class] = int32(len(x.classes) + 1)
	}
	return x.classes[class]
}

func (x *holderIndex) fitting(c clue) []*holding {
	if x.filed[c.way] == nil {
		x.filed[c.way] = map[clue][]*holding{}
		for _, h := range x.all {
			x.file(c.way, h)
		}
	}
	return x.filed[c.way][c]
}

func (x *holderIndex) file(w way, h *holding) {
	c := clue{way: w, shared: h.hold.Shared}
	if w >= ofClass && w < anyClass {
		c.class = x.classNumber(h.hold.Class)
	}
	under := func(value uint64, fits bool) {
		c.value = value
		if list := x.filed[w][c]; fits && len(list) <= maxCandidates && (len(list) == 0 || list[len(list)-1] != h) {
			x.filed[w][c] = append(list, h)
		}
	}
	switch w {
	case atAddress:
		under(uint64(h.address), h.address != 0)
	case inObject:
		under(uint64(h.object), h.object != 0)
	case unplaced:
		under(0, h.object == 0 && h.address == 0 || h.stale)
	case nearPointer:
		for _, pointer := range pointersOf(h.g) {
			under(uint64(pointer), true)
		}
	case amongKin, anyClassAmongKin:
		under(uint64(h.g.ID), h.g.ID != evidence.NoGoroutine)
		under(uint64(h.g.Parent), h.g.Parent != evidence.NoGoroutine)
	default:
		under(0, w != anyLoose || h.hold.Loose)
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
	class, shared := x.classNumber(w.want.Class), w.forReaders
	try := func(c clue, most grade) *holding {
		c.shared = shared
		return x.choose(u, w, x.fitting(c), most)
	}
	known := exact
	if w.stale {
		known = good
	}
	var h *holding
	if w.address != 0 {
		h = try(clue{way: atAddress, value: uint64(w.address)}, known)
	}
	if h == nil && w.object != 0 {
		inside := slices.Clone(x.fitting(clue{way: inObject, value: uint64(w.object), shared: shared}))
		h = x.choose(u, w, slices.DeleteFunc(inside, func(h *holding) bool { return h.path != w.path }), known)
	}
	if h == nil && w.hasSource && w.want.Global {
		h = try(clue{way: ofClass, class: class}, exact)
	}
	if h != nil {
		return h
	}

	// What is left are guesses, of which the first that singles out one goroutine is taken.
	guesses := make([]clue, 0, 16)
	for _, waiter := range u.waits[:min(len(u.waits), 4)] {
		for _, pointer := range pointersOf(waiter.g) {
			guesses = append(guesses, clue{way: nearPointer, class: class, value: uint64(pointer)})
		}
	}
	if w.address != 0 && w.want.Offset >= 0 {
		guesses = slices.Insert(guesses, 0, clue{way: nearPointer, class: class, value: uint64(w.address) - uint64(w.want.Offset)})
	}
	for _, id := range []evidence.GoID{w.g.ID, w.g.Parent} {
		if id != evidence.NoGoroutine {
			guesses = append(guesses, clue{way: amongKin, class: class, value: uint64(id)})
		}
	}
	if guesses = append(guesses, clue{way: ofClass, class: class}); w.address != 0 && !w.stale {
		guesses[len(guesses)-1].way = unplaced
	}
	var self *holding
	for i, guess := range guesses {
		switch found := try(guess, good); {
		case found == nil:
		case found.g == w.g && found.grade > weak && i < len(guesses)-1:
			// A goroutine shares every pointer with itself. Another holder would explain more.
			self = cmp.Or(self, found)
		case found.grade > weak && (i < len(guesses)-1 || x.instances[w.want.Class] <= 1 || found.g == w.g):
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
	guesses := []clue{{way: anyLoose}}
	if w.want.Loose {
		guesses = []clue{{way: anyClassAmongKin, value: uint64(w.g.ID)}, {way: anyClassAmongKin, value: uint64(w.g.Parent)}, {way: anyClass}}
	}
	for _, guess := range guesses {
		guess.shared = w.forReaders
		if h := x.choose(u, w, x.fitting(guess), weak); h != nil && w.hasSource {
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
	own := x.locks.waitOf.of(h.g)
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
		own := x.locks.waitOf.of(h.g)
		for _, is := range []bool{h.hold.Sure, own != nil && h.g == u.first().g, own != nil, !h.g.Wait.Active()} {
			if n *= 2; is {
				n++
			}
		}
		return n
	}
	return cmp.Or(score(a)-score(b), cmp.Compare(a.g.Still, b.g.Still)) > 0
}
