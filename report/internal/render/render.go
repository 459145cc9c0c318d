// Package render writes a Report as text, Markdown, HTML or JSON. It analyses
// nothing, and keeps whatever came from the input as text.
package render

import (
	"encoding/json"
	"fmt"
	"io"
	"regexp"
	"slices"
	"strings"
	"unicode/utf8"

	"github.com/hangreport/hangreport/internal/words"
	"github.com/hangreport/hangreport/report/internal/diagram"
	"github.com/hangreport/hangreport/report/internal/model"
)

// JSON writes the whole model.
func JSON[T model.Report | model.Comparison](w io.Writer, r *T) error {
	data, err := json.MarshalIndent(r, "", "  ")
	if err != nil {
		return err
	}
	if slices.ContainsFunc(data, func(c byte) bool { return c == 0x7f || c == 0xc2 || c == 0xe2 }) { // with which they begin
		data = unescapedControls.ReplaceAllFunc(data, func(control []byte) []byte {
			r, _ := utf8.DecodeRune(control)
			return fmt.Appendf(nil, `\u%04x`, r)
		})
	}
	_, err = w.Write(append(data, '\n'))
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
	stack([]model.Frame) string
	// panel begins a part that the style sheet places by its class, and unpanel ends it.
	panel(class string) string
	unpanel() string
}

// A Page is a template with what it shows.
type Page struct {
	// Template names a file, such as "report.md.tmpl", or a block.
	Template string
	// Title is that of the HTML page, and Class that of its body.
	Title, Class string
	// Interactive adds to the HTML the script that filters and sorts, and links to its sections.
	Interactive bool
	// Data is any value with a JSON form. The template sees that form, and nothing more.
	Data any
	// Edit, if set, changes the Markdown before it is written or turned into HTML.
	Edit func(markdown string) string
}

// ReportPage returns the page of a report.
func ReportPage(r *model.Report) Page {
	return Page{Template: "report.md.tmpl", Title: strings.TrimSuffix(headline(r.Verdict)+": "+words.Printable(r.Title), ": "), Class: "report " + string(r.Verdict.Status), Interactive: true, Data: r}
}

// Markdown writes a page for GitHub, GitLab and the like.
func (t *Templates) Markdown(w io.Writer, p Page) error {
	page, err := t.execute(p, forge{})
	if err == nil {
		_, err = io.WriteString(w, page)
	}
	return err
}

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

func (forge) stack(frames []model.Frame) string {
	return fenced("text", strings.Join(stackLines(frames), ""))
}

func (forge) panel(string) string { return "" }

func (forge) unpanel() string { return "" }

func sourceText(line model.SourceLine) string {
	return words.Shorten(words.Printable(strings.ReplaceAll(line.Text, "\t", "    ")), 160)
}
