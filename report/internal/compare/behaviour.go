package compare

import (
	"cmp"
	"fmt"
	"maps"
	"slices"
	"strings"

	"github.com/hangreport/hangreport/report/internal/model"
)

// A change is a difference in behaviour between the first side and another.
type change struct {
	model.Difference
	// says completes "Against A, B", for each side that differs from the first.
	says  map[int]string
	worse bool
}

// having counts the runs for which something holds.
func (s Side) having(holds func(*Run) bool) (n int) {
	for _, run := range s.Runs {
		if holds(run) {
			n++
		}
	}
	return n
}

func outOf(n, runs int) string { return fmt.Sprintf("%d of %d", n, runs) }

func (c *comparer) compareBehaviour() {
	for _, status := range []model.Status{model.Hung, model.Degraded, model.Inconclusive} {
		c.compareShare(trait{model.OfVerdict, string(status)}, func(run *Run) bool { return run.verdict == status })
	}
	traits := map[trait]bool{}
	for _, side := range c.sides {
		for _, run := range side.Runs {
			maps.Copy(traits, run.traits)
		}
	}
	order := []model.Topic{model.OfFinding, model.OfError, model.OfCall, model.OfKernelWait}
	for _, t := range slices.SortedFunc(maps.Keys(traits), func(a, b trait) int {
		return cmp.Or(slices.Index(order, a.topic)-slices.Index(order, b.topic), cmp.Compare(a.name, b.name))
	}) {
		c.compareShare(t, func(run *Run) bool { return run.traits[t] })
	}
	c.compareGroups()
	c.compareCounts(model.OfThreads, "at the peak", "threads", func(run *Run) (float64, bool) { return run.value(peakThreads) })
}

// comparable reports whether both sides had the means to show a topic. Two filters of strace show different calls.
func (c *comparer) comparable(side int, topic model.Topic) bool {
	a, b := c.sides[0], c.sides[side]
	lacks := func(run *Run) bool {
		return topic != model.OfVerdict && topic != model.OfThreads && !run.observed[topic]
	}
	return a.having(lacks)+b.having(lacks) == 0 && (topic != model.OfCall && topic != model.OfError || a.setting(tracer) == b.setting(tracer))
}

// compareShare lists what one side has and the other never does. A verdict or a
// finding counts if it is in any run. The rest come and go, and must be in all.
func (c *comparer) compareShare(t trait, holds func(*Run) bool) {
	ch := change{Difference: model.Difference{Topic: t.topic, Name: t.name}, says: map[int]string{}}
	before, baseRuns := c.sides[0].having(holds), len(c.sides[0].Runs)
	serious := t.topic == model.OfVerdict || t.topic == model.OfFinding
	for i, side := range c.sides {
		n, runs := side.having(holds), len(side.Runs)
		if ch.Values = append(ch.Values, outOf(n, runs)); i > 0 && !c.comparable(i, t.topic) {
			ch.Values[i] = "not comparable"
			continue
		}
		appears, vanishes := before == 0 && n > 0 && (serious || n == runs), n == 0 && before > 0 && (serious || before == baseRuns)
		switch {
		case t.topic == model.OfVerdict && (appears || vanishes || t.name == string(model.Hung) && n*baseRuns != before*runs):
			ch.says[i] = fmt.Sprintf("is %s in %s runs, against %s", t.name, outOf(n, runs), outOf(before, baseRuns))
		case appears:
			ch.says[i] = "now " + t.phrase()
		case vanishes:
			ch.says[i] = "no longer " + t.phrase()
		}
		// One bad run in eight may be one that the first side was spared by luck.
		ch.worse = ch.worse || appears && serious && 2*n >= runs && t.name != string(model.Inconclusive) && !c.improves(i, t)
	}
	c.add(ch)
}

func (t trait) phrase() string {
	switch t.topic {
	case model.OfError:
		return "sees " + strings.Replace(t.name, " fails ", " fail ", 1)
	case model.OfCall:
		return "calls " + t.name
	case model.OfKernelWait:
		return "sees " + strings.Replace(t.name, " sleeps ", " sleep ", 1)
	default:
		return "has " + t.name
	}
}

// improves reports whether a side is degraded only where the first one hung.
func (c *comparer) improves(side int, t trait) bool {
	isHung := func(run *Run) bool { return run.verdict == model.Hung }
	return t.name != string(model.Hung) && c.sides[0].having(isHung) == len(c.sides[0].Runs) && c.sides[side].having(isHung) == 0
}

func (c *comparer) add(ch change) {
	if len(ch.says) > 0 {
		c.changes = append(c.changes, ch)
	}
}

func (c *comparer) compareGroups() {
	const most = 10
	peak := map[string]float64{}
	for _, side := range c.sides {
		for _, run := range side.Runs {
			for name, n := range run.groups {
				peak[name] = max(peak[name], n)
			}
		}
	}
	limit := len(c.changes) + most
	for _, name := range slices.SortedFunc(maps.Keys(peak), func(a, b string) int { return cmp.Or(cmp.Compare(peak[b], peak[a]), cmp.Compare(a, b)) }) {
		if len(c.changes) < limit {
			c.compareCounts(model.OfGroup, name, "goroutines in "+name, func(run *Run) (float64, bool) { return run.groups[name], run.observed[model.OfGroup] })
		}
	}
}

// compareCounts lists a count of which every run of one side has clearly more than any of the other.
func (c *comparer) compareCounts(topic model.Topic, name, things string, value func(*Run) (float64, bool)) {
	clearly := triviality{model.InCount, 0.5, 5}
	ch := change{Difference: model.Difference{Topic: topic, Name: name}, says: map[int]string{}}
	var base []float64
	for i, side := range c.sides {
		var values []float64
		for _, run := range side.Runs {
			if n, known := value(run); known {
				values = append(values, n)
			}
		}
		if len(values) == 0 {
			return
		}
		low, high := slices.Min(values), slices.Max(values)
		ch.Values = append(ch.Values, strings.Join(slices.Compact([]string{model.InCount.Format(low), model.InCount.Format(high)}), " to "))
		if i == 0 {
			base = []float64{low, high}
		} else if low > base[1] && !clearly.covers(base[1], low) || high < base[0] && !clearly.covers(base[0], high) {
			ch.says[i] = fmt.Sprintf("has %s %s, against %s", ch.Values[i], things, ch.Values[0])
		}
	}
	c.add(ch)
}
