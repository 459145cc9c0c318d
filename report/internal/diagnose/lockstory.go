package diagnose

import (
	"fmt"
	"slices"
	"strings"

	"github.com/hangreport/hangreport/internal/words"
	"github.com/hangreport/hangreport/report/internal/evidence"
	"github.com/hangreport/hangreport/report/internal/model"
)

// lockName names the lock of a queue, as well as the evidence allows.
func lockName(u *queue) string {
	if i := slices.IndexFunc(u.waits, func(w *lockWait) bool { return w.hasSource }); i >= 0 {
		return u.waits[i].want.Name
	}
	switch w := u.first(); {
	case u.holder != nil && u.holder.hold.Name != "":
		return u.holder.hold.Name
	case w.g.Wait == evidence.OnFileTurn:
		return "a descriptor's lock"
	case w.caller >= 0 && w.g.Stack.Frames[w.caller].Function == "sync.(*Once).doSlow":
		return "a sync.Once"
	case w.g.Wait == evidence.OnMutex:
		return "a Mutex"
	}
	return "an RWMutex"
}

func lockLabel(u *queue) string {
	if w := u.first(); w.address != 0 && !w.stale {
		return fmt.Sprintf("%s (%v)", lockName(u), w.address)
	}
	return lockName(u)
}

// tellQueue adds that all of a queue waits.
func (d *draft) tellQueue(u *queue) {
	subject, first := does(u.goroutines(), "waits", "wait"), u.first()
	if !slices.ContainsFunc(u.waits, func(w *lockWait) bool { return w.g.Stack.Site() != first.g.Stack.Site() }) {
		d.tellWait(subject, first)
		return
	}
	d.step(model.Seen, fmt.Sprintf("%s for %s, at %s and elsewhere", subject, lockLabel(u), at(first.g.Stack.Site())))
	d.showWait(first)
}

// tellWait adds that some goroutines wait in a queue.
func (d *draft) tellWait(subject string, w *lockWait) {
	how := map[evidence.Wait]string{evidence.OnReadLock: " to read", evidence.OnWriteLock: " to write"}[w.g.Wait]
	d.step(model.Seen, fmt.Sprintf("%s for %s%s, at %s", subject, lockLabel(w.queue), how, at(w.g.Stack.Site())))
	d.showWait(w)
}

// showWait puts a wait in the graph, and marks its line.
func (d *draft) showWait(w *lockWait) {
	d.link("waits for", model.Seen, resource(lockLabel(w.queue), ""))
	if w.hasSource && w.g.Stack.Frames[w.want.Frame].Origin != evidence.Library {
		d.mark(w.want.At, who(w.g)+" waits here")
	}
}

// tellHolder adds who holds a queue's lock. closes says that the holder is the graph's first node.
func (d *draft) tellHolder(u *queue, closes bool) {
	h := u.holder
	verb := "held by"
	switch {
	case h.pending:
		verb = "closed to new readers by"
	case h.grade == weak:
		verb = "perhaps held by"
	case h.grade == fair:
		verb = "probably held by"
	case h.hold.Shared:
		verb = "held for reading by"
	}
	text := verb + " " + who(h.g)
	switch frame := h.g.Stack.Frames[h.hold.Frame]; {
	case h.pending:
	case h.hold.At.Known() && frame.Origin == evidence.Library:
		text += ", locked in " + frame.Short()
	case h.hold.At.Known():
		text += fmt.Sprintf(", locked at %s:%d", h.hold.At.File(), h.hold.At.Line)
		d.mark(h.hold.At, who(h.g)+" took "+lockName(u)+" here")
	case h.deferred:
		text += ", which has deferred its unlocking in " + frame.Short()
	case h.basis == model.FromMemory:
		text += ", which points at it in " + frame.Short()
	case h.basis == model.FromStacks:
		text += ", which is past that lock in " + frame.Short()
	default:
		text += ", which is in " + frame.Short() + " on the same object"
	}
	d.step(h.basis, text)
	if closes {
		d.graph.Back = &model.Link{Text: verb, Basis: h.basis}
	} else {
		d.link(verb, h.basis, nodeOf([]*goroutine{h.g}, true))
	}
}

// tellRing walks a cycle from its first goroutine back to it.
func (d *draft) tellRing(ring []*lockWait) {
	const longestTold = 6
	d.link("", "", nodeOf([]*goroutine{ring[0].g}, true))
	subject := who(ring[0].g) + " waits"
	for i, w := range ring {
		if i == longestTold && len(ring) > longestTold+1 {
			d.step(model.FromSource, fmt.Sprintf("and so on through %s, back to %s", words.Count(len(ring)-i, "more lock"), who(ring[0].g)))
			d.graph.Back = &model.Link{Text: words.Count(len(ring)-i, "more lock"), Basis: model.FromSource}
			return
		}
		d.tellWait(subject, w)
		d.tellHolder(w.queue, i == len(ring)-1)
		subject = "which waits"
	}
}

// ringConfidence weighs a cycle. In one snapshot of a stopped world, a true cycle needs no age.
func (q *inquiry) ringConfidence(ring []*lockWait) model.Confidence {
	weakest, stuck, proved := exact, true, q.cause() == evidence.Deadlocked
	for _, w := range ring {
		weakest, stuck = min(weakest, w.queue.holder.grade), stuck && (q.stuck(w.g) || q.age(w.g) == lingering)
		proved = proved || w.g.Leaked
		if w.queue.live {
			return model.Possible
		}
	}
	// Memory is not read at one instant, but those that have not run since the sample before were all there at once.
	last := q.process.Last()
	atOneInstant := last != nil && !last.Aggregated && (!last.FromMemory || !slices.ContainsFunc(ring, func(w *lockWait) bool { return w.g.Unchanged == 0 }))
	switch {
	case weakest == exact && atOneInstant, weakest >= good && proved:
		return model.Certain
	case weakest >= good && atOneInstant, weakest >= fair && stuck:
		return model.Likely
	}
	return model.Possible
}

// A ringShape tells the three kinds of cycle apart.
type ringShape uint8

const (
	severalLocks ringShape = iota
	oneGoroutine
	// readersAndWriter is a read lock that is taken again, or raised to a write lock.
	readersAndWriter
)

func shapeOf(ring []*lockWait) ringShape {
	holders := 0
	for _, w := range ring {
		if !w.queue.holder.pending {
			holders++
		}
	}
	switch {
	case holders > 1:
		return severalLocks
	case slices.ContainsFunc(ring, func(w *lockWait) bool { return w.forReaders }):
		return readersAndWriter
	}
	return oneGoroutine
}

// rings drafts the cycles of one shape. tell writes up the first of each set of copies.
func (q *inquiry) rings(shape ringShape, kind model.Kind, tell func(*draft, []*lockWait)) []*draft {
	var all copies
	siteOf := memoise(func(s *evidence.Stack) string {
		return functionOf(&goroutine{Goroutine: &evidence.Goroutine{Stack: s}}) + at(s.Site())
	})
	for _, k := range q.lockGraph().cycles {
		if shapeOf(k.ring) != shape {
			continue
		}
		// Begin at a goroutine that holds something, and at the same one in every copy.
		first := 0
		var sites []string
		for i, w := range k.ring {
			sites = append(sites, siteOf(w.g.Stack))
			if k.ring[first].forReaders && !w.forReaders || k.ring[first].forReaders == w.forReaders && sites[i] < sites[first] {
				first = i
			}
		}
		ring := slices.Concat(k.ring[first:], k.ring[:first])
		var culprits []*goroutine
		for _, w := range ring {
			culprits = append(culprits, w.g)
		}
		slices.Sort(sites)
		all.add(strings.Join(slices.Compact(sites), " "), q.ringConfidence(ring), culprits, k.victims, func(confidence model.Confidence) *draft {
			d := q.draft(kind, confidence, weightCycle, culprits...)
			d.tellRing(ring)
			if slices.ContainsFunc(ring, func(w *lockWait) bool { return w.queue.holder.grade < good }) {
				d.Unknown, d.Next = "who really holds each lock: a Mutex records no owner.", q.addSource()
			}
			tell(d, ring)
			return d
		})
	}
	return all.merged()
}

func (q *inquiry) addSource() string {
	if len(q.locks.unsourced) == 0 {
		return ""
	}
	return "give the source, which shows who holds what: hangreport report --source DIR INPUT"
}

// copies gathers the knots that are one bug, so that it is one finding however often it struck.
type copies struct {
	byKey map[string]*copySet
	sets  []*copySet
}

type copySet struct {
	write             func(model.Confidence) *draft
	confidence        model.Confidence
	count             int
	culprits, victims []*goroutine
}

var byStrength = []model.Confidence{model.Possible, model.Likely, model.Certain}

// add records a knot. The surest copy is the one that is written up.
func (c *copies) add(key string, confidence model.Confidence, culprits, victims []*goroutine, write func(model.Confidence) *draft) {
	set := c.byKey[key]
	if set == nil {
		if c.byKey == nil {
			c.byKey = map[string]*copySet{}
		}
		set = &copySet{}
		c.byKey[key], c.sets = set, append(c.sets, set)
	}
	if slices.Index(byStrength, confidence) > slices.Index(byStrength, set.confidence) {
		set.write, set.confidence = write, confidence
		set.culprits, culprits = slices.Clone(culprits), set.culprits
		set.victims, victims = slices.Clone(victims), set.victims
	}
	set.count, set.culprits, set.victims = set.count+1, append(set.culprits, culprits...), append(set.victims, victims...)
}

func (c *copies) merged() (found []*draft) {
	for _, set := range c.sets {
		d := set.write(set.confidence)
		if d.culprits, d.victims = set.culprits, set.victims; set.count > 1 && len(set.culprits) > 0 {
			count := words.Number(set.count)
			if len(set.victims) > 0 { // some may be copies whose holders the evidence does not tell apart
				count = "at least " + count
			}
			d.Summary += " There are " + count + " copies of it."
		}
		found = append(found, d)
	}
	return found
}
