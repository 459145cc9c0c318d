package input

import (
	"slices"
	"time"

	"github.com/hangreport/hangreport/report/internal/evidence"
)

// orderSnapshots leaves one snapshot for each instant, in order of time where all have one.
func (l *Loader) orderSnapshots() {
	all := l.set.Snapshots
	if !slices.ContainsFunc(all, func(s *evidence.Snapshot) bool { return s.Time.IsZero() || crossesNewYear(s.Time, all[0].Time) }) {
		slices.SortStableFunc(all, func(a, b *evidence.Snapshot) int { return a.Time.Compare(b.Time) })
	}
	// A dump stands for one profile in each form, protobuf and text, that shows the same.
	type pairing struct {
		dump   *evidence.Snapshot
		isText bool
	}
	paired := map[pairing]bool{}
	l.set.Snapshots = slices.DeleteFunc(slices.Clone(all), func(profile *evidence.Snapshot) bool {
		if !profile.Aggregated || profile.LeaksOnly {
			return false
		}
		for _, dump := range all {
			if pair := (pairing{dump, profile.At.Line > 0}); !dump.Aggregated && !paired[pair] && takenTogether(dump, profile) {
				paired[pair] = true
				return true
			}
		}
		return false
	})
}

// crossesNewYear reports whether times that have no year may lie on both sides of one's end.
func crossesNewYear(a, b time.Time) bool { return a.Year() == 0 && a.Sub(b).Abs() > 180*24*time.Hour }

// takenTogether allows for the goroutines that serve the two requests.
func takenTogether(dump, profile *evidence.Snapshot) bool {
	const slack = 2
	if max(dump.Count-profile.Count, profile.Count-dump.Count) > slack {
		return false
	}
	balance := map[string]int{}
	for sign, s := range map[int]*evidence.Snapshot{+1: dump, -1: profile} {
		for _, g := range s.Goroutines {
			if site := g.Stack.Site(); site != nil && site.Origin != evidence.Library {
				balance[site.Function] += sign * int(g.Count)
			}
		}
	}
	differing, common := 0, 0
	for _, n := range balance {
		if differing += max(n, -n); n == 0 {
			common++
		}
	}
	return differing <= slack && common > 0
}
