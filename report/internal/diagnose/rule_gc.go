package diagnose

import (
	"fmt"
	"time"

	"github.com/hangreport/hangreport/internal/words"
	"github.com/hangreport/hangreport/report/internal/model"
)

const (
	longPause = 250 * time.Millisecond
	// gcShare is of the whole time for pauses, and of all Ps' time for assists.
	gcShare = 0.25
)

// gcPause finds a collector that takes the program's time, by stopping it or by making it help.
func gcPause(q *inquiry) []*draft {
	t := q.Trace
	if t == nil || t.Duration() < shortestStall {
		return nil
	}
	paused := float64(t.GCPauses.Total) / float64(t.Duration())
	assisted := float64(t.Assisting) / float64(t.Duration()) / float64(max(t.MaxProcs, 1))
	d := q.draft(model.GCPause, model.Likely, weightLock) // above the late timers that it causes
	switch {
	case t.GCPauses.Max >= longPause:
		d.Summary = "the garbage collector stopped the world for " + words.Duration(t.GCPauses.Max) + " at once."
		d.Fix = "look for a goroutine that is slow to stop (a huge copy, a loop without preemption), or a throttled CPU."
	case paused >= gcShare:
		d.Summary = "the garbage collector had the world stopped for " + words.Percent(paused) + " of the time."
		d.Fix = "collect less often: allocate less, raise GOGC or GOMEMLIMIT, and remove calls of runtime.GC."
	case assisted >= gcShare && t.Assisting > 2*t.GCPauses.Total:
		d.Summary = "goroutines spent " + words.Duration(t.Assisting) + " helping the garbage collector, in " + words.Duration(t.Duration()) + "."
		d.Fix = "allocate less, or raise GOGC or GOMEMLIMIT."
	default:
		return nil
	}
	d.step(model.SeenInTrace, fmt.Sprintf("%s, %s in all and %s at most", words.Count(t.GCPauses.Count, "pause"), words.Duration(t.GCPauses.Total), words.Duration(t.GCPauses.Max)))
	d.step(model.SeenInTrace, "goroutines were held in mark assist for "+words.Duration(t.Assisting))
	d.Unknown, d.Next = "what allocates.", "take a heap profile, and run with GODEBUG=gctrace=1"
	return []*draft{d}
}
