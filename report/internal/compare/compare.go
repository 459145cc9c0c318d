// Package compare sets the runs of some sides against those of the first. The run
// is the sample, never the single event.
package compare

import (
	"fmt"
	"math"
	"slices"
	"strings"

	"github.com/hangreport/hangreport/internal/words"
	"github.com/hangreport/hangreport/report/internal/evidence"
	"github.com/hangreport/hangreport/report/internal/model"
)

// A Side is one setting with its runs, of which there is at least one.
type Side struct {
	Name string
	Runs []*Run
}

type comparer struct {
	*model.Comparison
	sides    []Side
	changes  []change
	measures []*measure
}

// maxDifferences bounds the list for two programs that have little in common.
const maxDifferences = 1000

// Compare needs at least two sides.
func Compare(sides []Side) *model.Comparison {
	c := &comparer{sides: sides, measures: measures(sides), Comparison: &model.Comparison{
		Schema: model.Schema, Subject: sides[0].Runs[0].subject, Warnings: []string{},
		Environment: []model.Difference{}, Behaviour: []model.Difference{}, Metrics: []model.Metric{}, Diagrams: []model.Diagram{},
	}}
	for _, side := range sides {
		c.Sides = append(c.Sides, model.Side{
			Name: side.Name, Kernel: side.setting(kernel), Go: side.setting(goVersion), Runs: len(side.Runs), Emulated: side.emulated(),
			Hung: side.having(func(run *Run) bool { return run.verdict == model.Hung }),
		})
	}
	c.compareEnvironments()
	c.compareBehaviour()
	if len(c.changes) > maxDifferences {
		c.warn("%s in behaviour are left out", words.Count(len(c.changes)-maxDifferences, "more difference"))
		c.changes = c.changes[:maxDifferences]
	}
	for _, ch := range c.changes {
		c.Behaviour, c.Regression = append(c.Behaviour, ch.Difference), c.Regression || ch.worse
	}
	c.Method, c.RunsNeeded = test(sides, c.measures)
	for _, m := range c.measures {
		c.Metrics = append(c.Metrics, m.Metric)
		for side := range sides {
			c.Regression = c.Regression || m.worse(side)
		}
	}
	c.Summary = c.summary()
	c.drawStates()
	c.drawStrips()
	return c.Comparison
}

func (c *comparer) warn(format string, args ...any) {
	c.Warnings = append(c.Warnings, fmt.Sprintf(format, args...))
}

func (c *comparer) tested() bool {
	return c.RunsNeeded == 0 || slices.ContainsFunc(c.measures, func(m *measure) bool { return m.Sides[1].P != nil })
}

// summary has a sentence for each side that differs, with its weightiest changes.
func (c *comparer) summary() string {
	const mostSaid = 2
	var sentences []string
	for i := 1; i < len(c.sides); i++ {
		var serious, measured, lesser []string
		for _, ch := range c.changes {
			switch says := ch.says[i]; {
			case says == "":
			case ch.Topic == model.OfVerdict, ch.Topic == model.OfFinding, ch.Topic == model.OfError:
				serious = append(serious, says)
			default:
				lesser = append(lesser, says)
			}
		}
		for _, m := range c.measures {
			if m.Sides[i].Significant && m.name != hung {
				measured = append(measured, m.says(i))
			}
		}
		if all := slices.Concat(serious, measured, lesser); len(all) > 0 {
			sentence := fmt.Sprintf("Compared with %s, %s %s", c.sides[0].Name, c.sides[i].Name, strings.Join(all[:min(len(all), mostSaid)], ", and "))
			if len(all) > mostSaid {
				sentence += "; " + words.Count(len(all)-mostSaid, "more thing") + words.Agree(len(all)-mostSaid, " differs", " differ")
			}
			sentences = append(sentences, sentence+".")
		}
	}
	switch {
	case len(sentences) == 0 && c.tested():
		return "No significant change: the sides behave alike, and no timing or count differs by more than chance or a trifle."
	case len(sentences) == 0:
		return "The sides behave alike. " + c.Method
	case !c.tested():
		sentences = append(sentences, c.Method)
	}
	return strings.Join(sentences, " ")
}

func (m *measure) says(side int) string {
	title := strings.TrimPrefix(m.title, "The ")
	if len(title) > 1 && title[1] >= 'a' {
		title = strings.ToLower(title[:1]) + title[1:]
	}
	if m.Emulated {
		title += ", emulated"
	}
	before, after := m.Sides[0].Median, m.Sides[side].Median
	return fmt.Sprintf("%s from %s to %s in %s", map[bool]string{true: "rises", false: "falls"}[after > before], m.unit.Format(before), m.unit.Format(after), title)
}

func (c *comparer) drawStates() {
	const mostDrawn = 3
	for i := 1; i < min(len(c.sides), mostDrawn+1); i++ {
		d, seen := &model.States{}, [evidence.NumStates]bool{}
		for _, e := range edges {
			at := slices.IndexFunc(c.measures, func(m *measure) bool { return m.name == e.metric() })
			if at < 0 {
				return // a side has no trace
			}
			before, after := c.measures[at].Sides[0], c.measures[at].Sides[i]
			if before.Median+after.Median > 0 {
				seen[e.from], seen[e.to] = true, true
				d.Edges = append(d.Edges, model.Transition{
					From: model.StateName(e.from.String()), To: model.StateName(e.to.String()),
					Before: new(int64(math.Round(before.Median))), Count: int64(math.Round(after.Median)), Changed: after.Significant,
				})
			}
		}
		for state := range evidence.NumStates {
			if seen[state] {
				d.States = append(d.States, model.State{Name: model.StateName(state.String())})
			}
		}
		if len(d.Edges) > 0 {
			c.Diagrams = append(c.Diagrams, model.Diagram{
				Title: fmt.Sprintf("States of the program's goroutines, A → %s", model.Letter(i)), States: d,
				Note: "An edge has how often it was taken, at the median of each side's runs. CHANGED marks a significant difference.",
			})
		}
	}
}

// drawStrips draws the significant metrics, and fills up with the first of those that vary.
func (c *comparer) drawStrips() {
	const fewest, most = 3, 6
	drawn := slices.DeleteFunc(slices.Clone(c.measures), func(m *measure) bool { return !m.Significant })
	for _, m := range c.measures {
		if len(drawn) < fewest && !m.Significant && m.varies() {
			drawn = append(drawn, m)
		}
	}
	for _, m := range drawn[:min(len(drawn), most)] {
		d := model.Diagram{Title: m.title, Note: "Each run, side by side.", Strips: &model.Strips{Unit: m.unit}}
		if m.Significant {
			d.Note += " The change is significant."
		}
		if m.Emulated {
			d.Note += " The times are emulated."
		}
		for i, s := range m.Sides {
			d.Strips.Rows = append(d.Strips.Rows, model.Strip{Name: model.Letter(i) + ": " + c.sides[i].Name, Values: s.Values, Median: s.Median})
		}
		c.Diagrams = append(c.Diagrams, d)
	}
}
