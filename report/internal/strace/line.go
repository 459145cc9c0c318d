package strace

import (
	"strconv"
	"strings"
	"time"

	"github.com/hangreport/hangreport/report/internal/evidence"
)

// A Clock is the kind of time stamp that a log has.
type Clock uint8

// The clocks, from the least to the most useful.
const (
	NoClock   Clock = iota
	Relative        // -r: the time since the line before
	Seconds         // -t: the time of day, to the second
	TimeOfDay       // -tt
	Epoch           // -ttt
)

type lineKind uint8

const (
	foreign lineKind = iota // not strace's, or the rest of a line that was broken
	started                 // "read(5, ..."
	resumed                 // "<... read resumed> ..."
	signal                  // "--- SIGURG {...} ---"
	exited                  // "+++ exited with 0 +++"
	remark                  // "strace: Process 7 attached", a frame of -k, or "???("
)

// A line is one line of a log, cut into its parts.
type line struct {
	kind   lineKind
	thread evidence.ThreadID
	clock  Clock
	stamp  evidence.Instant
	// name is the call's or the signal's, and rest what follows it.
	name, rest string
	// certain is false for what could as well be the program's own output.
	certain bool
	// call is what a started line says by itself, and outcome what follows the arguments, if ended says that they end here.
	call    *Call
	outcome outcome
	ended   bool
	text    string
}

// readLine does all the work on a line that needs no other.
func readLine(text string, l *line) {
	if *l = (line{}); !l.readUsual(text) {
		*l = parseLine(text)
	}
	if l.text = text; l.kind == started {
		l.call = &Call{Name: l.name, FD: NoFD}
		l.call.readArguments(l.rest)
	}
	if l.kind == started || l.kind == resumed {
		l.outcome, l.ended = readOutcome(l.rest)
	}
}

// readUsual is parseLine for a line from -f -ttt -o.
func (l *line) readUsual(text string) bool {
	thread, rest := leadingNumber(text)
	spaced := len(rest)
	for rest != "" && rest[0] == ' ' {
		rest = rest[1:]
	}
	end := strings.IndexByte(rest, ' ')
	if thread == 0 || thread >= firstEpochSecond || len(rest) == spaced || end < 0 || end+1 == len(rest) {
		return false
	}
	stamp, ok := parseSeconds(rest[:end])
	l.thread, l.clock, l.stamp, l.certain = evidence.ThreadID(thread), Epoch, evidence.Instant(stamp), true
	return ok && stamp >= firstEpochSecond*time.Second && strings.IndexByte(rest[:end], '.') > 0 && l.readBody(rest[end+1:])
}

// parseLine reads "[PID] [STAMP] BODY". Unknown text in front, from a logger or
// from the program sharing standard error, is passed over if the body is unmistakable.
func parseLine(text string) (l line) {
	if strings.HasPrefix(text, " > ") && strings.HasSuffix(text, "]") {
		return line{kind: remark}
	}
	if i := strings.Index(text[:min(len(text), 256)], "[pid "); i > 0 && !strings.Contains(text[:i], "(") {
		text = text[i:]
	}
	prefixed, junk := false, false
	for range maxLeadingFields {
		if text = strings.TrimLeft(text, " \t"); text == "" {
			break
		}
		if l.readBody(text) {
			l.certain = l.kind != started || prefixed && !junk || hasEnding(l.rest)
			return l
		}
		var field string
		field, text = cutField(text)
		if l.readField(field) {
			prefixed = true
		} else {
			l, prefixed, junk = line{}, false, true
		}
	}
	return line{}
}

const maxLeadingFields = 16

// cutField cuts at a space, but keeps "[pid  7]", "7<my prog>" and "(+  0.1)" whole.
func cutField(text string) (field, rest string) {
	end := strings.IndexAny(text, " \t")
	if end < 0 {
		return text, ""
	}
	var closer string
	switch {
	case text[0] == '[':
		closer = "] "
	case text[0] == '(':
		closer = ") "
	case isDigit(text[0]) && strings.IndexByte(text[:end], '<') > 0:
		closer = "> "
	default:
		return text[:end], text[end:]
	}
	if i := strings.Index(text, closer); i >= 0 {
		end = i + 1
	}
	return text[:end], text[end:]
}

func (l *line) readField(field string) bool {
	if id, ok := strings.CutPrefix(field, "[pid "); ok {
		field = strings.TrimSuffix(strings.TrimLeft(id, " "), "]")
	} else if field[0] == '[' || strings.HasPrefix(field, "(+") {
		// The call's number (-n), its address (-i), or -r beside -t.
		return strings.Trim(field, "[]()+. ?0123456789abcdef") == ""
	}
	number, rest := leadingNumber(field)
	switch {
	case len(rest) == len(field):
		return false
	case rest == "" && number >= firstEpochSecond:
		l.clock, l.stamp = Seconds, evidence.Instant(number)*evidence.Instant(time.Second)
	case rest == "" || rest[0] == '<':
		l.thread = evidence.ThreadID(number)
	case rest[0] == '.':
		d, ok := parseSeconds(field)
		l.clock, l.stamp = Relative, evidence.Instant(d)
		if number >= firstEpochSecond {
			l.clock = Epoch
		}
		return ok
	case len(field) >= 8 && field[2] == ':' && field[5] == ':':
		minutes, _ := leadingNumber(field[3:])
		d, ok := parseSeconds(field[6:])
		l.clock, l.stamp = TimeOfDay, evidence.Instant(time.Duration(number)*time.Hour+time.Duration(minutes)*time.Minute+d)
		if len(field) == 8 {
			l.clock = Seconds
		}
		return ok
	default:
		return false
	}
	return true
}

// firstEpochSecond is far above any thread id (2^22) and any gap between two lines.
const firstEpochSecond = 100_000_000

func (l *line) readBody(text string) bool {
	switch {
	case isDigit(text[0]):
		return false
	case strings.HasPrefix(text, "<... "):
		name, rest, ok := strings.Cut(text[len("<... "):], " resumed>")
		l.kind, l.name, l.rest = resumed, name, rest
		return ok
	case strings.HasPrefix(text, "--- SIG"):
		l.kind = signal
		l.name, _, _ = strings.Cut(text[len("--- "):], " ")
	case strings.HasPrefix(text, "+++ ") && strings.HasSuffix(text, " +++"):
		l.kind = exited
	case strings.HasPrefix(text, "strace: "), strings.HasPrefix(text, "???("), strings.HasPrefix(text, "--- stopped by "):
		l.kind = remark
	default:
		end := 0
		for end < len(text) && (text[end] == '_' || isDigit(text[end]) || 'a' <= text[end] && text[end] <= 'z') {
			end++
		}
		if end < 2 || end == len(text) || text[end] != '(' {
			return false
		}
		l.kind, l.name, l.rest = started, text[:end], text[end+1:]
	}
	return true
}

const (
	unfinishedMark = "<unfinished ...>"
	detachedMark   = "<detached ...>"
)

func hasEnding(rest string) bool {
	_, ok := findResult(rest)
	return ok || strings.HasSuffix(rest, unfinishedMark) || strings.HasSuffix(rest, detachedMark)
}

// findResult reads "ARGS) = RESULT". It looks from the end, past any " = " in a
// string, and takes none that is followed by a quote, as one in an open string is.
func findResult(rest string) (string, bool) {
	i := len(rest) - len(" = ")
	for i >= 0 && (rest[i+1] != '=' || rest[i] != ' ' || rest[i+2] != ' ') { // strings.LastIndex hashes, which takes longer
		i--
	}
	if i < 0 || i+3 == len(rest) {
		return "", false
	}
	args, result := strings.TrimRight(rest[:i], " "), rest[i+3:]
	if !strings.HasSuffix(args, ")") || !isDigit(result[0]) && result[0] != '-' && result[0] != '?' {
		return "", false
	}
	if value, _, _ := strings.Cut(result, " "); strings.HasSuffix(value, ",") { // a test's "f(1) = 2, want 3"
		return "", false
	}
	if quote := strings.IndexByte(result, '"'); quote >= 0 && !strings.Contains(result[:quote], "<") {
		return "", false
	}
	return result, true
}

func isDigit(c byte) bool { return '0' <= c && c <= '9' }

// leadingNumber returns the number that text begins with, and what follows it.
func leadingNumber(text string) (n int64, rest string) {
	i := 0
	for ; i < len(text) && i < 18 && isDigit(text[i]); i++ {
		n = n*10 + int64(text[i]-'0')
	}
	return n, text[i:]
}

// parseSeconds reads such as "12.000045" without the rounding of a float.
func parseSeconds(text string) (time.Duration, bool) {
	whole, rest := leadingNumber(text)
	if len(rest) == len(text) || whole > 1<<33 {
		return 0, false
	}
	d := time.Duration(whole) * time.Second
	if rest == "" {
		return d, true
	}
	fraction, tail := leadingNumber(rest[1:])
	if rest[0] != '.' || tail != "" || len(rest) > 10 {
		return 0, false
	}
	for range 10 - len(rest) {
		fraction *= 10
	}
	return d + time.Duration(fraction), true
}

// unquote returns the contents of the C string that text begins with.
func unquote(text string) string {
	quoted, err := strconv.QuotedPrefix(text)
	if err != nil {
		// strace writes octal escapes shorter than Go accepts.
		quoted, _, _ = strings.Cut(text[1:], `"`)
		return quoted
	}
	s, _ := strconv.Unquote(quoted)
	return s
}
