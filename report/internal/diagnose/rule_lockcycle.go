package diagnose

import (
	"cmp"
	"fmt"
	"slices"

	"github.com/hangreport/hangreport/internal/words"
	"github.com/hangreport/hangreport/report/internal/model"
)

// lockCycle finds goroutines that each hold a lock which the next one wants.
func lockCycle(q *inquiry) []*draft {
	return q.rings(severalLocks, model.LockCycle, func(d *draft, ring []*lockWait) {
		var functions []string
		for _, w := range ring {
			if name := functionOf(w.g); !slices.Contains(functions, name) {
				functions = append(functions, name)
			}
		}
		subject := words.List(functions, 3)
		if len(functions) < len(ring) {
			subject = fmt.Sprintf("%d goroutines in %s", len(ring), subject)
		}
		d.Summary = fmt.Sprintf("%s each %s a lock that %s wants.", subject, hedged(d, "hold", "seem to hold"), words.Agree(len(ring)-1, "the other", "the next"))
		d.Fix = "take these locks in one order everywhere, or let go of one before taking the next."
		d.Next = cmp.Or(d.Next, "restart the process: the cycle cannot clear by itself")
	})
}

// hedged picks the wording for a finding's confidence.
func hedged(d *draft, sure, unsure string) string {
	if d.Confidence == model.Possible || d.Unknown != "" {
		return unsure
	}
	return sure
}
