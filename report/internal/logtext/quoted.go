package logtext

import (
	"encoding/json"
	"regexp"
	"slices"
	"strconv"
	"strings"

	"github.com/hangreport/hangreport/report/internal/lines"
)

// openQuote returns the position of the quote that is still open at the end of text, or -1.
func openQuote(text string) int {
	open := -1
	for i := 0; i < len(text); i++ {
		switch {
		case text[i] == '\\' && open >= 0:
			i++
		case text[i] == '"' && open >= 0:
			open = -1
		case text[i] == '"':
			open = i
		}
	}
	return open
}

// cutQuoted reads the string that text begins with, in the quoting of JSON, Go
// or CSV. Unlike their decoders, it reads a cut string as far as it goes.
func cutQuoted(text string) (value, rest string) {
	for i := 1; i < len(text); i++ {
		switch {
		case text[i] == '\\', strings.HasPrefix(text[i:], `""`):
			i++
		case text[i] == '"':
			return unescape(text[1:i]), text[i+1:]
		}
	}
	return unescape(text[1:]), ""
}

func unescape(text string) string {
	if !strings.Contains(text, `\`) && !strings.Contains(text, `""`) {
		return text
	}
	var b strings.Builder
	b.Grow(len(text))
	for {
		i := strings.IndexAny(text, `\"`)
		if i < 0 {
			return b.String() + text
		}
		b.WriteString(text[:i])
		text = text[i:]
		if r, _, tail, err := strconv.UnquoteChar(text, '"'); err == nil {
			b.WriteRune(r)
			text = tail
		} else if strings.HasPrefix(text, `\/`) || strings.HasPrefix(text, `""`) {
			b.WriteByte(text[1])
			text = text[2:]
		} else {
			b.WriteByte(text[0])
			text = text[1:]
		}
	}
}

// clean tidies a value that holds one line.
func clean(value string) string { return lines.Clean(strings.TrimSuffix(value, "\n")) }

// syslogEscapes undoes what rsyslog and others make of control characters.
var syslogEscapes = strings.NewReplacer("#011", "\t", "#015", "", "#033", "\x1b")

// lostBreaks finds where the lines of a dump ended, once spaces have replaced their breaks.
var lostBreaks = regexp.MustCompile(`([(.0-9a-f?}]\)|\.(?:go|s):\d+(?: \+0x[0-9a-f]+)?(?: fp=\S+ sp=\S+ pc=\S+)?|created by \S+(?: in goroutine \d+)?)\s+`)

// unfold returns the lines of a whole dump that one line of a log holds, and
// the rest of that line. It returns no text if the line holds no more than one.
func unfold(line string, grammar Grammar) (text, envelope string) {
	start, end := grammar.Anchor(line)
	if start < 0 || len(line)-end < len("m.f() f.go:1") {
		return "", ""
	}
	if open := openQuote(line[:start]); open >= 0 {
		value, rest := cutQuoted(line[open:])
		if strings.Contains(strings.Trim(value, "\n"), "\n") {
			return value, line[:open] + rest
		}
		if text, rest := joinArray(line, open, grammar); text != "" {
			return text, rest
		}
		if text, envelope = unfold(value, grammar); text != "" {
			return text, line[:open] + envelope + rest
		}
		return "", ""
	}
	var from int
	switch after := line[end:]; {
	case strings.HasPrefix(after, `\n`), strings.HasPrefix(after, `\r\n`):
		text, from = unescape(line), strings.Index(line, `\n`)
	case strings.HasPrefix(after, "#012"):
		text, from = strings.ReplaceAll(line, "#012", "\n"), strings.Index(line, "#012")
	case strings.Contains(after, ".go:") && len(strings.Fields(after)) > 1 && strings.Contains(strings.Fields(after)[0], "("):
		text, from = restoreBreaks(line, grammar), start
	default:
		return "", ""
	}
	return text, line[:min(from, start)]
}

// joinArray reads a dump that is a JSON array of its lines, given where one of them opens.
func joinArray(line string, open int, grammar Grammar) (text, envelope string) {
	bracket := strings.LastIndex(line[:open+1], `["`)
	var all []string
	decoder := json.NewDecoder(strings.NewReader(line[max(bracket, 0):]))
	if bracket < 0 || decoder.Decode(&all) != nil || !slices.ContainsFunc(all, grammar.Follows) {
		return "", ""
	}
	return strings.Join(all, "\n"), line[:bracket] + line[bracket+int(decoder.InputOffset()):]
}

func restoreBreaks(line string, grammar Grammar) string {
	var b strings.Builder
	for {
		start, end := grammar.Anchor(line)
		if start < 0 {
			return b.String() + lostBreaks.ReplaceAllString(line, "$1\n")
		}
		b.WriteString(lostBreaks.ReplaceAllString(line[:start], "$1\n") + "\n" + line[start:end] + "\n")
		line = line[end:]
	}
}
