package handbook

import (
	"iter"
	"regexp"
	"strings"
)

// A markdownLine is one line of a page, with its end.
type markdownLine struct {
	text           string
	number, offset int
	// fenced marks a line of a block of code, or one of its fences.
	fenced bool
}

var fencePattern = regexp.MustCompile("^\ufeff?\\s*(?:(`{3,})([^`]*)|(~{3,})((?s).*))$")

func markdownLines(page string) iter.Seq[markdownLine] {
	return func(yield func(markdownLine) bool) {
		var line markdownLine
		open := ""
		for text := range strings.Lines(page) {
			line = markdownLine{text, line.number + 1, line.offset + len(line.text), open != ""}
			if m := fencePattern.FindStringSubmatch(text); m != nil {
				if fence := m[1] + m[3]; open == "" {
					open, line.fenced = fence, true
				} else if strings.HasPrefix(fence, open) && strings.TrimSpace(m[2]+m[4]) == "" {
					open = ""
				}
			}
			if !yield(line) {
				return
			}
		}
	}
}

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
	for line := range markdownLines(page) {
		if line.fenced {
			flush(line.offset)
			out.WriteString(line.text)
			done = line.offset + len(line.text)
		}
	}
	flush(len(page))
	return out.String()
}
