package correlate

import (
	"cmp"
	"context"
	"fmt"
	"maps"
	"slices"
	"time"

	"github.com/hangreport/hangreport/report/internal/evidence"
	"github.com/hangreport/hangreport/report/internal/exectrace"
	"github.com/hangreport/hangreport/report/internal/strace"
)

// A joiner makes one pass over the logs and, unless reader is nil, the trace,
// of which it holds the two generations around the log's present line.
type joiner struct {
	calls     *Calls
	reader    *exectrace.Reader
	alignment alignment
	window    evidence.Window
	threads   threadMap
	trace     *evidence.Trace

	// ahead holds each thread's intervals that the log has not passed yet, in order.
	ahead map[evidence.ThreadID]*lane
	ended bool

	// overlap counts the calls within the trace's time, and shared those of them on its threads.
	overlap, shared int64
	names           map[string]*agreement
	stackCalls      map[*evidence.Stack]*agreement
	// reached is the log's latest instant, and first its earliest, on the trace's clock.
	first, reached evidence.Instant
}

// A slot is an interval that awaits its call.
type slot struct {
	*evidence.Interval
	// expected is that of the call that the interval's stack is named for, if it is.
	expected *agreement
	filled   bool
}

// A lane is one thread's slots.
type lane struct {
	slots []slot
	// passed is when the last slot that was dropped ended.
	passed evidence.Instant
}

// An agreement counts, for one name of call, how often the trace expects it, how
// often the log has it, and how many of the trace's intervals wholly hold one.
type agreement struct {
	expected, logged, matched int64
	// byChance is how many of the matched would fit with the clocks out of step too.
	byChance float64
}

func newJoiner(reader *exectrace.Reader, a alignment, set *evidence.Set) *joiner {
	j := &joiner{
		calls: newCalls(set.Manifest), reader: reader, alignment: a, window: set.Window, threads: newThreadMap(set.Proc),
		ahead: map[evidence.ThreadID]*lane{}, names: map[string]*agreement{}, stackCalls: map[*evidence.Stack]*agreement{},
	}
	reader.OnCall = func(interval *evidence.Interval) {
		expected, known := j.stackCalls[interval.Stack]
		if !known {
			if name := CallNamedBy(interval.Stack); name != "" {
				expected = j.agreement(name)
			}
			j.stackCalls[interval.Stack] = expected
		}
		l := j.lane(interval.Thread)
		if n := len(l.slots); n == cap(l.slots) {
			l.slots = slices.Grow(l.slots, n)
		}
		l.slots = append(l.slots, slot{Interval: interval, expected: expected})
	}
	j.ended = !reader.Next()
	return j
}

func (j *joiner) run(ctx context.Context, stream *strace.Stream) {
	unfinished := map[*strace.Call]*Call{}
	events := 0
	for event := range stream.Events() {
		if events++; events%(1<<12) == 0 && ctx.Err() != nil {
			break
		}
		var call *Call
		if event.Starts {
			call = j.calls.start(event.Call)
			j.place(call)
		} else {
			call = unfinished[event.Call]
			delete(unfinished, event.Call)
		}
		if !event.Ends {
			unfinished[event.Call] = call
			continue
		}
		if j.reader != nil {
			if j.threads.learn(call.Call); !j.clip(call) {
				continue
			}
		}
		j.calls.end(call)
	}
	j.calls.Logs = append(j.calls.Logs, stream.Facts()...)
	if j.reader != nil {
		j.passAll(j.reached)
		j.reader.OnCall = nil
		j.trace = j.reader.Finish()
	}
}

// place finds the goroutine that was in a system call on the call's thread when it began.
func (j *joiner) place(call *Call) {
	if j.reader == nil {
		return
	}
	trace := j.reader.Trace()
	call.At = j.alignment.toTrace(call.Start, trace)
	j.first, j.reached = cmp.Or(j.first, call.At), max(j.reached, call.At)
	for !j.ended && j.reader.Settled() <= call.At {
		j.passAll(j.reader.Settled())
		j.ended = !j.reader.Next()
		maps.DeleteFunc(j.calls.wouldBlock, func(id evidence.GoID, _ *Call) bool { return !j.reader.Alive(id) })
	}
	if call.At < trace.Start && j.window.Since.IsZero() || call.At > trace.End {
		return
	}
	j.overlap++
	thread := j.threads.inTrace(call.Thread)
	if !trace.Threads[thread] {
		return
	}
	j.shared++
	if call.Owner == Unattributed {
		call.Owner = evidence.Runtime // or a raw call, which the trace does not see
	}
	named, l := j.agreement(call.Name), j.lane(thread)
	named.logged++
	if j.pass(l, call.At); len(l.slots) == 0 || l.slots[0].Start > call.At {
		return
	}
	switch s := &l.slots[0]; {
	case s.expected == named:
		if !s.filled && (s.End == 0 || call.At.Add(call.Duration) <= s.End) {
			s.filled = true
			named.matched++
			named.byChance += l.chanceToFit(call)
		}
	case call.Wakes, call.Name == "rt_sigreturn", housekeeping[call.Name] && s.expected != nil:
		return // the runtime's, on its way into the call or out of it
	}
	call.Interval = l.slots[0].Interval
	call.Owner = call.Interval.Owner
}

func (j *joiner) lane(thread evidence.ThreadID) *lane {
	l := j.ahead[thread]
	if l == nil {
		l = &lane{}
		j.ahead[thread] = l
	}
	return l
}

// pass drops a thread's intervals that ended before an instant.
func (j *joiner) pass(l *lane, at evidence.Instant) {
	for ; len(l.slots) > 0 && l.slots[0].End != 0 && l.slots[0].End < at; l.slots = l.slots[1:] {
		s := &l.slots[0]
		if s.expected != nil && !s.Predates && s.Start >= j.first {
			s.expected.expected++
		}
		l.passed, s.Interval = s.End, nil
	}
}

// chanceToFit is the share of the moments since the slot before at which a call of this length would lie within the first slot.
func (l *lane) chanceToFit(call *Call) float64 {
	s := l.slots[0]
	if s.End == 0 || l.passed == 0 || s.End <= l.passed {
		return 0
	}
	return float64(s.End.Sub(s.Start)-call.Duration) / float64(s.End.Sub(l.passed))
}

func (j *joiner) passAll(at evidence.Instant) {
	for _, l := range j.ahead {
		j.pass(l, at)
	}
}

func (j *joiner) agreement(name string) *agreement {
	a := j.names[name]
	if a == nil {
		a = &agreement{}
		j.names[name] = a
	}
	return a
}

// soundShare is the fewest calls that must agree. On one run all do.
const soundShare = 0.9

// isSound also requires half of the way from chance to all, since a thread that does
// little but make one call has nearly any moment inside such a call.
func (a agreement) isSound(possible int64) bool {
	chance := a.byChance / float64(max(a.matched, 1))
	return float64(a.matched) >= max(soundShare, (1+chance)/2)*float64(possible)
}

// flaw says why the pass cannot be trusted, or nothing.
func (j *joiner) flaw() string {
	var sum agreement
	for _, a := range j.names {
		if a.logged > 0 && a.expected+a.matched > 0 {
			sum = agreement{sum.expected + a.expected, sum.logged + a.logged, sum.matched + a.matched, sum.byChance + a.byChance}
		}
	}
	// A filter on the log lowers one share and raw calls lower the other, so either will do.
	possible := max(min(sum.expected, sum.logged), sum.matched)
	switch {
	case j.trace == nil:
		return "the trace could not be read"
	case j.overlap == 0:
		return fmt.Sprintf("the log and the trace do not overlap in time (%v apart), so they are of different runs or different moments",
			max(j.first.Sub(j.trace.End), j.trace.Start.Sub(j.reached), 0).Round(time.Millisecond))
	case j.shared == 0:
		return "the log and the trace have no thread in common: they are of different runs, or strace attached from another PID namespace"
	case !sum.isSound(possible):
		return fmt.Sprintf("only %d of %d calls fall where the trace has them, so the two are of different runs, or their clocks disagree", sum.matched, possible)
	case sum.matched == 0 && !j.alignment.exact:
		return "no call confirms the offset between the two clocks"
	}
	return ""
}

func (j *joiner) method() string {
	if j.threads.translated {
		return j.alignment.method + ", with thread ids mapped across a PID namespace"
	}
	return j.alignment.method
}
