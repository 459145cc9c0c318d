// Package diagram draws a model.Diagram twice: as mermaid text, and as SVG that
// needs no script. The shapes are regular, so neither needs a layout engine.
package diagram

import (
	"fmt"
	"strings"
	"time"

	"github.com/hangreport/hangreport/internal/words"
	"github.com/hangreport/hangreport/report/internal/model"
)

// Mermaid returns a diagram's source. Its ids are generated, and its labels cannot be read as syntax.
func Mermaid(d model.Diagram) string {
	var b strings.Builder
	switch {
	case d.States != nil:
		mermaidStates(&b, d.States)
	case d.Sequence != nil:
		mermaidSequence(&b, d.Sequence)
	case d.Timeline != nil:
		mermaidTimeline(&b, d.Timeline)
	case d.Graph != nil:
		mermaidGraph(&b, d.Graph)
	case d.Strips != nil:
		mermaidStrips(&b, d.Strips)
	}
	return b.String()
}

const maxLabel = 72

// label writes all but letters, digits and a few harmless marks as entity codes.
// Mermaid finds some keywords anywhere in a line, so those lose a letter too.
func label(text string) string {
	var b strings.Builder
	for i, r := range words.Shorten(words.Printable(text), maxLabel) {
		isLetter := 'a' <= r && r <= 'z' || 'A' <= r && r <= 'Z' || '0' <= r && r <= '9'
		if isLetter || strings.ContainsRune("./,", r) || r == ' ' && i > 0 {
			b.WriteRune(r)
		} else {
			fmt.Fprintf(&b, "#%d;", r)
		}
	}
	return keywords.Replace(b.String())
}

var keywords = strings.NewReplacer("direction", "#100;irection", "style", "#115;tyle", "classDef", "#99;lassDef")

func mermaidStates(b *strings.Builder, d *model.States) {
	b.WriteString("stateDiagram-v2\n    direction LR\n")
	ids := map[model.StateName]string{}
	for i, state := range d.States {
		ids[state.Name] = fmt.Sprintf("s%d", i)
		text := label(string(state.Name))
		if state.Open > 0 {
			text += "<br>" + label(openText(state))
		}
		fmt.Fprintf(b, "    state \"%s\" as s%d\n", text, i)
	}
	for _, edge := range d.Edges {
		fmt.Fprintf(b, "    %s --> %s: %s\n", ids[edge.From], ids[edge.To], label(strings.Join(edgeText(edge), ", ")))
	}
}

func openText(state model.State) string {
	return "at the end, " + words.Duration(state.Open.Duration()) + " or more"
}

func edgeText(edge model.Transition) []string {
	text := []string{words.Number(edge.Count) + "x"}
	if edge.Before != nil {
		text = []string{words.Number(*edge.Before) + " → " + words.Number(edge.Count)}
	}
	if edge.Changed {
		text = append(text, "CHANGED")
	}
	if edge.Seconds > 0 {
		text = append(text, words.Duration(edge.Seconds.Duration()))
	}
	return text
}

func mermaidSequence(b *strings.Builder, d *model.Sequence) {
	b.WriteString("sequenceDiagram\n")
	for i, actor := range d.Actors {
		fmt.Fprintf(b, "    participant a%d as %s\n", i, label(actor))
	}
	for _, m := range d.Messages {
		if m.From == m.To {
			fmt.Fprintf(b, "    Note over a%d: %s\n", m.From, label(m.Text))
		} else {
			fmt.Fprintf(b, "    a%d->>a%d: %s\n", m.From, m.To, label(m.Text))
		}
	}
}

// mermaidTimeline leaves out bars under a millisecond, the least that a gantt chart can show.
func mermaidTimeline(b *strings.Builder, d *model.Timeline) {
	axis := "%S.%L s"
	if d.End.Duration() >= time.Minute {
		axis = "%M:%S"
	}
	fmt.Fprintf(b, "---\ndisplayMode: compact\nconfig:\n  gantt:\n    leftPadding: 130\n---\ngantt\n    dateFormat HH:mm:ss.SSS\n    axisFormat %s\n    todayMarker off\n", axis)
	clock := func(at model.Seconds) string {
		return time.Time{}.Add(min(at.Duration(), 24*time.Hour-time.Millisecond)).Format("15:04:05.000")
	}
	for _, lane := range d.Lanes {
		fmt.Fprintf(b, "    section %s\n", label(lane.Name))
		for _, bar := range lane.Bars {
			if (bar.End-bar.Start).Duration() < time.Millisecond && !bar.Open {
				continue
			}
			tag, text := "", "#160;"
			if bar.Open {
				tag = "crit, "
			} else if bar.State == "running" {
				tag = "active, "
			}
			if share := (bar.End - bar.Start) / (d.End - d.Start); share > 0.25 {
				text += label(bar.Text) // the space keeps a keyword from beginning the line
			}
			fmt.Fprintf(b, "    %s :%s%s, %s\n", text, tag, clock(bar.Start), clock(bar.End))
		}
	}
}

func mermaidGraph(b *strings.Builder, d *model.Graph) {
	b.WriteString("flowchart TD\n")
	edge := func(from, to int, link model.Link) {
		arrow := "-->"
		if link.Basis.Inferred() {
			arrow = "-.->"
		}
		fmt.Fprintf(b, "    n%d %s|\"%s<br>%s\"| n%d\n", from, arrow, label(link.Text), label(string(link.Basis)), to)
	}
	for i, node := range d.Nodes {
		text := label(node.Name)
		if node.Detail != "" {
			text += "<br>" + label(node.Detail)
		}
		shape := "    n%d[\"%s\"]\n"
		if node.Resource {
			shape = "    n%d([\"%s\"])\n"
		}
		fmt.Fprintf(b, shape, i, text)
		if node.Culprit {
			fmt.Fprintf(b, "    style n%d stroke-width:3px\n", i)
		}
		if i > 0 {
			edge(i-1, i, node.Via)
		}
	}
	if d.Back != nil {
		edge(len(d.Nodes)-1, d.BackTo, *d.Back)
	}
}
