package handbook

import (
	"regexp"
	"strings"

	"github.com/hangreport/hangreport/internal/markdown"
)

// pageLink matches a link to a page in the same folder, or else what cannot begin one: an escape or a code span.
var pageLink = regexp.MustCompile("\\\\.|`[^`\n]*`|\\[((?:[^\\[\\]\\\\]|\\\\.)*)\\]\\(([\\w.-]+)\\.md(#[\\w-]*)?\\)")

// relink gives each link between pages the address that resolve returns. With none, its text stays.
func relink(page string, resolve func(name, anchor string) string) string {
	return inProse(page, pageLink, func(m []string) string {
		if m[2] == "" {
			return m[0]
		}
		if address := resolve(m[2], m[3]); address != "" {
			return "[" + m[1] + "](" + address + ")"
		}
		return m[1]
	})
}

// inProse replaces the matches of a pattern that lie outside blocks of code.
func inProse(page string, pattern *regexp.Regexp, replace func(submatches []string) string) string {
	var out strings.Builder
	done := 0
	flush := func(end int) {
		out.WriteString(pattern.ReplaceAllStringFunc(page[done:end], func(match string) string { return replace(pattern.FindStringSubmatch(match)) }))
	}
	for line := range markdown.Lines(page) {
		if line.Fenced {
			flush(line.Offset)
			out.WriteString(line.Text)
			done = line.Offset + len(line.Text)
		}
	}
	flush(len(page))
	return out.String()
}
