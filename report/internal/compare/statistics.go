package compare

import (
	"cmp"
	"fmt"
	"math"
	"slices"

	"golang.org/x/perf/benchmath"

	"github.com/hangreport/hangreport/internal/words"
	"github.com/hangreport/hangreport/report/internal/model"
)

const (
	// familyLevel is the chance that like runs show any significant change at all.
	familyLevel = 0.01
	// fewestTested is the least number of metrics that is worth testing in place of all.
	fewestTested = 12
	confidence   = 0.95
)

// A measure is a metric that every side has values of.
type measure struct {
	definition
	model.Metric
	samples []*benchmath.Sample
}

func measures(sides []Side) (all []*measure) {
	emulated := slices.ContainsFunc(sides, Side.emulated)
next:
	for _, d := range definitions(sides) {
		m := &measure{definition: d, Metric: model.Metric{Name: string(d.name), Title: d.title, Unit: d.unit, Emulated: emulated && d.unit == model.InSeconds}}
		for _, side := range sides {
			var values []float64
			for _, run := range side.Runs {
				if value, known := run.value(d.name); known {
					values = append(values, value)
				}
			}
			if len(values) == 0 {
				continue next
			}
			sample := benchmath.NewSample(values, &benchmath.DefaultThresholds)
			m.samples, m.Sides = append(m.samples, sample), append(m.Sides, summarise(sample))
		}
		for i := range m.Sides[1:] {
			if base := m.Sides[0].Median; base != 0 {
				m.Sides[i+1].Change = new(m.Sides[i+1].Median/base - 1)
			}
		}
		all = append(all, m)
	}
	return all
}

func summarise(sample *benchmath.Sample) model.Sample {
	summary := benchmath.AssumeNothing.Summary(sample, confidence)
	s := model.Sample{N: len(sample.Values), Values: sample.Values, Median: summary.Center}
	if !math.IsInf(summary.Lo, 0) && !math.IsInf(summary.Hi, 0) {
		s.Interval = &[2]float64{summary.Lo, summary.Hi}
	}
	return s
}

// varies reports whether any two runs differ. A metric that never does costs no test.
func (m *measure) varies() bool {
	return slices.ContainsFunc(m.Sides, func(s model.Sample) bool {
		return s.Values[0] != m.Sides[0].Values[0] || s.Values[s.N-1] != m.Sides[0].Values[0]
	})
}

// capacity returns how many tests two sides' runs can bear: the level over the least p-value that their ranks can give.
func capacity(a, b int) int {
	orders := 1.0
	for i := 1; i <= b; i++ {
		orders *= float64(a+i) / float64(i)
	}
	return int(min(familyLevel*orders/2, math.MaxInt32))
}

// test marks the significant changes, by Mann-Whitney tests with Holm's correction.
// It returns how it did so, and how many runs a side it would take to test every metric if there are too few.
func test(sides []Side, all []*measure) (method string, needed int) {
	family := slices.DeleteFunc(slices.Clone(all), func(m *measure) bool { return !m.varies() })
	others, room := len(sides)-1, math.MaxInt
	for _, side := range sides[1:] {
		room = min(room, capacity(len(sides[0].Runs), len(side.Runs))/others)
	}
	if room < max(len(family), fewestTested) {
		for needed = 1; capacity(needed, needed)/others < len(catalogue)+namedCalls+len(edges); {
			needed++
		}
	}
	if room < fewestTested {
		return fmt.Sprintf("There are too few runs to test timings and counts: that takes %d a side.", needed), needed
	}
	method = fmt.Sprintf("Each run is one sample. %s tested by Mann-Whitney, with Holm's correction to a family-wise level of %v; trivial changes are ignored.",
		words.Count(min(len(family), room), "metric")+words.Agree(min(len(family), room), " was", " were"), familyLevel)
	if len(family) > room {
		method += fmt.Sprintf(" To test the other %d takes %d runs a side.", len(family)-room, needed)
		family = family[:room]
	}

	type trial struct {
		*measure
		side *model.Sample
	}
	var trials []trial
	for _, m := range family {
		for i := 1; i < len(sides); i++ {
			m.Sides[i].P = new(min(benchmath.AssumeNothing.Compare(m.samples[0], m.samples[i]).P, 1))
			trials = append(trials, trial{m, &m.Sides[i]})
		}
	}
	slices.SortStableFunc(trials, func(a, b trial) int { return cmp.Compare(*a.side.P, *b.side.P) })
	for rank, t := range trials {
		if *t.side.P > familyLevel/float64(len(trials)-rank) {
			break
		}
		t.side.Significant = !t.covers(t.Sides[0].Median, t.side.Median)
		t.Significant = t.Significant || t.side.Significant
	}
	return method, needed
}

// worse reports whether a side has significantly more of a bad thing. Emulated time is no ground for that.
func (m *measure) worse(side int) bool {
	return m.Sides[side].Significant && !m.neutral && !m.Emulated && m.Sides[side].Median > m.Sides[0].Median
}
