package diagnose

import (
	"cmp"
	"fmt"

	"github.com/hangreport/hangreport/report/internal/model"
)

// selfDeadlock finds a goroutine that waits for a lock, or a Once, that it has itself.
func selfDeadlock(q *inquiry) []*draft {
	return q.rings(oneGoroutine, model.SelfDeadlock, func(d *draft, ring []*lockWait) {
		w := ring[0]
		d.Summary = fmt.Sprintf("%s waits in %s for %s, which it %s.", who(w.g), functionOf(w.g), lockName(w.queue), hedged(d, "holds already", "seems to hold already"))
		switch h := w.queue.holder; {
		case w.g.Stack.Frames[h.hold.Frame].Function == "sync.(*Once).doSlow":
			d.Fix = "do not call Do on a Once from within its own function."
		case h.hold.Frame == w.want.Frame:
			d.Fix = "unlock on every path before locking again."
		default:
			d.Fix = "Go's locks are not reentrant: give the inner function a variant that expects the lock to be held, or unlock before the call."
		}
		d.Next = cmp.Or(d.Next, "restart the process: the goroutine cannot wake by itself")
	})
}
