package diagnose

import (
	"cmp"
	"slices"

	"github.com/hangreport/hangreport/report/internal/evidence"
	"github.com/hangreport/hangreport/report/internal/model"
	"github.com/hangreport/hangreport/report/internal/source"
)

// A lockWait is one goroutine's wait for a lock.
type lockWait struct {
	g *goroutine
	identity
	want      *source.Want
	hasSource bool
	// caller is the position of the frame that asked for the lock, or -1 if the stack has lost it.
	caller int
	// forReaders marks a writer that has its turn, and waits for the readers to leave.
	forReaders bool
	queue      *queue
	inRing     bool
}

// An identity is what tells one lock from another of its class. Either part may be unknown.
type identity struct {
	address evidence.Address
	// object is the pointer from which path leads to the lock.
	object evidence.Address
	path   string
	// stale says that these rest on an argument which the runtime marks as doubtful.
	stale bool
}

// A queue is the goroutines that wait for one lock in one way, and so for one holder.
type queue struct {
	waits  []*lockWait
	holder *holding
	// live says that a waiter has been woken, and is about to take the lock.
	live bool
	// knot is its root, and step its place, from 1, on the way there.
	knot *knot
	step int
}

func (u *queue) first() *lockWait { return u.waits[0] }

func (u *queue) goroutines() []*goroutine {
	all := make([]*goroutine, len(u.waits))
	for i, w := range u.waits {
		all[i] = w.g
	}
	return all
}

// A holding is the inference that a goroutine has a lock.
type holding struct {
	g *goroutine
	identity
	hold *source.Hold
	// pending marks a writer that does not have the lock yet, but keeps new readers out.
	pending bool
	// deferred says that memory shows the goroutine's pending Unlock.
	deferred bool
	grade    grade
	basis    model.Basis
}

// A grade is how much an inferred holder can be trusted.
type grade uint8

const (
	// weak is one of several candidates.
	weak grade = iota
	// fair is the only candidate that stacks and addresses leave, without source.
	fair
	// good holds a lock of the right class by source, and nothing says that it is another instance.
	good
	// exact holds it on every path, at the very address.
	exact
)

// A lockGraph is who waits for which lock and who holds it, cut into its roots.
type lockGraph struct {
	waits  []*lockWait
	waitOf table[*lockWait]
	queues []*queue
	// offsets holds the distance along each path, as the dump itself shows it.
	offsets map[string]evidence.Address
	// unsourced names files that waiters stand in and that were not found.
	unsourced []string

	// Every queue leads to one root: a cycle, a holder that waits for no lock, or no holder.
	cycles       []*knot
	held, unheld []*knot
}

// A knot is one root of the graph, with all that waits behind it.
type knot struct {
	// ring lists a cycle's waits in order. For the other roots it is empty, and root is the last queue.
	ring    []*lockWait
	root    *queue
	victims []*goroutine
}

func (q *inquiry) lockGraph() *lockGraph {
	if q.locks != nil {
		return q.locks
	}
	lg := &lockGraph{offsets: map[string]evidence.Address{}}
	q.locks = lg
	var waits, woken []*lockWait
	for _, g := range q.program {
		if g.Wait.OnLock() && !q.excused(g) {
			waits = append(waits, &lockWait{g: g})
		} else if g.Wait.Active() && evidence.WaitOf("", g.Stack).OnLock() {
			woken = append(woken, &lockWait{g: g})
		}
	}
	if lg.waits = waits; len(waits) == 0 {
		return lg
	}
	for _, g := range q.program {
		if g.Stack.Caller() >= 0 {
			q.source.Check(g.Stack)
		}
	}
	q.identify(slices.Concat(waits, woken))
	lg.enqueue(waits, woken)
	holders := q.indexHolders(waits)
	finders := []func(*queue) *holding{holders.byDefer, holders.bySource, holders.byStacks, holders.byAlias}
	for _, u := range lg.queues {
		sortStable(u.waits, func(a, b *lockWait) int { return q.byAge(a.g, b.g) })
		for _, find := range finders {
			if u.holder == nil {
				u.holder = find(u)
			}
		}
		if u.holder == nil || u.holder.grade == weak && u.holder.basis != model.FromSource && !u.holder.deferred {
			u.holder = cmp.Or(holders.byPointer(u), u.holder)
		}
		if o := u.first().g.Awaited(); o != nil && !o.Locked {
			u.live = true
		}
	}
	lg.untangle()
	return lg
}

// lockFrames are the frames between a caller and its wait.
var lockFrames = []string{
	"runtime.", "internal/sync.", "sync.runtime_", "sync.(*Mutex).", "sync.(*RWMutex).", "sync.(*rlocker).",
	"internal/poll.runtime_", "internal/poll.(*fdMutex).", "internal/poll.(*FD).readLock", "internal/poll.(*FD).writeLock",
}

// lockArguments lists the frames whose first argument lies at a known distance into the lock.
var lockArguments = []struct {
	function string
	distance evidence.Address
}{
	{"internal/sync.(*Mutex).lockSlow", 0}, {"sync.(*Mutex).lockSlow", 0}, {"sync.(*Mutex).Lock", 0},
	{"sync.(*RWMutex).Lock", 0}, {"sync.(*RWMutex).RLock", 0}, {"internal/poll.(*fdMutex).rwlock", 0},
	{"sync.runtime_SemacquireRWMutexR", 12}, {"sync.runtime_SemacquireRWMutex", 8},
}

func (q *inquiry) identify(waits []*lockWait) {
	type shape struct {
		want                  source.Want
		hasSource, forReaders bool
		caller                int
	}
	shapes := map[*evidence.Stack]*shape{}
	lg := q.locks
	for _, w := range waits {
		stack := w.g.Stack
		s, known := shapes[stack]
		if !known {
			s = &shape{}
			s.want, s.hasSource = q.source.Wanted(stack)
			s.caller = slices.IndexFunc(stack.Frames, func(f *evidence.Frame) bool {
				return !(&evidence.Stack{Frames: []*evidence.Frame{f}}).Has(lockFrames...)
			})
			s.forReaders = w.g.Wait == evidence.OnWriteLock && !stack.Has("sync.(*Mutex).", "internal/sync.(*Mutex).")
			if site := stack.Site(); !s.hasSource && site != nil && site.Origin != evidence.Library && !q.source.Has(stack, slices.Index(stack.Frames, site)) &&
				!slices.Contains(lg.unsourced, site.Base()) {
				lg.unsourced = append(lg.unsourced, site.Base())
			}
			shapes[stack] = s
		}
		w.want, w.hasSource, w.caller, w.forReaders = &s.want, s.hasSource, s.caller, s.forReaders
		w.address = printedAddress(w)
		if object, ok := w.g.Word(w.want.Frame, w.want.Word); ok && w.hasSource && object.Exact && w.address >= object.Value && w.address-object.Value < maxObject {
			lg.offsets[w.want.Path] = w.address - object.Value
		}
	}
	for _, w := range waits {
		if !w.hasSource {
			continue
		}
		if derived := lg.locate(w.g, w.want.Frame, &w.want.Lock); w.address == 0 {
			w.identity = derived
		} else if !derived.stale {
			w.object, w.path = derived.object, derived.path
		}
	}
}

// maxObject bounds how far into an object its lock is taken to lie.
const maxObject = 1 << 16

func printedAddress(w *lockWait) evidence.Address {
	if o := w.g.Awaited(); o != nil {
		return evidence.Address(o.Address)
	}
	for _, word := range w.g.Words {
		if word.Index != 0 || !word.Exact || w.caller >= 0 && int(word.Frame) >= w.caller {
			continue
		}
		function := w.g.Stack.Frames[word.Frame].Function
		if function == "runtime.semacquire1" && w.g.Wait == evidence.OnReadLock {
			function = "sync.runtime_SemacquireRWMutexR"
		}
		for _, arg := range lockArguments {
			if function == arg.function {
				return word.Value - arg.distance
			}
		}
	}
	return 0
}

// locate works out which instance of a lock a frame means, from its arguments.
func (lg *lockGraph) locate(g *goroutine, frame int, l *source.Lock) identity {
	word, ok := g.Word(frame, l.Word)
	if !ok {
		return identity{}
	}
	id := identity{object: word.Value, path: l.Path, stale: !word.Exact}
	if offset, seen := lg.offsets[l.Path]; seen {
		id.address = word.Value + offset
	} else if is64Bit := word.Value >= 1<<32; l.Offset == 0 || l.Offset > 0 && is64Bit {
		id.address = word.Value + evidence.Address(l.Offset)
	}
	return id
}

// enqueue groups the waits that are surely for one lock. The rest each get a queue.
func (lg *lockGraph) enqueue(waits, woken []*lockWait) {
	type key struct {
		address    evidence.Address
		name       int
		forReaders bool
	}
	// What is not an address is numbered, to keep the keys of many queues small.
	type name struct {
		path  string
		class source.Class
	}
	numbers := map[name]int{}
	number := func(n name) int {
		if numbers[n] == 0 {
			numbers[n] = len(numbers) + 1
		}
		return numbers[n]
	}
	keyOf := func(w *lockWait) (k key, shared bool) {
		k.forReaders = w.forReaders
		switch {
		case w.hasSource && w.want.Global:
			k.name = number(name{class: w.want.Class})
		case w.stale:
			return k, false
		case w.address != 0:
			k.address = w.address
		case w.object != 0:
			k.address, k.name = w.object, number(name{path: w.path})
		default:
			return k, false
		}
		return k, true
	}
	queues := map[key]*queue{}
	for _, w := range waits {
		k, shared := keyOf(w)
		if w.queue = queues[k]; w.queue == nil {
			w.queue = &queue{}
			if lg.queues = append(lg.queues, w.queue); shared {
				queues[k] = w.queue
			}
		}
		w.queue.waits = append(w.queue.waits, w)
		lg.waitOf.set(w.g, w)
	}
	liveClasses := map[source.Class]bool{}
	for _, w := range woken {
		if k, shared := keyOf(w); shared && queues[k] != nil {
			queues[k].live = true
		} else if !shared {
			liveClasses[w.want.Class] = true
		}
	}
	for _, u := range lg.queues {
		u.live = u.live || liveClasses[u.first().want.Class]
	}
}

// untangle follows each queue to its root, visiting each once.
func (lg *lockGraph) untangle() {
	byHolder := map[*goroutine]*knot{}
	var path []*queue
	for _, u := range lg.queues {
		for path = path[:0]; u.knot == nil; {
			if u.step > 0 {
				k := &knot{root: u}
				for _, member := range path[u.step-1:] {
					w := lg.waitOf.of(member.holder.g)
					k.ring, w.inRing = append(k.ring, w), true
				}
				u.knot, lg.cycles = k, append(lg.cycles, k)
				break
			}
			u.step, path = len(path)+1, append(path, u)
			switch {
			case u.holder == nil:
				u.knot = &knot{root: u}
				lg.unheld = append(lg.unheld, u.knot)
			case lg.waitOf.of(u.holder.g) != nil:
				u = lg.waitOf.of(u.holder.g).queue
			case byHolder[u.holder.g] == nil:
				byHolder[u.holder.g] = &knot{root: u}
				lg.held = append(lg.held, byHolder[u.holder.g])
				fallthrough
			default:
				u.knot = byHolder[u.holder.g]
			}
		}
		k := u.knot
		for _, member := range slices.Backward(path) {
			member.knot = k
			for _, w := range member.waits {
				if !w.inRing {
					k.victims = append(k.victims, w.g)
				}
			}
		}
	}
}
