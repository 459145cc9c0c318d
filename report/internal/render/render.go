// Package render writes a Report as text, Markdown, HTML or JSON. It analyses
// nothing, and keeps whatever came from the input as text.
package render

import (
	"encoding/json"
	"fmt"
	"io"
	"regexp"
	"strings"
	"text/template"
	"unicode/utf8"

	"github.com/hangreport/hangreport/internal/words"
	"github.com/hangreport/hangreport/report/internal/diagram"
	"github.com/hangreport/hangreport/report/internal/model"
	"github.com/hangreport/hangreport/templates"
)

// JSON writes the whole model.
func JSON(w io.Writer, r *model.Report) error {
	data, err := json.MarshalIndent(r, "", "  ")
	if err != nil {
		return err
	}
	_, err = io.WriteString(w, unescapedControls.ReplaceAllStringFunc(string(data), func(control string) string {
		r, _ := utf8.DecodeRuneInString(control)
		return fmt.Sprintf(`\u%04x`, r)
	})+"\n")
	return err
}

// unescapedControls are those that JSON allows in a string, and a terminal obeys.
var unescapedControls = regexp.MustCompile(`[\x7f-\x9f\x{202a}-\x{202e}\x{2066}-\x{2069}]`)

// A dialect writes the parts of a page for which Markdown has no syntax of its own.
type dialect interface {
	diagram(model.Diagram) string
	excerpt(model.Excerpt) string
	fold(summary string) string
	unfold() string
}

// Markdown writes the report for GitHub, GitLab and the like.
func Markdown(w io.Writer, r *model.Report) error { return execute(w, r, forge{}) }

type forge struct{}

func (forge) diagram(d model.Diagram) string { return fenced("mermaid", diagram.Mermaid(d)) }

func (forge) excerpt(e model.Excerpt) string {
	var b strings.Builder
	for _, line := range e.Lines {
		text := fmt.Sprintf("%4d  %s", line.Number, sourceText(line))
		if line.Note != "" {
			text += "  // <- " + words.Printable(line.Note)
		}
		b.WriteString(strings.TrimRight(text, " ") + "\n")
	}
	return fenced("go", b.String())
}

func (forge) fold(summary string) string {
	return "<details><summary>" + escapeHTML(summary) + "</summary>"
}

func (forge) unfold() string { return "</details>" }

func sourceText(line model.SourceLine) string {
	return words.Shorten(words.Printable(strings.ReplaceAll(line.Text, "\t", "    ")), 160)
}

var blankLines = regexp.MustCompile(`\n{3,}`)

func execute(w io.Writer, r *model.Report, d dialect) error {
	t, err := template.New("report.md.tmpl").Funcs(functions).Funcs(template.FuncMap{
		"diagram": d.diagram, "excerpt": d.excerpt, "fold": d.fold, "unfold": d.unfold,
	}).ParseFS(templates.FS, "*.md.tmpl")
	if err != nil {
		return err
	}
	var page strings.Builder
	if err := t.Execute(&page, r); err != nil {
		return err
	}
	_, err = io.WriteString(w, strings.TrimSpace(blankLines.ReplaceAllString(page.String(), "\n\n"))+"\n")
	return err
}
