// Package dump reads goroutines from text: the dumps of panics, signals,
// runtime.Stack and pprof's debug=2, and the profiles of debug=1.
package dump

import (
	"slices"
	"strconv"
	"strings"
	"time"

	"github.com/hangreport/hangreport/report/internal/evidence"
)

// A Line is one line of one writer, free of any wrapping and indentation.
type Line struct {
	Text   string
	Number int
	// Time tells when the line was logged, or gives zero. It is called only where a dump begins.
	Time func() time.Time
}

// A Result is what was read from one writer.
type Result struct {
	Snapshots  []*evidence.Snapshot
	Contention []evidence.Contention
	// Used counts the lines that were evidence.
	Used int
	// Disorder counts lines that were out of their place, and FirstDisorder is the first one's number.
	Disorder, FirstDisorder int
}

// A Parser reads the lines of one writer. Those that it does not know, it passes over.
type Parser struct {
	file   string
	stacks *evidence.Stacks
	result Result

	preamble preamble
	dump     *openDump
	profile  *openProfile

	record record
	// strays counts frames, since the last dump, that no header had introduced.
	strays int
	// foreign counts the lines since the last one of a dump, and lastForeign is the latest.
	foreign     int
	lastForeign string
	states      map[string]string
	words       []evidence.Word // a slab that goroutines share
	skimmer     skimmer
}

// A record is the goroutine being read.
type record struct {
	phase     phase
	goroutine evidence.Goroutine
	header    Line
	time      time.Time
	frames    []*evidence.Frame
	words     []evidence.Word
	// function and args are from the first line of a frame whose second is awaited.
	function, args string
	isCreator      bool
	// afterForeign says that other text came between the last goroutine and this one.
	afterForeign bool
	// ended says that the stack's outermost end was seen.
	ended    bool
	sawBlank bool
}

type phase uint8

const (
	outside phase = iota
	inStack
	// skipping passes over frames that are no goroutine's: ancestors, and the runtime's own stack.
	skipping
)

// patience is how many lines of other output may interrupt one goroutine.
const patience = 100

// NewParser returns a parser that interns in stacks.
func NewParser(file string, stacks *evidence.Stacks) *Parser {
	return &Parser{file: file, stacks: stacks, states: map[string]string{}, skimmer: skimmer{statuses: map[string]evidence.Goroutine{}}}
}

// Add reads one line, and reports whether it belongs to a dump or a profile.
func (p *Parser) Add(line Line) bool {
	if line.Text == "" {
		p.record.sawBlank = true
		p.preamble.blank()
		return false
	}
	if p.addToProfile(line) || p.addToDump(line) {
		p.result.Used++
		p.foreign, p.record.sawBlank = 0, false
		return true
	}
	if p.preamble.add(line.Text) {
		p.result.Used++
	}
	p.foreign++
	p.lastForeign = line.Text
	// A blank line ends a goroutine, unless its frames go on: some pastes have one after each line.
	if r := &p.record; r.phase == inStack && (p.foreign > patience || r.sawBlank && len(r.frames) > 0 && r.function == "" && p.isOutermost()) {
		p.endGoroutine()
	}
	return false
}

// Finish ends the input.
func (p *Parser) Finish() Result {
	p.endGoroutine()
	p.endDump()
	p.endProfile()
	return p.result
}

func (p *Parser) addToDump(line Line) bool {
	r, text := &p.record, line.Text
	if text[0] == 'g' {
		if g, ok := parseHeader(text); ok {
			p.endProfile()
			p.endGoroutine()
			p.beginGoroutine(g, line)
			return true
		}
	}
	if function, args, ok := cutCall(text); ok {
		p.expectPlace(function, args, false, line)
		return true
	}
	if creator, ok := strings.CutPrefix(text, createdBy); ok {
		function, parent, _ := strings.Cut(creator, " in goroutine ")
		if strings.Contains(function, " ") || !strings.Contains(function, ".") {
			return false
		}
		p.expectPlace(function, "", true, line)
		if id, err := strconv.ParseInt(parent, 10, 64); err == nil && r.phase == inStack {
			r.goroutine.Parent = evidence.GoID(id)
		}
		return true
	}
	if at, ok := parsePlace(text); ok {
		return p.addPlace(at, line)
	}
	switch {
	case strings.HasPrefix(text, ancestor), text == "runtime stack:":
		p.endGoroutine()
		r.phase = skipping
	case r.phase == outside:
		return false
	case isElision(text), strings.HasPrefix(text, unavailable):
		r.goroutine.Truncated, r.ended = true, true
	default:
		return false
	}
	return true
}

func (p *Parser) intern(state string) string {
	kept := p.states[state]
	if kept == "" {
		kept = strings.Clone(state)
		p.states[kept] = kept
	}
	return kept
}

func (p *Parser) beginGoroutine(g evidence.Goroutine, header Line) {
	g.State = p.intern(g.State)
	r := &p.record
	*r = record{phase: inStack, goroutine: g, header: header, frames: r.frames[:0], words: r.words[:0], afterForeign: p.foreign > 0}
	if p.mayBeginDump(&g) && header.Time != nil {
		r.time = header.Time()
	}
	p.applyPreamble()
}

func (p *Parser) expectPlace(function, args string, isCreator bool, line Line) {
	r := &p.record
	if r.phase == inStack && r.function != "" {
		r.goroutine.Truncated = true
		p.disorder(line.Number)
	}
	r.function, r.args, r.isCreator = function, args, isCreator
}

func (p *Parser) addPlace(at place, line Line) bool {
	r := &p.record
	function := r.function
	r.function = ""
	switch {
	case r.phase != inStack:
		if r.phase == outside && function != "" {
			p.strays++
		}
		return r.phase == skipping
	case function == "" && at.foreign:
		function, r.args, r.isCreator = evidence.ForeignPrefix+p.lastForeign, "", false
	case function == "":
		p.disorder(line.Number)
		return false
	}
	frame := p.stacks.Frame(function, at.file, at.line)
	if r.isCreator {
		r.goroutine.Creator, r.ended = frame, true
		p.endGoroutine()
		return true
	}
	if len(r.frames) == 0 {
		r.goroutine.SP = at.sp
	}
	if len(r.frames) < maxFrames {
		r.words = appendWords(r.words, len(r.frames), function, r.args)
		r.frames = append(r.frames, frame)
	}
	return true
}

// maxFrames is ten times what the runtime prints.
const maxFrames = 1000

// isOutermost reports whether the last frame can end a goroutine that no go statement started.
func (p *Parser) isOutermost() bool {
	r := &p.record
	if len(r.frames) == 0 {
		return false
	}
	last := r.frames[len(r.frames)-1]
	return last.Function == "main.main" || last.Function == "runtime.goexit" || last.Function == "runtime.main" ||
		strings.HasPrefix(last.Function, "runtime.run") || strings.HasPrefix(last.Function, "runtime.cgocallback") ||
		r.goroutine.LockedToThread // an initialiser, or a call from C
}

func (p *Parser) endGoroutine() {
	r := &p.record
	if r.phase != inStack {
		r.phase = outside
		return
	}
	r.phase = outside
	if r.function != "" { // its second line is missing
		if frame := p.stacks.Frame(r.function, "", 0); r.isCreator {
			r.goroutine.Creator = frame
		} else {
			r.frames = append(r.frames, frame)
		}
	}
	whole := r.function == "" && (r.ended || p.isOutermost())
	r.function = ""
	if r.goroutine.ID == evidence.NoGoroutine {
		return
	}
	if len(r.frames) == 0 && !r.ended {
		p.disorder(r.header.Number)
	}
	g := r.goroutine
	g.Stack, g.Truncated = p.stacks.Stack(r.frames), g.Truncated || !whole
	g.Words = p.keepWords(r.words)
	p.addGoroutine(g, whole)
}

func (p *Parser) keepWords(words []evidence.Word) []evidence.Word {
	if len(words) > cap(p.words)-len(p.words) {
		p.words = make([]evidence.Word, 0, max(len(words), min(2*cap(p.words), 1<<14), 64))
	}
	p.words = append(p.words, words...)
	return slices.Clip(p.words[len(p.words)-len(words):])
}

func (p *Parser) disorder(line int) {
	if p.result.Disorder++; p.result.Disorder == 1 {
		p.result.FirstDisorder = line
	}
}
