// Package strace reads strace's logs as a stream of calls.
package strace

import (
	"cmp"
	"maps"
	"path"
	"slices"
	"strconv"
	"strings"
	"time"

	"github.com/hangreport/hangreport/report/internal/evidence"
)

// An Event is the start of a call, its end, or both. Each call has one start and one end.
type Event struct {
	Call         *Call
	Starts, Ends bool
	// At is the time of the line.
	At evidence.Instant
}

// Facts is what a log says besides its calls.
type Facts struct {
	Name       string
	Clock      Clock
	Start, End evidence.Instant
	// Lines counts all, and Skipped those that are neither Blank nor strace's.
	Lines, Blank, Skipped, Calls int
	// HasThreads is false for a log made without -f, and HasDurations without -T.
	HasThreads, HasDurations, HasTargets bool
	Signals                              map[string]int
	// Garbled counts the calls that returned with a result which cannot be read, first near line FirstGarbled.
	Garbled, FirstGarbled int
	// Exited says that the last that the log saw was a process ending by itself.
	Exited bool
}

// A parser turns the lines of one file into events.
type parser struct {
	facts Facts
	// unnamed is the thread of lines that name none: from the name of an -ff
	// file, or learnt when the first thread of a log on standard error is named.
	unnamed evidence.ThreadID
	pending map[evidence.ThreadID]*Call
	// broken is the call whose line other output has interrupted.
	broken *Call
	now    evidence.Instant
	// days counts midnights passed, in a log that has only the time of day.
	days   time.Duration
	events []Event
	// names and texts save each call from keeping its line's whole block alive.
	names, texts map[string]string
}

func newParser(name string) *parser {
	p := &parser{facts: Facts{Name: name, Signals: map[string]int{}}, pending: map[evidence.ThreadID]*Call{}, names: map[string]string{}, texts: map[string]string{}}
	if id, err := strconv.ParseUint(strings.TrimPrefix(path.Ext(name), "."), 10, 22); err == nil {
		p.unnamed, p.facts.HasThreads = evidence.ThreadID(id), true
	}
	return p
}

// add reads one line, and appends what it holds to p.events.
func (p *parser) add(l *line) {
	p.facts.Lines++
	if l.kind == started && !l.certain && !p.plausible(l) {
		l.kind = foreign
	}
	// "...SETTLSstrace: Process 7 attached" goes on in a line that may look like anything.
	if l.kind == foreign || p.broken != nil && l.kind == started && l.thread == 0 && l.clock == NoClock && p.facts.Clock != NoClock {
		p.continueBroken(l.text)
		return
	}
	p.tick(l)
	if l.kind != remark {
		p.broken = nil
	}
	thread := cmp.Or(l.thread, p.unnamed)
	p.facts.HasThreads = p.facts.HasThreads || l.thread != 0
	switch l.kind {
	case started:
		p.start(thread, l)
	case resumed:
		p.resume(thread, l)
	case signal:
		p.facts.Signals[p.intern(l.name)]++
	case exited:
		p.abandon(thread)
	}
}

// plausible judges a bare "name(" with no ending. It is how a log of one thread
// ends in a hang, and also how a line of a goroutine dump begins.
func (p *parser) plausible(l *line) bool {
	return familiar(l.name) || p.names[l.name] != "" || strings.Contains(l.rest, "strace: ")
}

var otherCommonCalls = strings.Fields(`futex nanosleep clock_nanosleep wait4 waitid poll ppoll select pselect6 pause
	restart_syscall mmap brk clone clone3 gettid rt_sigaction rt_sigprocmask sched_yield exit_group`)

// familiar reports whether a name is surely that of a system call.
func familiar(name string) bool {
	return firstArguments[name] != 0 || slices.Contains(otherCommonCalls, name)
}

func (p *parser) intern(name string) string {
	kept := p.names[name]
	if kept == "" {
		kept = strings.Clone(name)
		p.names[kept] = kept
	}
	return kept
}

// keep is intern for what may never repeat.
func (p *parser) keep(text string) string {
	const most = 4096
	if text == "" {
		return ""
	}
	kept := p.texts[text]
	if kept == "" {
		if kept = strings.Clone(text); len(p.texts) == most {
			clear(p.texts)
		}
		p.texts[kept] = kept
	}
	return kept
}

func (p *parser) tick(l *line) {
	if l.clock == NoClock {
		return
	}
	first := p.facts.Clock == NoClock
	if first {
		p.facts.Clock = l.clock
	}
	switch {
	case l.clock != p.facts.Clock:
	case l.clock == Relative:
		p.now += l.stamp
	default:
		if l.clock != Epoch && p.now.Sub(l.stamp.Add(p.days)) > 12*time.Hour {
			p.days += 24 * time.Hour
		}
		p.now = l.stamp.Add(p.days)
	}
	if first {
		p.facts.Start = p.now
	}
	p.facts.End = max(p.facts.End, p.now)
}

func (p *parser) start(thread evidence.ThreadID, l *line) {
	if lost := p.pending[thread]; lost != nil {
		p.garbled(lost) // it did return, or the thread could not go on
	}
	p.facts.Calls++
	switch l.name {
	case "exit_group":
		p.facts.Exited = true
	case "execve", "wait4", "waitid":
		p.facts.Exited = false // that was a child
	}
	call := l.call
	call.Thread, call.Name, call.Start, call.Target = thread, p.intern(l.name), p.now, p.keep(call.Target)
	p.facts.HasTargets = p.facts.HasTargets || call.FD != NoFD && call.Target != ""
	event := Event{Call: call, Starts: true, At: p.now}
	if l.ended {
		p.settle(call, l.outcome)
		event.Ends = !call.Open
	} else if !strings.HasSuffix(l.rest, unfinishedMark) {
		p.broken = call
	}
	if !event.Ends {
		p.pending[thread] = call
	}
	p.events = append(p.events, event)
}

func (p *parser) resume(thread evidence.ThreadID, l *line) {
	call := p.pending[thread]
	if first := p.pending[0]; call == nil && first != nil && first.Name == l.name {
		p.unnamed, call = thread, first
		delete(p.pending, 0)
		p.pending[thread], call.Thread = call, thread
	}
	if call == nil || call.Name != l.name {
		return // it began before the log did
	}
	if l.ended {
		p.end(call, l.outcome)
	} else {
		p.broken, call.resumedAt = call, p.facts.Lines
	}
}

// garbled ends a call whose result was lost among other output.
func (p *parser) garbled(call *Call) {
	delete(p.pending, call.Thread)
	if !call.Open {
		p.facts.Garbled++
		p.facts.FirstGarbled = cmp.Or(p.facts.FirstGarbled, call.resumedAt, p.facts.Lines)
	}
	p.events = append(p.events, Event{Call: call, Ends: true, At: p.now})
}

func (p *parser) continueBroken(text string) {
	result, ok := readOutcome(text)
	switch {
	case p.broken != nil && ok:
		p.end(p.broken, result)
		p.broken = nil
	case p.broken != nil && (strings.HasSuffix(text, unfinishedMark) || strings.HasSuffix(text, detachedMark)):
		p.broken = nil
	case text == "":
		p.facts.Blank++
	default:
		p.facts.Skipped++
	}
}

func (p *parser) settle(call *Call, o outcome) {
	call.Duration, call.Timed, call.Result, call.Errno = o.duration, o.timed, o.result, p.keep(o.errno)
	call.Open = o.unknown && call.Name != "exit" && call.Name != "exit_group"
	if call.Timed {
		p.facts.HasDurations = true
		p.facts.End = max(p.facts.End, call.Start.Add(call.Duration))
	}
	if call.Thread == 0 && call.Name == "gettid" && p.unnamed == 0 && call.Result > 0 {
		p.unnamed = evidence.ThreadID(call.Result)
	}
}

func (p *parser) end(call *Call, result outcome) {
	delete(p.pending, call.Thread)
	p.settle(call, result)
	if call.Open {
		p.boundBelow(call)
	}
	p.events = append(p.events, Event{Call: call, Ends: true, At: p.now})
}

// abandon ends the call of a thread that is gone, or that the log leaves behind.
func (p *parser) abandon(thread evidence.ThreadID) {
	call := p.pending[thread]
	if call == nil {
		return
	}
	if call.resumedAt != 0 {
		p.garbled(call)
		return
	}
	delete(p.pending, thread)
	call.Open = call.Name != "exit" && call.Name != "exit_group"
	p.boundBelow(call)
	p.events = append(p.events, Event{Call: call, Ends: true, At: p.now})
}

func (p *parser) boundBelow(call *Call) {
	call.Duration, call.Timed = max(p.now.Sub(call.Start), 0), p.facts.Clock != NoClock
	if p.facts.Clock == Seconds {
		call.Duration = max(call.Duration-time.Second, 0)
	}
}

// finish ends the calls that are still open at the given time.
func (p *parser) finish(at evidence.Instant) {
	p.now = at
	for _, thread := range slices.Sorted(maps.Keys(p.pending)) {
		p.abandon(thread)
	}
}
