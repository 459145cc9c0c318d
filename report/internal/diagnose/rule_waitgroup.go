package diagnose

import (
	"slices"

	"github.com/hangreport/hangreport/report/internal/evidence"
	"github.com/hangreport/hangreport/report/internal/model"
)

// waitGroupStuck finds a Wait that has no worker left to end it. One whose
// workers are stuck is their victim, and the earlier rules have claimed it.
func waitGroupStuck(q *inquiry) (found []*draft) {
	for _, group := range q.groups(func(g *goroutine) bool {
		return g.Wait == evidence.OnWaitGroup && !q.mayYetBeWoken(g) && (!q.suspected.of(g) || q.deadlocked)
	}) {
		g := group[0]
		if q.serving && !q.timed && !q.isEntrusted(g) && g.ID == evidence.NoGoroutine {
			continue // a profile does not show whose workers are whose
		}
		workers := q.tied().awaited.of(g)
		if len(workers) > 0 && q.timed && !q.deadlocked && !q.stalled() {
			continue
		}
		// The group may count goroutines that others started, such as a server's.
		strangers := slices.ContainsFunc(q.program, func(other *goroutine) bool {
			if other == g || other.Wait == evidence.OnWaitGroup {
				return false
			}
			calls, known := q.source.CallsDone(other.Stack)
			return calls || !known
		})
		if strangers && q.timed && !q.deadlocked && !q.stalled() && (q.serving || !q.matters(group)) && !handlesRequest(g) && !runsTest(g) {
			continue
		}
		childless := !slices.ContainsFunc(q.tied().children[g.ID], func(child *goroutine) bool {
			_, known := q.source.CallsDone(child.Stack)
			return !known && !isLibraryHelper(child)
		})
		sure := len(workers) == 0 && (!strangers || q.stalled() && !q.hasSleeper() && !q.signalled || !isMain(g) && childless) && (q.matters(group) || !q.serving)
		d := q.deadEnd(model.WaitGroupStuck, sure, weightShape, group)
		if len(workers) == 0 && childless && g.ID != evidence.NoGoroutine && !q.process.Cut() {
			d.step(model.FromAncestry, "and no goroutine that it started is left to call Done")
		}
		if len(workers) == 0 && !strangers && !q.process.Cut() {
			d.Summary += " No goroutine is left that calls Done."
		}
		d.Fix = "call Done on every path (defer it, or use WaitGroup.Go), and Add only for goroutines that start."
		d.Unknown = "which worker left without calling Done."
		found = append(found, d)
	}
	return found
}
