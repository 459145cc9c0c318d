package dump

import (
	"regexp"
	"slices"
	"strconv"
	"strings"

	"github.com/hangreport/hangreport/report/internal/evidence"
)

// Grammar tells package logtext what the lines of a dump or a text profile look like.
type Grammar struct{}

// Anchor finds a line that opens a goroutine or a profile within text, and
// returns where it starts and ends. start is -1 if there is none.
func (Grammar) Anchor(text string) (start, end int) {
	for from := 0; ; from = start + 1 {
		i := strings.Index(text[from:], "goroutine")
		if i < 0 {
			break
		}
		start = from + i
		if n := headerLength(text[start:]); n > 0 {
			return start, start + n
		}
		if strings.Contains(text[start:min(len(text), start+32)], " profile: ") {
			if m := profileHeader.FindString(text[start:]); m != "" {
				return start, start + len(m)
			}
		}
	}
	if strings.Contains(text, "--- ") {
		for _, header := range contentionHeaders {
			if i := strings.Index(text, header); i >= 0 {
				return i, i + len(header)
			}
		}
	}
	return -1, -1
}

// Follows reports whether text can come right after an anchor.
func (Grammar) Follows(text string) bool {
	_, _, isCall := cutCall(text)
	return isCall || strings.HasPrefix(text, unavailable) || text == "non-Go function" ||
		recordLine.MatchString(text) || strings.HasPrefix(text, cyclesPrefix)
}

// Belongs reports whether text can be a line of a dump or a profile.
func (g Grammar) Belongs(text string) bool {
	_, isPlace := parsePlace(text)
	return isPlace || g.Follows(text) || strings.HasPrefix(text, createdBy) || strings.HasPrefix(text, ancestor) ||
		isElision(text) || profileFrame.MatchString(text)
}

const (
	createdBy   = "created by "
	ancestor    = "[originating from goroutine "
	unavailable = "goroutine running on other thread"
)

func isElision(text string) bool {
	return strings.HasPrefix(text, "...") && strings.HasSuffix(text, "frames elided...")
}

const maxHeader = 16 << 10

// headerLength returns the length of the "goroutine N ... [STATE]...:" that text begins with, or 0.
func headerLength(text string) int {
	rest, ok := strings.CutPrefix(text, "goroutine ")
	if !ok || rest == "" || rest[0] < '0' || rest[0] > '9' {
		return 0
	}
	open := strings.IndexByte(rest[:min(len(rest), 256)], '[')
	if open < 0 {
		return 0
	}
	id, fields, _ := strings.Cut(rest[:open], " ")
	if strings.Trim(id, "0123456789") != "" {
		return 0
	}
	for field := range strings.FieldsSeq(fields) { // gp=, m=, and whatever a later Go adds
		if !strings.Contains(field, "=") {
			return 0
		}
	}
	// Labels, inside the bracket or after it, may hold anything between quotes.
	closed, quoted, opening := false, false, 0
	for i := open + 1; i+1 < min(len(rest), maxHeader); i++ {
		switch c := rest[i]; {
		case c == '"':
			// Within a quoted field of a log, the labels' own quotes are escaped too.
			escapes := i - len(strings.TrimRight(rest[:i], `\`))
			if !quoted {
				quoted, opening = true, escapes
			} else if escapes%(2*opening+2) == opening {
				quoted = false
			}
			if strings.HasPrefix(rest[i:], `""`) && strings.IndexByte(",}", rest[min(i+2, len(rest)-1)]) < 0 == quoted {
				i++ // CSV doubles them
			}
		case quoted:
		case c == ']' && rest[i+1] == ':', closed && rest[i+1] == ':' && (c == '}' || i+2 == len(rest)):
			return len(text) - len(rest) + i + 2
		case c == ']':
			closed = true
		}
	}
	return 0
}

// parseHeader reads a whole header. It keeps no label: their values may be secrets.
func parseHeader(text string) (g evidence.Goroutine, ok bool) {
	if n := headerLength(text); n == 0 || n != len(text) {
		return g, false
	}
	digits, _, _ := strings.Cut(text[len("goroutine "):], " ")
	id, err := strconv.ParseInt(digits, 10, 64)
	if err != nil {
		return g, false
	}
	g = evidence.Goroutine{ID: evidence.GoID(id), Count: 1}
	_, status, _ := strings.Cut(text, "[")
	status, _, _ = strings.Cut(status, "]")
	status, _, _ = strings.Cut(status, " labels:")
	g.State, status, _ = strings.Cut(status, ", ")
	if strings.HasSuffix(g.State, ")") {
		g.Leaked = strings.Contains(g.State, " (leaked)")
		g.State = marks.Replace(g.State)
	}
	for field := range strings.SplitSeq(status, ", ") {
		if minutes, ok := strings.CutSuffix(field, " minutes"); ok {
			n, _ := strconv.ParseUint(minutes, 10, 26)
			g.Minutes = int32(n)
		}
		g.LockedToThread = g.LockedToThread || field == "locked to thread"
	}
	return g, true
}

var marks = strings.NewReplacer(" (leaked)", "", " (scan)", "", " (durable)", "")

// cutCall splits "pkg.(*T).Method(ARGS)".
func cutCall(text string) (function, args string, ok bool) {
	open := strings.LastIndexByte(text, '(')
	if open <= 0 || text[len(text)-1] != ')' {
		return "", "", false
	}
	function, args = text[:open], text[open+1:len(text)-1]
	if args != "" && !strings.HasPrefix(args, "0x") && args[0] != '{' && args[0] != '.' && args[0] != '_' {
		return "", "", false
	}
	// Only the name of a type, in brackets, may have spaces.
	head := function
	if i := strings.IndexAny(head, "(["); i >= 0 && strings.ContainsAny(head, ` |,"`) && strings.Contains(head[i:], "{") {
		head = head[:i]
	}
	if strings.ContainsAny(head, " \t|=\"") || strings.IndexByte(head, ':') >= 0 && !strings.HasPrefix(head, "type:") {
		return "", "", false
	}
	return function, args, strings.IndexByte(head, '.') > 0 || function == "panic"
}

// A place is the second line of a frame.
type place struct {
	file string
	line int
	sp   evidence.Address
	// foreign marks a frame that is not Go's.
	foreign bool
}

var sourceEndings = strings.Fields(".go .s .S .c .cc .cpp .h .m .y .rl .tmpl .templ .qtpl")

// parsePlace reads "FILE:LINE[ +0xOFFSET][ fp=… sp=… pc=…]".
func parsePlace(text string) (p place, ok bool) {
	where, details := text, ""
	if i := strings.LastIndexByte(text, ':'); i > 0 {
		end := i + 1
		for end < len(text) && '0' <= text[end] && text[end] <= '9' {
			end++
		}
		where, details = text[:end], text[end:]
	}
	if i := strings.Index(text, " +0x"); i > 0 {
		where, details = text[:i], text[i:]
	}
	colon := strings.LastIndexByte(where, ':')
	if colon <= 0 {
		return p, false
	}
	line, err := strconv.ParseUint(where[colon+1:], 10, 31)
	if err != nil {
		return p, false
	}
	p = place{file: where[:colon], line: int(line), foreign: strings.HasPrefix(details, " pc=0x")}
	if _, sp, ok := strings.Cut(details, " sp="); ok {
		sp, _, _ = strings.Cut(sp, " ")
		value, _ := strconv.ParseUint(sp, 0, 64)
		p.sp = evidence.Address(value)
	}
	if details == "" || details == `"` {
		return p, p.file == "<autogenerated>" || strings.Trim(p.file, "?") == "" ||
			slices.ContainsFunc(sourceEndings, func(ending string) bool { return strings.HasSuffix(p.file, ending) })
	}
	return p, p.foreign || strings.HasPrefix(details, " +0x") || strings.HasPrefix(details, " fp=0x")
}

const (
	// keptWords is enough for a receiver and the first arguments.
	keptWords = 4
	// lowestPointer is above the sizes and counts that most arguments are.
	lowestPointer = 0x10000
)

// appendWords adds the arguments worth keeping from such as "0xc000010000?, {0x1, 0x2}, ...".
func appendWords(words []evidence.Word, frame int, function, args string) []evidence.Word {
	for index := 0; index < keptWords && args != ""; index++ {
		var field string
		field, args, _ = strings.Cut(args, ", ")
		field, stale := strings.CutSuffix(strings.Trim(field, "{}"), "?")
		digits, ok := strings.CutPrefix(field, "0x")
		if !ok {
			continue
		}
		if value, err := strconv.ParseUint(digits, 16, 64); err == nil && (value >= lowestPointer || keepsSmallWords(function)) {
			words = append(words, evidence.Word{Value: evidence.Address(value), Frame: uint16(frame), Index: uint8(index), Exact: !stale})
		}
	}
	return words
}

func keepsSmallWords(function string) bool { return strings.HasPrefix(function, "syscall.") }

// The lines of debug=1.
var (
	profileHeader     = regexp.MustCompile(`^goroutine(leak)? profile: total (\d{1,9})`)
	contentionHeaders = []string{"--- contention:", "--- mutex:"}
	recordLine        = regexp.MustCompile(`^(\d{1,19})(?: (\d{1,18}))? @(?: 0x[0-9a-f]+)*$`)
	profileFrame      = regexp.MustCompile(`^#\s+0x[0-9a-f]+(?:\s+(\S.*?)\+0x[0-9a-f]+\s+(.*):(\d{1,9}))?$`)
)

const cyclesPrefix = "cycles/second="
