package diagnose

import (
	"github.com/hangreport/hangreport/report/internal/evidence"
	"github.com/hangreport/hangreport/report/internal/model"
)

// condStuck finds a Cond.Wait that something waits for. Pools idle in Cond.Wait too.
func condStuck(q *inquiry) (found []*draft) {
	for _, group := range q.groups(func(g *goroutine) bool { return g.Wait == evidence.OnCond }) {
		g := group[0]
		matters := q.matters(group)
		if !matters && (q.timed && !q.stalled() || q.waitsForWork(g) && len(q.behind(group)) == 0) {
			continue
		}
		// A server's main may park in a Cond, and only source tells a request that is stuck in one from a stream.
		mayBeIdle := q.waitsForWork(g) || isMain(g) && (q.serving || q.signalled) || q.serving && !runsTest(g) && !q.waitAt(g).Known
		d := q.deadEnd(model.CondStuck, matters && !mayBeIdle, weightShape, group)
		d.Fix = "check the condition in a loop under the lock, and Signal or Broadcast after every change to it."
		d.Unknown = "which change was meant to signal it."
		found = append(found, d)
	}
	return found
}
