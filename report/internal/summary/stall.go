package summary

import (
	"cmp"
	"fmt"
	"slices"
	"strings"
	"time"

	"github.com/hangreport/hangreport/internal/words"
	"github.com/hangreport/hangreport/report/internal/evidence"
	"github.com/hangreport/hangreport/report/internal/model"
)

func (b *builder) stall() *model.Stall {
	s := b.Stall()
	if s == nil {
		return nil
	}
	m := s.Misses[0]
	row := &model.Stall{
		Kind: m.Kind, Name: m.Name, Deadline: model.In(m.Deadline), Since: m.Since.UTC(), Ended: s.Ended.UTC(), Overdue: s.Overdue, Goroutine: evidence.GoID(m.Goroutine),
	}
	g := b.Overdue(b.diagnosis.Process)
	if g == nil {
		return row
	}
	if row.Goroutine, row.Location = g.ID, model.FrameOf(g.Stack.Site()); g.Life != nil {
		who := fmt.Sprint("Goroutine ", g.ID)
		if m.Goroutine == 0 {
			who += " (inferred: the longest waiter within an operation)"
		}
		row.Before = who + " " + history(g.Life)
	}
	return row
}

// history tells a goroutine's present state, and where its time went before that.
func history(life *evidence.Life) string {
	type share struct {
		what string
		time time.Duration
	}
	now := life.Now.End.Sub(life.Now.Start)
	shares := []share{{"running", life.Time(evidence.Running)}, {"runnable", life.Time(evidence.Runnable)}, {"in system calls", life.Time(evidence.Syscall)}}
	present := life.Now.State.String()
	if life.Now.Wait != "" {
		present = "in " + string(life.Now.Wait)
	}
	if i := slices.Index([]evidence.State{evidence.Running, evidence.Runnable, evidence.Syscall}, life.Now.State); i >= 0 {
		shares[i].time -= now
	}
	for _, blocked := range life.Blocked {
		if life.Now.State == evidence.Waiting && blocked.Wait == life.Now.Wait {
			blocked.Time -= now
		}
		shares = append(shares, share{"in " + string(blocked.Wait), blocked.Time})
	}
	slices.SortStableFunc(shares, func(a, b share) int { return cmp.Compare(b.time, a.time) })
	var total time.Duration
	var parts []string
	for _, s := range shares {
		if total += s.time; s.time > 0 && len(parts) < 3 {
			parts = append(parts, words.Duration(s.time)+" "+s.what)
		}
	}
	text := fmt.Sprintf("had been %s for %s", present, words.Duration(now))
	if len(parts) == 0 {
		return text + ", which is all that the trace has of it."
	}
	return fmt.Sprintf("%s. Of the %s before that, it spent %s.", text, words.Duration(total), strings.Join(parts, ", "))
}
