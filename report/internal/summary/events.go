package summary

import (
	"fmt"
	"slices"
	"time"

	"github.com/hangreport/hangreport/collect/bundle"
	"github.com/hangreport/hangreport/internal/words"
	"github.com/hangreport/hangreport/report/internal/evidence"
	"github.com/hangreport/hangreport/report/internal/model"
)

// isDated is false for a log's time without a year, and for one that JSON cannot hold.
func isDated(t time.Time) bool { return t.Year() > 1 && t.Year() < 10000 }

type events []model.Event

func (e *events) add(at time.Time, text string) {
	if isDated(at) {
		*e = append(*e, model.Event{Time: at.UTC(), Text: text})
	}
}

func (b *builder) events() []model.Event {
	var all events
	if m := b.Manifest; m != nil && m.Ending != nil && m.Ending.Reason != bundle.EndDetached && (b.Trace == nil || !b.Trace.EndsEarly) {
		all.add(m.Started, "The recording begins")
		all.add(m.Ending.Time, "The recording ends "+ending(m))
	} else if t := b.Trace; t != nil && t.HasWall {
		all.add(t.Wall(t.Start), "The trace begins")
		all.add(t.Wall(t.End), "The trace ends")
	}
	if s := b.Stall(); s != nil {
		m := s.Misses[0]
		name := fmt.Sprintf("The %s %q ", m.Kind, m.Name)
		all.add(m.Since, name+map[bundle.MissKind]string{bundle.Heartbeat: "beats for the last time", bundle.Operation: "begins"}[m.Kind])
		all.add(s.Noticed, "The watchdog sees that its deadline has passed")
		all.add(s.Ended, name+"goes on")
	}
	b.addWaits(&all)
	const ends = 4
	for i, s := range b.Snapshots {
		if i < ends || i >= len(b.Snapshots)-ends {
			text := fmt.Sprintf("Snapshot %d has %s", i+1, words.Count(s.Count, "goroutine"))
			if s.Cause != evidence.Requested {
				text += " (" + string(s.Cause) + ")"
			}
			all.add(s.Time, text)
		}
	}
	slices.SortStableFunc(all, func(a, b model.Event) int { return a.Time.Compare(b.Time) })
	return all
}

// addWaits dates the waits of the first finding's culprit and of its first victim.
func (b *builder) addWaits(all *events) {
	p := b.diagnosis.Process
	if len(b.diagnosis.Findings) == 0 || !b.diagnosis.Findings[0].Kind.Stalls() {
		return
	}
	ids := b.diagnosis.Findings[0].Goroutines
	for _, id := range ids[:min(len(ids), 2)] {
		g := p.Goroutine(id)
		if g == nil || g.Wait.Active() || g.Still == 0 || g.Stack.Site() == nil {
			continue
		}
		wait := fmt.Sprintf("%s, in %s", g.Wait, g.Stack.Site().Short())
		if life := g.Life; life != nil && b.Trace.HasWall && len(life.Recent) > 0 && life.Now.State != evidence.Running && life.Now.State != evidence.Runnable {
			all.add(b.Trace.Wall(life.Now.Start), fmt.Sprintf("Goroutine %d enters %s", id, wait))
		} else if last := p.Last(); last != nil && g.Life == nil && isDated(last.Time) {
			all.add(last.Time.Add(-g.Still), fmt.Sprintf("By now, or earlier, goroutine %d is in %s (inferred from its age)", id, wait))
		}
	}
}
