package correlate

import (
	"cmp"
	"slices"
	"strings"
	"time"

	"github.com/hangreport/hangreport/collect/bundle"
	"github.com/hangreport/hangreport/report/internal/evidence"
	"github.com/hangreport/hangreport/report/internal/strace"
)

// Unattributed owns the calls that no goroutine is known to have made, and that are not typical of the runtime.
const Unattributed evidence.Owner = "unattributed"

// A Call is a system call with what the trace says of it.
type Call struct {
	*strace.Call
	Owner evidence.Owner
	// Interval is the goroutine's side of the call. It is nil if there is none.
	Interval *evidence.Interval
	// At is the call's start on the trace's clock. It is zero if the two are not joined.
	At evidence.Instant
	// Earlier is the time in earlier tries that signals interrupted.
	Earlier time.Duration
	// TargetInferred says that Target comes from the call that opened the descriptor.
	TargetInferred bool
}

// A CallKind is a row of the table of calls.
type CallKind struct {
	Name  string
	Owner evidence.Owner
}

// CallStats sums up the calls of one kind.
type CallStats struct {
	Calls, Errors, Open int64
	Durations           evidence.Histogram
	// Errnos divides Errors.
	Errnos map[string]int64
}

// A GoroutineCall names the calls of one name by one goroutine.
type GoroutineCall struct {
	Goroutine evidence.GoID
	Name      string
}

// A Tally counts calls and their time.
type Tally struct {
	Calls int64
	Time  time.Duration
}

// Calls is the aggregate of the strace logs.
type Calls struct {
	Logs []strace.Facts
	// Attributed counts the calls tied to a goroutine, apart from the observer's own.
	Total, Attributed int64
	ByKind            map[CallKind]*CallStats
	ByGoroutine       map[GoroutineCall]*Tally
	// Longest holds the program's longest calls, longest first.
	Longest []*Call
	// Open holds the calls that never returned.
	Open []*Call
	// Method says how the logs were joined to the trace. If they were not, Unjoined says why.
	Method, Unjoined string

	threads map[evidence.ThreadID]*threadLog
	// wouldBlock holds each goroutine's last call, if that sent it to the poller.
	wouldBlock map[evidence.GoID]*Call
	opened     map[bundle.FD]string
	// observerFDs tell the shim's calls before and after the trace.
	observerFDs []bundle.FD
}

type threadLog struct {
	// recent is a ring of the last calls, of all that have ended.
	recent []*Call
	ended  int
}

const (
	longestKept = 20
	recentKept  = 24
	// maxTallies bounds the rows by goroutine. Past it, the less busy half goes.
	maxTallies = 200_000
)

func newCalls(m *bundle.Manifest) *Calls {
	c := &Calls{
		ByKind: map[CallKind]*CallStats{}, ByGoroutine: map[GoroutineCall]*Tally{},
		threads: map[evidence.ThreadID]*threadLog{}, wouldBlock: map[evidence.GoID]*Call{}, opened: map[bundle.FD]string{},
	}
	if m != nil {
		c.observerFDs = m.ObserverFDs
	}
	return c
}

// Recent returns the last calls of a thread of the log, oldest first.
func (c *Calls) Recent(thread evidence.ThreadID) []*Call {
	log := c.threads[thread]
	if log == nil {
		return nil
	}
	oldest := log.ended % len(log.recent)
	return slices.Concat(log.recent[oldest:], log.recent[:oldest])
}

// housekeeping lists the calls that the runtime makes for itself.
var housekeeping = setOf(`futex epoll_pwait epoll_wait epoll_ctl epoll_create1 eventfd2 nanosleep sched_yield sched_getaffinity
	tgkill getpid gettid rt_sigaction rt_sigprocmask rt_sigreturn sigaltstack clone clone3 set_robust_list rseq
	mmap munmap madvise mprotect prctl arch_prctl restart_syscall exit exit_group`)

func setOf(names string) map[string]bool {
	set := map[string]bool{}
	for name := range strings.FieldsSeq(names) {
		set[name] = true
	}
	return set
}

// start returns the record of a call that has begun, owned as its name suggests.
func (c *Calls) start(raw *strace.Call) *Call {
	call := &Call{Call: raw, Owner: Unattributed}
	if housekeeping[raw.Name] {
		call.Owner = evidence.Runtime
	} else if slices.Contains(c.observerFDs, raw.FD) && strings.HasPrefix(raw.Target, "pipe:") {
		call.Owner = evidence.Observer
	}
	if raw.Target == "" && raw.FD != strace.NoFD {
		raw.Target = c.opened[raw.FD]
		call.TargetInferred = raw.Target != ""
	}
	log := c.threads[raw.Thread]
	if log != nil {
		if last := log.recent[(log.ended-1)%recentKept]; last.Restarted() && last.Name == raw.Name && last.FD == raw.FD {
			call.Earlier = last.Earlier + raw.Start.Sub(last.Start)
		}
	}
	return call
}

func (c *Calls) end(call *Call) {
	c.Total++
	kind := CallKind{call.Name, call.Owner}
	stats := c.ByKind[kind]
	if stats == nil {
		stats = &CallStats{Errnos: map[string]int64{}}
		c.ByKind[kind] = stats
	}
	stats.Calls++
	// The result of rt_sigreturn is whatever the interrupted code had in that register.
	if call.Errno != "" && !call.Restarted() && call.Name != "rt_sigreturn" {
		stats.Errors++
		stats.Errnos[call.Errno]++
	}
	if call.Timed {
		stats.Durations.Add(call.Duration)
	}
	if call.Open {
		stats.Open++
		c.Open = append(c.Open, call)
	}
	if call.Interval != nil && call.Owner != evidence.Observer {
		c.attribute(call)
	}
	if call.Timed && (call.Owner == evidence.Program || call.Owner == Unattributed) {
		c.rank(call)
	}
	c.followDescriptors(call)

	log := c.threads[call.Thread]
	if log == nil {
		log = &threadLog{}
		c.threads[call.Thread] = log
	}
	if len(log.recent) < recentKept {
		log.recent = append(log.recent, call)
	} else {
		log.recent[log.ended%recentKept] = call
	}
	log.ended++
}

func (c *Calls) attribute(call *Call) {
	id := call.Interval.Goroutine
	c.Attributed++
	key := GoroutineCall{id, call.Name}
	tally := c.ByGoroutine[key]
	if tally == nil {
		tally = &Tally{}
		c.ByGoroutine[key] = tally
	}
	tally.Calls++
	tally.Time += call.Duration
	if len(c.ByGoroutine) > maxTallies {
		for _, quiet := range c.Busiest()[maxTallies/2:] {
			delete(c.ByGoroutine, quiet)
		}
	}
	if call.Errno == "EAGAIN" || call.Errno == "EINPROGRESS" {
		c.wouldBlock[id] = call
	} else {
		delete(c.wouldBlock, id)
	}
}

// Busiest returns the keys of ByGoroutine, those with the most time first.
func (c *Calls) Busiest() []GoroutineCall {
	keys := make([]GoroutineCall, 0, len(c.ByGoroutine))
	for key := range c.ByGoroutine {
		keys = append(keys, key)
	}
	slices.SortFunc(keys, func(a, b GoroutineCall) int {
		x, y := c.ByGoroutine[a], c.ByGoroutine[b]
		return cmp.Or(cmp.Compare(y.Time, x.Time), cmp.Compare(y.Calls, x.Calls), cmp.Compare(a.Goroutine, b.Goroutine), cmp.Compare(a.Name, b.Name))
	})
	return keys
}

func (c *Calls) rank(call *Call) {
	if n := len(c.Longest); n == longestKept && call.Duration <= c.Longest[n-1].Duration {
		return
	}
	i, _ := slices.BinarySearchFunc(c.Longest, call.Duration, func(other *Call, d time.Duration) int { return cmp.Compare(d, other.Duration) })
	c.Longest = slices.Insert(c.Longest, i, call)
	c.Longest = c.Longest[:min(len(c.Longest), longestKept)]
}

// followDescriptors remembers what each descriptor was opened on, for logs made without -y.
func (c *Calls) followDescriptors(call *Call) {
	switch call.Name {
	case "open", "openat", "openat2", "creat":
		if call.Errno == "" && !call.Open {
			c.opened[bundle.FD(call.Result)] = call.Target
		}
	case "connect":
		c.opened[call.FD] = call.Target
	case "close":
		delete(c.opened, call.FD)
	case "socket", "accept", "accept4", "dup", "dup2", "dup3":
		delete(c.opened, bundle.FD(call.Result))
	case "execve":
		clear(c.opened)
	}
}

// IsHousekeeping reports whether the runtime makes calls of this name for itself.
func IsHousekeeping(name string) bool { return housekeeping[name] }
