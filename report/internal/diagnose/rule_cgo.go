package diagnose

import (
	"cmp"
	"slices"

	"github.com/hangreport/hangreport/report/internal/evidence"
	"github.com/hangreport/hangreport/report/internal/model"
)

// cgoBlock finds C calls that do not return. Some are not meant to, such as an
// event loop, so one is sure only if something waits for it or nothing else moves.
func cgoBlock(q *inquiry) (found []*draft) {
	for _, group := range q.groups(func(g *goroutine) bool { return g.Wait == evidence.InCgo }) {
		g := group[0]
		blocksOthers := slices.ContainsFunc(q.behind(group), func(t tie) bool { return q.stuck(t.waiter) })
		computes := g.Kernel != nil && g.Kernel.Sample != nil && g.Kernel.Sample.State == "R"
		d := q.stall(model.CgoBlock, !computes && (q.matters(group) || blocksOthers || q.stalled()), weightRoot, group)
		d.Fix = "give the C call a time-out of its own, or run such calls in a small pool: Go cannot interrupt them, and each holds a thread."
		d.Unknown, d.Next = cmp.Or(d.Unknown, "where it is within the C code."), "print the C stacks while it hangs: gdb -p PID -batch -ex 'thread apply all bt'"
		found = append(found, d)
	}
	return found
}
