package dump

import (
	"strconv"
	"strings"

	"github.com/hangreport/hangreport/report/internal/evidence"
)

// A large dump repeats a few stacks with other arguments. Skim matches its text
// against a tree of the frames seen so far, and so parses only what is new.

// A branch is a frame as it is printed, below the frames that lead to it.
type branch struct {
	// call is its first line up to the arguments or the parent's id, and place its second up to any registers.
	call, place string
	frame       *evidence.Frame
	isCreator   bool
	// stack is that of a creator.
	stack *evidence.Stack
	next  []*branch
}

// maxBranches and maxTree keep a dump of ever new stacks from costing more than it would without the tree.
const maxBranches, maxTree = 64, 100_000

// A skimmer is what Skim has learnt.
type skimmer struct {
	root     branch
	size     int
	statuses map[string]evidence.Goroutine
}

// Skim reads the whole goroutines with which text begins, if they are just as the
// runtime prints them. It has the effect of Add on their lines, of which the first has the given number.
func (p *Parser) Skim(text string, number int) (rest string, goroutines, lines int) {
	for p.dump != nil && p.profile == nil && p.record.phase == outside && p.preamble.cause == "" && strings.HasPrefix(text, "goroutine ") {
		after, n := p.skimGoroutine(text, number+lines)
		if n == 0 {
			break
		}
		text, goroutines, lines = after, goroutines+1, lines+n+1
		p.result.Used += n
	}
	return text, goroutines, lines
}

// skimGoroutine returns how many lines it has read, apart from the blank one after them.
func (p *Parser) skimGoroutine(text string, number int) (rest string, lines int) {
	header, text := cutLine(text)
	g, ok := p.skimmer.header(header)
	if !ok || g.ID == evidence.NoGoroutine {
		return "", 0
	}
	r, at := &p.record, &p.skimmer.root
	r.frames, r.words = r.frames[:0], r.words[:0]
	for !at.isCreator {
		var call, place string
		call, text = cutLine(text)
		place, text = cutLine(text)
		if at = p.descend(at, call, place); at == nil || len(r.frames) == maxFrames {
			return "", 0
		}
		if args := call[len(at.call):]; at.isCreator {
			id, err := strconv.ParseInt(args, 10, 64)
			g.Parent, ok = evidence.GoID(id), args == "" || err == nil
		} else if args, ok = strings.CutSuffix(args, ")"); ok {
			if r.words, ok = appendPlainWords(r.words, len(r.frames), at.frame.Function, args); len(r.frames) == 0 && len(place) > len(at.place) {
				first, _ := parsePlace(place[1:])
				g.SP = first.sp
			}
			r.frames = append(r.frames, at.frame)
		}
		if !ok {
			return "", 0
		}
	}
	if !strings.HasPrefix(text, "\n") {
		return "", 0
	}
	if at.stack == nil {
		at.stack = p.stacks.Stack(r.frames)
	}
	g.State, g.Creator, g.Stack = p.intern(g.State), at.frame, at.stack
	*r = record{header: Line{Number: number}, frames: r.frames, words: r.words, afterForeign: p.foreign > 0, ended: true, sawBlank: true}
	p.foreign, p.preamble = 0, preamble{}
	g.Words = p.keepWords(r.words)
	p.addGoroutine(g, true)
	return text[1:], 2*len(r.frames) + 3
}

// cutLine returns no line unless it is ended.
func cutLine(text string) (line, rest string) {
	end := strings.IndexByte(text, '\n')
	if end < 0 {
		return "", ""
	}
	return text[:end], text[end+1:]
}

func (s *skimmer) header(text string) (g evidence.Goroutine, ok bool) {
	digits, status, _ := strings.Cut(strings.TrimPrefix(text, "goroutine "), " ")
	if g, ok = s.statuses[status]; ok {
		id, err := strconv.ParseUint(digits, 10, 63)
		g.ID = evidence.GoID(id)
		return g, err == nil
	}
	if g, ok = parseHeader(text); ok && strings.HasPrefix(status, "[") && len(s.statuses) < 16*maxBranches && isPlain(text) {
		g.State = strings.Clone(g.State)
		s.statuses[strings.Clone(status)] = g
	}
	return g, ok && isPlain(text)
}

// isPlain reports whether a line would come through a log's unwrapping as it is.
func isPlain(line string) bool {
	return !strings.HasSuffix(line, " ") && !strings.ContainsFunc(line, func(r rune) bool { return r < ' ' || r > '~' || r == '#' || r == '\\' })
}

const parentMark, registersMark = " in goroutine ", " fp=0x"

// descend returns the branch that two lines are, or nil if they are no plain frame.
func (p *Parser) descend(from *branch, call, place string) *branch {
	for _, b := range from.next {
		if strings.HasPrefix(place, b.place) && strings.HasPrefix(call, b.call) && (len(place) == len(b.place) || areRegisters(place[len(b.place):])) &&
			(len(call) == len(b.call) || !b.isCreator || strings.HasSuffix(b.call, parentMark)) {
			return b
		}
	}
	where, indented := strings.CutPrefix(place, "\t")
	if !indented || call == "" || where == "" || call[0] == ' ' || where[0] == ' ' || !isPlain(call) || !isPlain(where) ||
		len(from.next) == maxBranches && from != &p.skimmer.root || len(from.next) == 16*maxBranches || p.skimmer.size == maxTree {
		return nil
	}
	b := &branch{}
	function, _, ok := cutCall(call)
	if creator, isCreator := strings.CutPrefix(call, createdBy); isCreator {
		var hasParent bool
		function, _, hasParent = strings.Cut(creator, parentMark)
		ok, b.isCreator, b.call = !ok && !strings.Contains(function, " ") && strings.Contains(function, "."), true, createdBy+function
		if hasParent {
			b.call += parentMark
		}
	} else {
		b.call = function + "("
	}
	at, isPlace := parsePlace(where)
	_, _, isCall := cutCall(where)
	if start, _ := (Grammar{}).Anchor(call + " " + where); !ok || !isPlace || isCall || at.foreign || start >= 0 {
		return nil
	}
	place, _, _ = strings.Cut(place, registersMark)
	b.place, b.frame = strings.Clone(place), p.stacks.Frame(function, at.file, at.line)
	from.next = append(from.next, b)
	p.skimmer.size++
	return b
}

func areRegisters(text string) bool {
	for _, mark := range []string{registersMark, " sp=0x", " pc=0x"} {
		digits, ok := strings.CutPrefix(text, mark)
		if !ok {
			return false
		}
		_, text = leadingHex(digits)
	}
	return text == ""
}

// appendPlainWords is appendWords for arguments that have nothing but what the runtime prints.
func appendPlainWords(words []evidence.Word, frame int, function, args string) (_ []evidence.Word, plain bool) {
	for index := 0; args != ""; index++ {
		for args != "" && args[0] == '{' {
			args = args[1:]
		}
		if digits, ok := strings.CutPrefix(args, "0x"); ok {
			var value uint64
			if value, args = leadingHex(digits); len(args) == len(digits) || len(digits)-len(args) > 16 {
				return words, false
			}
			var stale bool
			if args, stale = strings.CutPrefix(args, "?"); index < keptWords && (value >= lowestPointer || keepsSmallWords(function)) {
				words = append(words, evidence.Word{Value: evidence.Address(value), Frame: uint16(frame), Index: uint8(index), Exact: !stale})
			}
		} else if args, ok = strings.CutPrefix(args, "..."); !ok {
			if args, ok = strings.CutPrefix(args, "_"); !ok && !strings.HasPrefix(args, "}") {
				return words, false
			}
		}
		for args != "" && args[0] == '}' {
			args = args[1:]
		}
		if args, plain = strings.CutPrefix(args, ", "); !plain && args != "" {
			return words, false
		}
	}
	return words, true
}

// hexValues has each digit's value plus one.
var hexValues = func() (values [256]uint8) {
	for i, digit := range "0123456789abcdef" {
		values[digit] = uint8(i + 1)
	}
	return values
}()

func leadingHex(text string) (value uint64, rest string) {
	i := 0
	for ; i < len(text) && hexValues[text[i]] != 0; i++ {
		value = value<<4 | uint64(hexValues[text[i]]-1)
	}
	return value, text[i:]
}
