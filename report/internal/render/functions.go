package render

import (
	"fmt"
	"html"
	"regexp"
	"slices"
	"strconv"
	"strings"
	"text/template"
	"time"

	"github.com/hangreport/hangreport/internal/words"
	"github.com/hangreport/hangreport/report/internal/evidence"
	"github.com/hangreport/hangreport/report/internal/model"
)

// functions are what templates may call. Every string from the Report must pass
// through text, code or a function that uses them. Their arguments come as published.
var functions = template.FuncMap{
	"text":       text,
	"code":       code,
	"number":     words.Number[int64],
	"count":      words.Count[int],
	"duration":   func(s model.Seconds) string { return words.Duration(s.Duration()) },
	"atLeast":    atLeast,
	"headline":   headline,
	"place":      place,
	"paragraphs": paragraphs,
	"clock":      clock,
	"ids":        ids,
	"victims":    victims,
	"census":     census,
	"inc":        func(i int) int { return i + 1 },
	"first":      func(n int, list []any) []any { return list[:min(n, len(list))] },
	"beyond":     func(n int, list []any) int { return max(len(list)-n, 0) },
	"more":       more,
	"thin":       thin,
	"groupsOf":   groupsOf,
	"ownedBy":    ownedBy,
	"short":      shortName,
	"pointer":    pointer,
	"blocked":    blocked,
	"inferred":   model.Basis.Inferred,
	"handbook":   func(f model.Finding) string { return f.Kind.HandbookPage() },
	"listing":    listing,
	"letter":     model.Letter,
	"figure":     figure,
	"difference": difference,
}

// maxText bounds any one string on a page.
const maxText = 600

var (
	markup = regexp.MustCompile("[\\\\`*\\[\\]<>|&~$#@]|\\b_+|_+\\b|://|www\\.")
	// blockStart is what would begin a list or a heading's underline at the start of a line.
	blockStart = regexp.MustCompile(`^(\d*)([-+=]|[.)] )`)
)

// text escapes a string for a paragraph or a table's cell.
func text(s string) string { return escapeMarkdown(words.Shorten(words.Printable(s), maxText)) }

// paragraphs sets plain text of any length, and keeps its lines.
func paragraphs(s string) string {
	var b strings.Builder
	for line := range strings.SplitSeq(s, "\n") {
		if line = escapeMarkdown(words.Printable(strings.ReplaceAll(line, "\t", " "))); line != "" {
			line += "  "
		}
		b.WriteString(line + "\n")
	}
	return strings.TrimSpace(strings.ReplaceAll(b.String(), "  \n\n", "\n\n"))
}

func clock(t time.Time) string { return t.UTC().Format("2006-01-02 15:04:05.000") }

func escapeMarkdown(s string) string {
	s = markup.ReplaceAllStringFunc(strings.TrimSpace(s), func(mark string) string {
		switch mark {
		case "://":
			return `\://`
		case "www.":
			return `www\.`
		}
		return `\` + strings.Join(strings.Split(mark, ""), `\`)
	})
	return blockStart.ReplaceAllString(s, `$1\$2`)
}

// code sets a string as code, or as text if it has what could end a code span or a cell.
func code(s string) string {
	if s = words.Shorten(words.Printable(s), maxText/4); s == "" || strings.ContainsAny(s, "`|") {
		return text(s)
	}
	return "`" + s + "`"
}

// fenced makes a block that nothing in it can close: each line must be printable already.
func fenced(language, body string) string {
	fence := "```"
	for strings.Contains(body, fence) {
		fence += "`"
	}
	return fence + language + "\n" + body + fence
}

// listing sets a file as a block of code.
func listing(language, content string) string {
	var b strings.Builder
	for line := range strings.SplitSeq(strings.TrimRight(content, "\n"), "\n") {
		cells := strings.Split(line, "\t")
		for i := range cells {
			cells[i] = words.Printable(cells[i])
		}
		b.WriteString(strings.Join(cells, "\t") + "\n")
	}
	return fenced(language, b.String())
}

func escapeHTML(s string) string {
	return html.EscapeString(words.Shorten(words.Printable(s), maxText))
}

func atLeast(open bool, s model.Seconds) string {
	if open && s > 0 {
		return "≥ " + words.Duration(s.Duration())
	}
	return words.Duration(s.Duration())
}

// headline gives such as "HUNG (likely)".
func headline(v model.Verdict) string {
	s := strings.ToUpper(strings.ReplaceAll(string(v.Status), "-", " "))
	if v.Confidence != "" && v.Status != model.Inconclusive {
		s += " (" + string(v.Confidence) + ")"
	}
	return s
}

func shortName(function string) string { return (&evidence.Frame{Function: function}).Short() }

func position(f model.Frame) string {
	if f.File == "" {
		return ""
	}
	return f.File + ":" + strconv.Itoa(f.Line)
}

func place(f model.Frame) string {
	return strings.TrimSpace(code(shortName(f.Function)) + " " + text(position(f)))
}

// stackLines lays frames out in two columns. They must not look like a dump, or
// the report would be taken for evidence when it lies beside its input.
func stackLines(frames []model.Frame) (lines []string) {
	const shown = 40
	width := 0
	for _, f := range frames {
		width = min(max(width, len(f.Function)), 64)
	}
	for i, f := range frames {
		if left := len(frames) - shown; left > 0 && i >= shown/2 && i < shown/2+left {
			if i == shown/2 {
				lines = append(lines, fmt.Sprintf("(%s left out)\n", words.Count(left, "frame")))
			}
			continue
		}
		lines = append(lines, fmt.Sprintf("%-*s  %s\n", width, words.Shorten(words.Printable(f.Function), 120), words.Shorten(words.Printable(position(f)), 60)))
	}
	return lines
}

func ids(list []evidence.GoID, total int) string {
	const shown = 8
	var parts []string
	for _, id := range list[:min(len(list), shown)] {
		parts = append(parts, strconv.FormatInt(int64(id), 10))
	}
	if total > len(parts) && len(parts) > 0 {
		return strings.Join(parts, ", ") + " and " + words.Number(total-len(parts)) + " more"
	}
	return strings.Join(parts, ", ")
}

func victims(tallies []model.Tally) string {
	var parts []string
	for _, t := range tallies {
		parts = append(parts, fmt.Sprintf("%s (%s)", shortName(t.Function), words.Number(t.Count)))
	}
	return words.List(parts, 3)
}

// census gives such as "27 goroutines: 14 blocked, 1 culprit, 12 idle".
func census(c model.Census) string {
	var parts []string
	for _, part := range []struct {
		n    int
		text string
	}{
		{c.Blocked, words.Number(c.Blocked) + " blocked"}, {c.Culprits, words.Count(c.Culprits, "culprit")},
		{c.Suspects, words.Count(c.Suspects, "suspect")}, {c.Active, words.Number(c.Active) + " active"},
		{c.Idle, words.Number(c.Idle) + " idle"}, {c.Runtime, words.Number(c.Runtime) + " of the runtime or the observer"},
	} {
		if part.n > 0 {
			parts = append(parts, part.text)
		}
	}
	return words.Count(c.Total, "goroutine") + ": " + strings.Join(parts, ", ")
}

// more says what a page leaves out of a list, of which the JSON too may omit some.
func more(shown int, list []any, noun string, omitted int) string {
	switch inJSON := max(len(list)-shown, 0); {
	case omitted > 0 && inJSON > 0:
		return fmt.Sprintf("%s left out, of which the JSON has %s.", words.Count(inJSON+omitted, "more "+noun), words.Number(inJSON))
	case omitted > 0:
		return words.Count(omitted, "more "+noun) + " left out."
	case inJSON > 0:
		return words.Count(inJSON, "more "+noun) + " in the JSON."
	}
	return ""
}

// thin picks n points evenly, with the first and the last.
func thin(n int, points []model.Point) []model.Point {
	if len(points) <= n {
		return points
	}
	picked := make([]model.Point, n)
	for i := range picked {
		picked[i] = points[i*(len(points)-1)/(n-1)]
	}
	return picked
}

func ownedBy(owner evidence.Owner, rows []model.CallRow) (owned []model.CallRow) {
	for _, row := range rows {
		if row.Owner == owner {
			owned = append(owned, row)
		}
	}
	return owned
}

// groupsOf picks the program's groups, or else all others.
func groupsOf(program bool, groups []model.Group) []model.Group {
	return slices.DeleteFunc(groups, func(g model.Group) bool { return (g.Owner == evidence.Program) != program })
}
