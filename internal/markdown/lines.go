// Package markdown tells a page's prose from its blocks of code.
package markdown

import (
	"iter"
	"regexp"
	"strings"
)

// A Line is one line of a page, with its end.
type Line struct {
	Text           string
	Number, Offset int
	// Fenced marks a line of a block of code, or one of its fences.
	Fenced bool
}

var fencePattern = regexp.MustCompile("^\ufeff?\\s*(?:(`{3,})([^`]*)|(~{3,})((?s).*))$")

// Lines yields the lines of a page.
func Lines(page string) iter.Seq[Line] {
	return func(yield func(Line) bool) {
		var line Line
		open := ""
		for text := range strings.Lines(page) {
			line = Line{text, line.Number + 1, line.Offset + len(line.Text), open != ""}
			if m := fencePattern.FindStringSubmatch(text); m != nil {
				if fence := m[1] + m[3]; open == "" {
					open, line.Fenced = fence, true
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
