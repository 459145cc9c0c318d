// Package correlate joins the runtime's view of a process to the kernel's.
package correlate

import (
	"cmp"
	"context"
	"fmt"
	"slices"
	"strings"
	"time"

	"github.com/hangreport/hangreport/report/internal/evidence"
	"github.com/hangreport/hangreport/report/internal/exectrace"
	"github.com/hangreport/hangreport/report/internal/strace"
)

// Evidence is a Set with its streams read and joined.
type Evidence struct {
	*evidence.Set
	// Trace and Calls are nil without a readable trace and without an strace log.
	Trace *evidence.Trace
	Calls *Calls
	// Processes holds each process that the snapshots show, or the one that the other evidence does.
	Processes []*Process

	threads threadMap
}

// OuterThread returns the id that the kernel's evidence has for a thread of the trace.
func (e *Evidence) OuterThread(thread evidence.ThreadID) evidence.ThreadID {
	return cmp.Or(e.threads.outer[thread], thread)
}

// StraceCommand records a log that can be joined to a trace.
const StraceCommand = "strace -f -ttt -T -yy -s 0 -o strace.log -p PID"

// Join streams the traces and the strace logs of a set.
func Join(ctx context.Context, set *evidence.Set) *Evidence {
	e := &Evidence{Set: set, threads: newThreadMap(set.Proc)}
	if len(set.StraceLogs) == 0 {
		e.Trace = e.newReader(ctx, &set.Warnings).Finish()
	} else {
		e.joinLogs(ctx)
	}
	e.Processes = e.findProcesses()
	return e
}

func (e *Evidence) newReader(ctx context.Context, warnings *evidence.Warnings) *exectrace.Reader {
	return exectrace.NewReader(ctx, e.TraceParts, &e.Stacks, warnings)
}

func (e *Evidence) joinLogs(ctx context.Context) {
	best, others := splitByClock(e.StraceLogs)
	alignments, why := e.align(ctx, best)
	for _, a := range alignments {
		// Nothing of a pass is kept until it has proved sound.
		var warnings evidence.Warnings
		j := newJoiner(e.newReader(ctx, &warnings), a, e.Proc)
		j.run(ctx, strace.NewStream(best.sources, &warnings))
		if why = j.flaw(); why == "" {
			e.Trace, e.Calls, e.threads = j.trace, j.calls, j.threads
			e.Calls.Method = j.method()
			e.Warnings.List, e.Warnings.Dropped = append(e.Warnings.List, warnings.List...), e.Warnings.Dropped+warnings.Dropped
			break
		}
	}
	if e.Calls == nil {
		e.Trace, e.Calls = e.newReader(ctx, &e.Warnings).Finish(), newCalls()
		others = append(others, best)
		if e.Calls.Unjoined = why; e.Trace != nil {
			e.Warnings.Add(evidence.Position{File: best.sources[0].Name}, "no call is attributed to a goroutine: "+why)
		}
	}
	for _, logs := range others {
		(&joiner{calls: e.Calls}).run(ctx, strace.NewStream(logs.sources, &e.Warnings))
	}
}

// A logGroup is the logs with one kind of clock, which can be merged.
type logGroup struct {
	clock      strace.Clock
	start      evidence.Instant
	hasThreads bool
	sources    []evidence.Source
}

func splitByClock(logs []evidence.Source) (best *logGroup, others []*logGroup) {
	var groups []*logGroup
	for _, log := range logs {
		stream := strace.NewStream([]evidence.Source{log}, &evidence.Warnings{})
		const enough = 200 // on standard error, lines name threads only once there are two
		n := 0
		for range stream.Events() {
			if n++; n == enough {
				break
			}
		}
		facts := stream.Facts()[0]
		i := slices.IndexFunc(groups, func(g *logGroup) bool { return g.clock == facts.Clock })
		if i < 0 {
			i, groups = len(groups), append(groups, &logGroup{clock: facts.Clock, start: facts.Start})
		}
		g := groups[i]
		g.sources, g.start, g.hasThreads = append(g.sources, log), min(g.start, facts.Start), g.hasThreads || facts.HasThreads
	}
	slices.SortFunc(groups, func(a, b *logGroup) int { return cmp.Compare(b.clock, a.clock) })
	return groups[0], groups[1:]
}

// A joiner makes one pass over the logs and, unless reader is nil, the trace.
type joiner struct {
	calls     *Calls
	reader    *exectrace.Reader
	alignment alignment
	threads   threadMap
	trace     *evidence.Trace

	// overlap counts the calls within the trace's time, and shared those of them on its threads.
	overlap, shared int64
	names           map[string]*agreement
	stackCalls      map[*evidence.Stack]string
	// reached is the log's latest instant, and first its earliest, on the trace's clock.
	first, reached evidence.Instant
}

// An agreement counts, for one name of call, how often the trace expects it, how
// often the log has it, and how often the log's lies within the trace's.
type agreement struct{ expected, logged, matched int64 }

func newJoiner(reader *exectrace.Reader, a alignment, proc *evidence.Proc) *joiner {
	j := &joiner{
		calls: newCalls(), reader: reader, alignment: a, threads: newThreadMap(proc),
		names: map[string]*agreement{}, stackCalls: map[*evidence.Stack]string{},
	}
	reader.OnCallEnd = func(interval *evidence.Interval) {
		if name := j.expectedCall(interval); name != "" && j.first != 0 && interval.Start >= j.first && interval.End <= j.reached {
			j.agreement(name).expected++
		}
	}
	reader.Begin()
	return j
}

func (j *joiner) run(ctx context.Context, stream *strace.Stream) {
	unfinished := map[*strace.Call]*Call{}
	for event := range stream.Events() {
		if j.calls.Total%(1<<16) == 0 && ctx.Err() != nil {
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
			j.threads.learn(call.Call)
		}
		j.calls.end(call)
	}
	j.calls.Logs = append(j.calls.Logs, stream.Facts()...)
	if j.reader != nil {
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
	if call.At < trace.Start || !j.reader.AdvanceTo(call.At) {
		return
	}
	j.overlap++
	thread := j.threads.inTrace(call.Thread)
	if !trace.Threads[thread] {
		return
	}
	j.shared++
	tally := j.agreement(call.Name)
	tally.logged++
	call.Owner = evidence.Runtime // or a raw call, which the trace does not see
	interval := j.reader.CallOn(thread)
	if interval == nil {
		return
	}
	switch expected := j.expectedCall(interval); {
	case expected == call.Name:
		tally.matched++
	case call.Wakes, call.Name == "rt_sigreturn", housekeeping[call.Name] && expected != "":
		return // the runtime's, on its way into the call or out of it
	}
	call.Interval, call.Owner = interval, interval.Owner
}

func (j *joiner) agreement(name string) *agreement {
	a := j.names[name]
	if a == nil {
		a = &agreement{}
		j.names[name] = a
	}
	return a
}

func (j *joiner) expectedCall(interval *evidence.Interval) string {
	name, known := j.stackCalls[interval.Stack]
	if !known {
		name = CallNamedBy(interval.Stack)
		j.stackCalls[interval.Stack] = name
	}
	return name
}

var wrapperNames = map[string]string{
	"pread": "pread64", "pwrite": "pwrite64", "fstatat": "newfstatat", "getdents": "getdents64", "seek": "lseek",
	"fcntlflock": "fcntl", "fcntlint": "fcntl", "fcntlptr": "fcntl", "readlen": "read", "copyfilerange": "copy_file_range",
	"epollwait": "epoll_wait", "ioctlptr": "ioctl", "recvfrominet4": "recvfrom", "recvfrominet6": "recvfrom",
}

// CallNamedBy returns the system call that a stack's innermost wrapper is named for, or nothing.
func CallNamedBy(stack *evidence.Stack) string {
	for _, f := range stack.All() {
		pkg, name := f.Package(), strings.ToLower(f.Name())
		switch {
		case pkg == "runtime", strings.HasPrefix(pkg, "internal/runtime/"):
		case pkg != "syscall" && !strings.HasSuffix(pkg, "/unix"):
			return ""
		case !strings.Contains(name, "syscall"):
			return cmp.Or(wrapperNames[name], name)
		}
	}
	return ""
}

// soundShare is how many calls must agree. On one run all do; by chance, on a
// thread that does little but make one call, about half.
const soundShare = 0.9

// flaw says why the pass cannot be trusted, or nothing.
func (j *joiner) flaw() string {
	var sum agreement
	for _, a := range j.names {
		if a.logged > 0 && a.expected+a.matched > 0 {
			sum = agreement{sum.expected + a.expected, sum.logged + a.logged, sum.matched + a.matched}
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
	case float64(sum.matched) < soundShare*float64(possible):
		return fmt.Sprintf("only %d of %d calls fall where the trace has them, so the two are of different runs", sum.matched, possible)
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

// A threadMap translates the log's thread ids to the trace's, which differ across a PID namespace.
type threadMap struct {
	inner, outer map[evidence.ThreadID]evidence.ThreadID
	translated   bool
}

func newThreadMap(proc *evidence.Proc) threadMap {
	m := threadMap{inner: map[evidence.ThreadID]evidence.ThreadID{}, outer: map[evidence.ThreadID]evidence.ThreadID{}}
	if proc != nil {
		for inner, outer := range proc.HostIDs {
			m.inner[outer], m.outer[inner] = inner, outer
		}
	}
	return m
}

// learn reads a thread's own idea of its id from gettid, which each of Go's threads calls as it starts.
func (m *threadMap) learn(call *strace.Call) {
	if inner := evidence.ThreadID(call.Result); call.Name == "gettid" && inner > 0 && inner != call.Thread {
		m.inner[call.Thread], m.outer[inner] = inner, call.Thread
	}
}

func (m *threadMap) inTrace(thread evidence.ThreadID) evidence.ThreadID {
	if inner, ok := m.inner[thread]; ok {
		m.translated = true
		return inner
	}
	if _, taken := m.outer[thread]; taken {
		return 0 // the number means another thread inside
	}
	return thread
}
