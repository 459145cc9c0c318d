package render

import (
	"fmt"
	"io"
	"strconv"
	"strings"
	"text/tabwriter"

	"github.com/hangreport/hangreport/internal/words"
	"github.com/hangreport/hangreport/report/internal/model"
)

// ComparisonPage returns the page of a comparison.
func ComparisonPage(c *model.Comparison) Page {
	class := map[bool]model.Status{true: model.Hung, false: model.Inconclusive}[c.Regression]
	return Page{Template: "comparison.md.tmpl", Title: comparisonHeadline(c), Class: "report " + string(class), Interactive: true, Data: c}
}

func comparisonHeadline(c *model.Comparison) string {
	if c.Regression {
		return "REGRESSION"
	}
	return "COMPARISON"
}

// figure gives a median with its interval.
func figure(unit model.Unit, s model.Sample) string {
	if s.Interval == nil || s.Interval[0] == s.Interval[1] {
		return unit.Format(s.Median)
	}
	return fmt.Sprintf("%s (%s to %s)", unit.Format(s.Median), unit.Format(s.Interval[0]), unit.Format(s.Interval[1]))
}

// difference gives a change only if it is significant, and "~" otherwise, as benchstat does.
func difference(base, s model.Sample) string {
	verdict := "~"
	switch {
	case s.P == nil:
		return fmt.Sprintf("no test (n=%d+%d)", base.N, s.N)
	case s.Significant && s.Change == nil:
		verdict = "from 0"
	case s.Significant:
		verdict = fmt.Sprintf("%+.0f%%", 100**s.Change)
	}
	return fmt.Sprintf("%s (p=%.2g, n=%d+%d)", verdict, *s.P, base.N, s.N)
}

// ComparisonText writes what differs, and the main figures.
func ComparisonText(w io.Writer, c *model.Comparison) error {
	const mostRows, fewestMetrics, cellWidth = 10, 5, 56
	var b strings.Builder
	b.WriteString(strings.Join(wrap(comparisonHeadline(c)+": "+c.Summary, screenWidth, 8), "\n") + "\n\n")
	table := tabwriter.NewWriter(&b, 0, 0, 2, ' ', 0)
	row := func(cells ...string) {
		for i := range cells {
			cells[i] = words.Shorten(words.Printable(cells[i]), cellWidth)
		}
		_, _ = fmt.Fprintln(table, strings.Join(cells, "\t"))
	}
	names, runs := []string{words.Shorten(c.Subject, cellWidth)}, []string{"runs"}
	for _, side := range c.Sides {
		names, runs = append(names, side.Name), append(runs, fmt.Sprintf("%d, %d hung", side.Runs, side.Hung))
	}
	row(names...)
	row(runs...)
	for _, d := range c.Environment {
		row(append([]string{d.Name}, d.Values...)...)
	}
	for _, d := range c.Behaviour[:min(len(c.Behaviour), mostRows)] {
		row(append([]string{string(d.Topic) + ": " + d.Name}, d.Values...)...)
	}
	shown := 0
	for _, significant := range []bool{true, false} {
		for _, m := range c.Metrics {
			if m.Significant != significant || m.Name == "hung" || shown >= mostRows || !significant && shown >= fewestMetrics {
				continue
			}
			cells := []string{m.Title + map[bool]string{true: " (emulated)"}[m.Emulated], m.Unit.Format(m.Sides[0].Median)}
			for _, s := range m.Sides[1:] {
				if cells = append(cells, m.Unit.Format(s.Median)); s.P != nil {
					cells[len(cells)-1] += " " + difference(m.Sides[0], s)
				}
			}
			row(cells...)
			shown++
		}
	}
	_ = table.Flush() // a Builder does not fail
	notes := []string{""}
	if left := len(c.Behaviour) - mostRows; left > 0 {
		notes = append(notes, "And "+words.Count(left, "more difference")+" in behaviour, in the full report.")
	}
	for _, warning := range c.Warnings[:min(len(c.Warnings), mostRows)] {
		notes = append(notes, labelled("Warning: ", warning)...)
	}
	if !strings.Contains(c.Summary, c.Method) {
		notes = append(notes, wrap(c.Method, screenWidth, 3)...)
	}
	_, err := io.WriteString(w, strings.TrimRight(b.String()+strings.Join(notes, "\n"), "\n")+"\n")
	return err
}

// Bench writes each run's values in the format of Go's benchmarks, under the key "side".
func Bench(w io.Writer, c *model.Comparison) error {
	var b strings.Builder
	if c.Subject != "" {
		fmt.Fprintf(&b, "pkg: %s\n", words.Printable(c.Subject))
	}
	for i, side := range c.Sides {
		fmt.Fprintf(&b, "side: %s\n", words.Printable(side.Name))
		for _, m := range c.Metrics {
			unit := map[model.Unit]string{model.InSeconds: "sec/op", model.InCount: "count/op"}[m.Unit]
			if m.Emulated {
				unit = "emulated-" + unit
			}
			for _, value := range m.Sides[i].Values {
				fmt.Fprintf(&b, "BenchmarkRun/%s 1 %s %s\n", words.Printable(m.Name), strconv.FormatFloat(value, 'g', -1, 64), unit)
			}
		}
	}
	_, err := io.WriteString(w, b.String())
	return err
}
