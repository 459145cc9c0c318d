package render

import (
	"fmt"
	"slices"
	"strings"

	"github.com/hangreport/hangreport/internal/markdown"
)

// sectionsByWorth has the beginnings of the report's headings, the most important first. Any other comes after them.
var sectionsByWorth = []string{
	"Finding 1:", "Notes", "Warnings", "Finding ", "Timeline", "Blocked goroutines", "Environment", "What was read", "Diagrams", "Timing", "Goroutines by stack",
}

type section struct {
	title, text string
	worth       int
}

// Fit drops whole sections from a page of Markdown until it has at most limit bytes, and says which.
func Fit(page string, limit int) (string, error) {
	kept := sectionsOf(page)
	var dropped []string
	for len(page) > limit {
		if len(kept) == 1 {
			return "", fmt.Errorf("the verdict alone takes %d bytes of Markdown, which is over the limit of %d", len(page), limit)
		}
		least := 1
		for i := 2; i < len(kept); i++ {
			if kept[i].worth <= kept[least].worth {
				least = i
			}
		}
		title, _, _ := strings.Cut(kept[least].title, ":")
		kept, dropped, page = slices.Delete(kept, least, least+1), append(dropped, title), ""
		for _, s := range kept {
			page += s.text
		}
		page = strings.TrimSpace(page) + "\n\n*Left out for size: " + strings.Join(dropped, ", ") + ".*\n"
	}
	return page, nil
}

// sectionsOf cuts at each second-level heading outside a block of code.
func sectionsOf(page string) []section {
	sections, start := []section{{}}, 0
	for line := range markdown.Lines(page) {
		if title, isHeading := strings.CutPrefix(strings.TrimSuffix(line.Text, "\n"), "## "); isHeading && !line.Fenced {
			rank := slices.IndexFunc(sectionsByWorth, func(prefix string) bool { return strings.HasPrefix(title, prefix) })
			if rank < 0 {
				rank = len(sectionsByWorth)
			}
			sections, start = append(sections, section{title: title, worth: -rank}), line.Offset
		}
		sections[len(sections)-1].text = page[start : line.Offset+len(line.Text)]
	}
	return sections
}
