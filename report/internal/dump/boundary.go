package dump

import (
	"slices"
	"strings"
	"time"

	"github.com/hangreport/hangreport/report/internal/evidence"
)

// No mark says where one dump ends and the next begins. What the runtime prints
// first is a crash's message, or else the goroutine that asked, as running.

type openDump struct {
	*evidence.Snapshot
	// index finds a goroutine by its id.
	index map[evidence.GoID]int32
	// last describes the latest goroutine.
	last struct {
		whole bool
		at    evidence.Position
		time  time.Time
	}
	// perThread says that GOTRACEBACK=crash is repeating the signal for each thread.
	perThread bool
}

// A preamble is the message before a crash's dump.
type preamble struct {
	cause evidence.Cause
	fatal string
	tests []string
	// listing says that the lines are the names of running tests.
	listing bool
	// age counts the unrelated lines since.
	age int
	// nextThread says that the rule between two threads' tracebacks was seen.
	nextThread bool
}

const deadlockMessage = "all goroutines are asleep - deadlock!"

// add reports whether text is part of a preamble.
func (p *preamble) add(text string) bool {
	fatal, isFatal := strings.CutPrefix(text, "fatal error: ")
	switch {
	case strings.Contains(text, "fatal error: "+deadlockMessage), isFatal && strings.HasSuffix(fatal, "- deadlock!"):
		*p = preamble{cause: evidence.Deadlocked, fatal: deadlockMessage}
	case strings.Contains(text, "panic: test timed out after "):
		*p = preamble{cause: evidence.TestTimeout}
	case strings.HasSuffix(text, "SIGQUIT: quit"), strings.HasSuffix(text, "SIGABRT: abort"):
		*p = preamble{cause: evidence.Signalled, nextThread: p.nextThread}
	case isFatal:
		*p = preamble{cause: evidence.Crashed, fatal: strings.Clone(fatal)}
	case strings.HasPrefix(text, "panic: "), strings.HasPrefix(text, "SIGSEGV: "), strings.HasPrefix(text, "SIGBUS: "):
		*p = preamble{cause: evidence.Crashed}
	case text == "-----":
		p.nextThread = true
	case text == "running tests:" && p.cause == evidence.TestTimeout:
		p.listing = true
	case p.listing && strings.HasSuffix(text, "s)") && strings.Count(text, " ") == 1:
		p.tests = append(p.tests, strings.Clone(text))
	default:
		if p.age++; p.age > patience {
			*p = preamble{}
		}
		return false
	}
	return true
}

func (p *preamble) blank() { p.listing = p.listing && len(p.tests) == 0 }

func leads(g *evidence.Goroutine) bool { return g.State == "running" || g.ID == evidence.NoGoroutine }

func (p *Parser) mayBeginDump(g *evidence.Goroutine) bool {
	return p.dump == nil || leads(g) || p.preamble.cause != "" || p.dump.has(g.ID)
}

func (d *openDump) has(id evidence.GoID) bool {
	_, ok := d.index[id]
	return ok
}

// applyPreamble begins a dump at the header just read, if a crash's message led up to it.
func (p *Parser) applyPreamble() {
	before := p.preamble
	p.preamble = preamble{}
	switch {
	case before.cause == "":
	case before.nextThread && p.dump != nil && p.dump.Cause != evidence.Requested:
		p.dump.perThread = true
	case before.cause != evidence.Crashed || leads(&p.record.goroutine) || p.dump == nil:
		p.strays = 0
		p.beginDump(p.position(), p.record.time)
		p.dump.Cause, p.dump.Fatal, p.dump.RunningTests = before.cause, before.fatal, before.tests
	}
}

func (p *Parser) position() evidence.Position {
	return evidence.Position{File: p.file, Line: p.record.header.Number}
}

func (p *Parser) beginDump(at evidence.Position, when time.Time) {
	p.endDump()
	p.dump = &openDump{Snapshot: &evidence.Snapshot{At: at, Time: when, Cause: evidence.Requested}, index: map[evidence.GoID]int32{}}
}

func (p *Parser) addGoroutine(g evidence.Goroutine, whole bool) {
	d := p.dump
	switch {
	case d == nil:
		p.beginDump(p.position(), p.record.time)
		p.dump.Cut = p.strays > 0 && !leads(&g)
	case d.perThread && d.has(g.ID):
		if old := &d.Goroutines[d.index[g.ID]]; len(old.Stack.Frames) == 0 {
			*old = g
		}
		return
	case d.has(g.ID):
		p.beginRepeatedDump(&g)
	case len(d.Goroutines) > 0 && !d.perThread && leads(&g) && len(g.Stack.Frames) > 0 &&
		(p.record.afterForeign && leads(&d.Goroutines[0]) || g.Stack.Has("runtime/pprof.writeGoroutineStacks", "runtime/debug.Stack")) &&
		(leads(&d.Goroutines[0]) || d.Cause != evidence.Requested):
		p.beginDump(p.position(), p.record.time)
	}
	d, p.strays = p.dump, 0
	d.append(g)
	d.last.whole, d.last.at, d.last.time = whole, p.position(), p.record.time
}

// beginRepeatedDump begins a dump because g's id was seen already. If the
// goroutine before g was running, it is the one that asked for the new dump.
func (p *Parser) beginRepeatedDump(g *evidence.Goroutine) {
	old := p.dump
	n := len(old.Goroutines) - 1
	asker := old.Goroutines[n]
	if n == 0 || leads(g) || !leads(&asker) || asker.ID == g.ID || len(asker.Stack.Frames) == 0 {
		p.beginDump(p.position(), p.record.time)
		return
	}
	old.Goroutines = old.Goroutines[:n]
	delete(old.index, asker.ID)
	p.beginDump(old.last.at, old.last.time)
	p.dump.append(asker)
}

func (d *openDump) append(g evidence.Goroutine) {
	d.index[g.ID] = int32(len(d.Goroutines))
	if n := len(d.Goroutines); n == cap(d.Goroutines) {
		d.Goroutines = slices.Grow(d.Goroutines, n) // append would copy a large dump five times over
	}
	d.Goroutines = append(d.Goroutines, g)
}

func (p *Parser) endDump() {
	d := p.dump
	if p.dump = nil; d == nil || len(d.Goroutines) == 0 {
		return
	}
	d.Count = len(d.Goroutines)
	// Main is missing only from a dump that was trimmed, or after runtime.Goexit.
	d.Cut = d.Cut || !d.last.whole || d.Whole() && !d.has(evidence.MainGoroutine) && d.Cause != evidence.Deadlocked
	p.keep(d.Snapshot)
}

// keptWhole is how many of one writer's latest large snapshots keep their goroutines.
const keptWhole = 8

// keep adds a snapshot to the result. A log may hold hundreds of large dumps:
// those in the middle keep only their count.
func (p *Parser) keep(s *evidence.Snapshot) {
	const large = 1000
	p.result.Snapshots = append(p.result.Snapshots, s)
	if len(s.Goroutines) < large {
		return
	}
	var whole []*evidence.Snapshot
	for _, old := range slices.Backward(p.result.Snapshots[1:]) {
		if len(old.Goroutines) >= large {
			whole = append(whole, old)
		}
	}
	if len(whole) > keptWhole {
		whole[keptWhole].Goroutines = nil
	}
}
