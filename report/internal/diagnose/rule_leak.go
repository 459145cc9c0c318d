package diagnose

import (
	"fmt"
	"slices"
	"strings"

	"github.com/hangreport/hangreport/internal/words"
	"github.com/hangreport/hangreport/report/internal/evidence"
	"github.com/hangreport/hangreport/report/internal/model"
)

const (
	// leakSnapshots is how many it takes to be sure of growth: two could be a start-up.
	leakSnapshots = 3
	fewestLeaked  = 10
)

// goroutineLeak finds goroutines that will never end, in a program that goes on without them.
func goroutineLeak(q *inquiry) (found []*draft) {
	if q.deadlocked {
		return nil
	}
	var growth *growth
	for _, group := range q.groups(func(g *goroutine) bool {
		return g.Wait.OnChannel() || g.Wait == evidence.OnCond || g.Wait == evidence.OnWaitGroup || g.Leaked
	}) {
		g := group[0]
		if q.matters(group) || isMain(g) {
			continue
		}
		if growth == nil {
			growth = q.growth()
		}
		leaked := slices.DeleteFunc(slices.Clone(group), func(g *goroutine) bool { return !g.Leaked })
		series, growing := growth.of(g)
		orphaned := size(group) >= fewestLeaked && !slices.ContainsFunc(group, q.hasParent)
		var d *draft
		switch {
		case len(leaked) > 0:
			d = leakOf(q, model.Certain, leaked, words.Agree(size(leaked), "is", "are")+" leaked")
			d.step(model.SeenByRuntime, "no goroutine that can run has a way to end the wait")
		case growing:
			stays := q.age(g) >= lingering && (len(growth.counts) == leakSnapshots || q.age(g) == long)
			d = leakOf(q, likelyIf(stays && (g.Wait == evidence.OnSend || orphaned)), q.allAt(g), "have piled up")
			d.step(model.Seen, "their number grew in each snapshot: "+series)
		case orphaned && g.Wait == evidence.OnSend && q.timed && q.stuck(g) && !q.mayYetBeWoken(g):
			d = leakOf(q, model.Likely, group, "are left behind")
			d.step(model.FromAncestry, "and the goroutines that started them have ended")
		default:
			continue
		}
		found = append(found, d)
	}
	return found
}

// allAt returns g and then the others in its place, the newest too.
func (q *inquiry) allAt(g *goroutine) []*goroutine {
	all := []*goroutine{g}
	for _, other := range q.program {
		if other != g && other.Wait == g.Wait && other.Stack.Site() == g.Stack.Site() && !q.claimed.of(other) {
			all = append(all, other)
		}
	}
	return all
}

func (q *inquiry) hasParent(g *goroutine) bool {
	return g.Parent == evidence.NoGoroutine || q.process.Goroutine(g.Parent) != nil
}

func leakOf(q *inquiry, confidence model.Confidence, group []*goroutine, state string) *draft {
	g := group[0]
	d := q.draft(model.GoroutineLeak, confidence, weightWait)
	d.victims = group
	d.locate(g.Stack)
	d.markSite(g, "blocked here")
	d.Summary = fmt.Sprintf("%s %s in %s, %s.", who(group...), state, functionOf(g), q.doing(g))
	d.step(model.Seen, fmt.Sprintf("%s %s at %s", does(group, "is", "are"), q.doing(g), at(g.Stack.Site())))
	if g.Creator != nil {
		d.step(model.Seen, fmt.Sprintf("started by %s at %s", g.Creator.Short(), at(g.Creator)))
		d.Next = "read how " + g.Creator.Short() + " ends what it starts"
	}
	d.Fix = "give the wait a way out: select on a context that is always cancelled, or give the channel room for the result."
	d.Unknown = "which path leaves them behind."
	return d
}

// growth counts goroutines by place in each of the last snapshots.
type growth struct {
	counts []map[waitPlace]int
	// connections counts those in the poller, whose number follows the load.
	connections []int
}

func (q *inquiry) growth() *growth {
	gr := &growth{}
	if n := len(q.process.Snapshots); n > 1 {
		for _, s := range q.process.Snapshots[max(n-leakSnapshots, 0):] {
			counts, connections, waits := map[waitPlace]int{}, 0, map[*evidence.Stack]evidence.Wait{}
			for i := range s.Goroutines {
				record := &s.Goroutines[i]
				if record.State == "running" || record.State == "runnable" {
					continue
				}
				if _, known := waits[record.Stack]; !known {
					waits[record.Stack] = evidence.WaitOf(record.State, record.Stack)
				}
				counts[placeOf(&goroutine{Goroutine: record, Wait: waits[record.Stack]})] += int(record.Count)
				if waits[record.Stack] == evidence.OnPoller {
					connections += int(record.Count)
				}
			}
			gr.counts, gr.connections = append(gr.counts, counts), append(gr.connections, connections)
		}
	}
	return gr
}

// of reports whether the goroutines in g's place grew at each step, and by more than the connections did.
func (gr *growth) of(g *goroutine) (series string, growing bool) {
	var counts []string
	for i, snapshot := range gr.counts {
		n := snapshot[placeOf(g)]
		if i > 0 && n <= gr.counts[i-1][placeOf(g)] || n == 0 && len(gr.counts) < leakSnapshots {
			return "", false
		}
		counts = append(counts, words.Number(n))
	}
	if last := len(gr.counts) - 1; last > 0 {
		grew := gr.counts[last][placeOf(g)] - gr.counts[0][placeOf(g)]
		growing = grew >= fewestLeaked && grew > 4*(gr.connections[last]-gr.connections[0])
	}
	return strings.Join(counts, ", "), growing
}

// lastSuspects ranks what is left when one snapshot without ages gave nothing:
// workers that look idle, but that nothing in the process seems able to feed.
func lastSuspects(q *inquiry) (found []*draft) {
	if q.deadlocked && q.claimed.empty() && q.suspected.empty() {
		for _, group := range q.groups(func(g *goroutine) bool { return g.Wait.OnChannel() || g.Wait == evidence.OnCond }) {
			d := q.stall(model.ChannelStuck, true, weightGuess, group)
			d.citeRuntime(true, group[0])
			d.Fix, d.Unknown = "keep something running that feeds it, or let main return.", "which goroutine was meant to wake it."
			found = append(found, d)
		}
		return found[:min(len(found), 1)]
	}
	if q.timed || q.serving || !q.claimed.empty() || !q.suspected.empty() || slices.ContainsFunc(q.program, isMain) {
		return nil
	}
	for _, group := range q.groups(func(g *goroutine) bool {
		waitsInside := g.Wait.OnChannel() || g.Wait == evidence.OnCond || g.Wait == evidence.OnWaitGroup
		return waitsInside && !q.waitAt(g).Timed && !q.isEntrusted(g) && (!q.alive || !q.hasParent(g))
	}) {
		d := leakOf(q, model.Possible, group, "may be left behind")
		if d.weight, d.Next = weightGuess, secondDump; !q.hasParent(group[0]) {
			d.weight = weightShape
			d.step(model.FromAncestry, "and the goroutine that started it has ended")
		}
		if !q.alive {
			d.step(model.FromElimination, "and nothing else is running that could end the wait")
		}
		found = append(found, d)
	}
	return found
}
