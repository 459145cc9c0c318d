package diagnose

import (
	"cmp"
	"fmt"

	"github.com/hangreport/hangreport/report/internal/evidence"
	"github.com/hangreport/hangreport/report/internal/model"
)

// rwmutexReentry finds a reader that wants its own RWMutex again: to write, or to read behind a writer that waits for it.
func rwmutexReentry(q *inquiry) []*draft {
	return q.rings(readersAndWriter, model.RWMutexReentry, func(d *draft, ring []*lockWait) {
		w := ring[0]
		has := fmt.Sprintf("%s %s %s for reading", who(w.g), hedged(d, "holds", "seems to hold"), lockName(w.queue))
		if w.g.Wait == evidence.OnReadLock {
			d.Summary = fmt.Sprintf("%s and asks for it again in %s, behind a writer that waits for the first to end.", has, functionOf(w.g))
			d.Fix = "never take a read lock twice: give the inner function a variant that expects it to be held."
		} else {
			d.Summary = fmt.Sprintf("%s and asks to write in %s, so it waits for itself.", has, functionOf(w.g))
			d.Fix = "call RUnlock before Lock, and check the state again, or take the write lock from the start."
		}
		d.Next = cmp.Or(d.Next, "restart the process: the cycle cannot clear by itself")
	})
}
