package evidence

import (
	"time"

	"github.com/hangreport/hangreport/collect/bundle"
)

// A ThreadID is the kernel's id of a thread, or 0 if it is not known.
type ThreadID = bundle.ThreadID

// A ProcID numbers one of the scheduler's Ps.
type ProcID int64

// NoProc stands for an unknown P.
const NoProc ProcID = -1

// An Instant is a reading, in nanoseconds, of the clock of one trace or one log.
type Instant int64

// Sub returns the time from earlier to t.
func (t Instant) Sub(earlier Instant) time.Duration { return time.Duration(t - earlier) }

// Add returns the instant d later.
func (t Instant) Add(d time.Duration) Instant { return t + Instant(d) }

// A State is a state of a goroutine or of a P in a trace.
type State uint8

// The states. A P is Idle, Running, or in Syscall while its goroutine is.
const (
	Created State = iota
	Runnable
	Running
	Syscall
	Waiting
	Exited
	Idle
	NumStates
)

func (s State) String() string {
	return [...]string{"created", "runnable", "running", "syscall", "waiting", "exited", "idle"}[s]
}

// An Edge counts one kind of transition. Time is that spent in From beforehand.
type Edge struct {
	From, To State
	Count    int64
	Time     time.Duration
}

// Activity is where some goroutines, or some Ps, spent their time.
type Activity struct {
	Edges []Edge
	// Open is the time in states that had not ended with the trace.
	Open [NumStates]time.Duration
	// Blocked divides all the time in Waiting, open or not.
	Blocked []Blocked
	// LongestCall is the longest system call or cgo call that ended.
	LongestCall time.Duration
}

// Blocked is the time spent in one kind of wait.
type Blocked struct {
	Wait Wait
	Time time.Duration
	// Longest is the longest of those waits that ended.
	Longest time.Duration
}

// AddEdge counts transitions.
func (a *Activity) AddEdge(e Edge) {
	for i := range a.Edges {
		if old := &a.Edges[i]; old.From == e.From && old.To == e.To {
			old.Count += e.Count
			old.Time += e.Time
			return
		}
	}
	a.Edges = append(a.Edges, e)
}

// AddBlocked counts time in a wait.
func (a *Activity) AddBlocked(b Blocked) {
	for i := range a.Blocked {
		if a.Blocked[i].Wait == b.Wait {
			a.Blocked[i].Time += b.Time
			a.Blocked[i].Longest = max(a.Blocked[i].Longest, b.Longest)
			return
		}
	}
	a.Blocked = append(a.Blocked, b)
}

// Merge adds other to a.
func (a *Activity) Merge(other *Activity) {
	for _, e := range other.Edges {
		a.AddEdge(e)
	}
	for _, b := range other.Blocked {
		a.AddBlocked(b)
	}
	for state, d := range other.Open {
		a.Open[state] += d
	}
	a.LongestCall = max(a.LongestCall, other.LongestCall)
}

// Longest returns the longest wait of a kind that ended.
func (a *Activity) Longest(wait Wait) time.Duration {
	for _, b := range a.Blocked {
		if b.Wait == wait {
			return b.Longest
		}
	}
	if wait.InKernel() {
		return a.LongestCall
	}
	return 0
}

// Time returns all the time in a state, open or not.
func (a *Activity) Time(state State) time.Duration {
	total := a.Open[state]
	for _, e := range a.Edges {
		if e.From == state {
			total += e.Time
		}
	}
	return total
}

// A Span is a stretch of time in one state.
type Span struct {
	Start, End Instant
	State      State
	Wait       Wait
	Thread     ThreadID
}

// A Life is what a trace shows of one goroutine.
type Life struct {
	ID, Parent GoID
	// Entry is what the goroutine was started to run.
	Entry *Frame
	Owner Owner
	Activity
	// Now is the state at the end. Its Start is that of the trace if the state is older.
	Now Span
	// Stack is the last one seen.
	Stack *Stack
	// Call is the system call in progress, if any.
	Call *Interval
	// Recent holds the last spans before Now, oldest first.
	Recent []Span
	// Receiver last ended a send of this goroutine's at the line where it now stands, if any did.
	Receiver GoID
	// TimerWakes counts the times that a timer woke it.
	TimerWakes int64
	// SleepsAt is where the last of them found it.
	SleepsAt *Stack
	// Hogging is the time in long turns on a P that preemption had to end, and
	// Preemptions their number.
	Hogging     time.Duration
	Preemptions int64
	// BusyAt is where it was last preempted.
	BusyAt *Stack
}

// GroupName returns the key of the goroutine's Group.
func (l *Life) GroupName() string {
	switch {
	case l.ID == MainGoroutine:
		return "main.main"
	case l.Entry == nil:
		return "(no stack seen)"
	}
	return l.Entry.Function
}

// An Interval is the time that a goroutine spent in one system call or cgo call.
type Interval struct {
	Goroutine GoID
	Owner     Owner
	Thread    ThreadID
	Proc      ProcID
	Stack     *Stack
	// End is zero while the call is open, and HandedOff while it has its P.
	Start, End, HandedOff Instant
	// Predates says that the call began before the trace, and Start is the trace's.
	Predates bool
}

// A Group is the goroutines that were started to run one function.
type Group struct {
	Name  string
	Owner Owner
	// Count is all that the trace saw, and Alive those left at its end.
	Count, Alive int
	Activity
}

// A Trace is the aggregate of an execution trace. Its size follows the number of
// live goroutines and of distinct stacks, not of events.
type Trace struct {
	Start, End Instant
	// Since and Until are where the Window lies, and EndsEarly says that the trace goes on after it.
	Since, Until Instant
	EndsEarly    bool
	Events       int64
	Generations  int
	// WallOffset turns an Instant into Unix nanoseconds. Traces before Go 1.25 have none.
	WallOffset time.Duration
	HasWall    bool
	MaxProcs   int

	// Alive holds the goroutines that had not ended with the trace.
	Alive map[GoID]*Life
	// Notable holds some that had ended, and had hogged a P or used timers.
	Notable []*Life
	Groups  map[string]*Group
	Procs   Activity
	// Threads holds every thread that ran or held a goroutine.
	Threads map[ThreadID]bool

	// SchedLatency is the time from runnable to running, for the program's goroutines.
	SchedLatency Histogram
	// SleepLateness covers the sleeps whose length the program logged.
	SleepLateness Histogram
	// HandOffDelay is the time from entering a call to losing the P.
	HandOffDelay Histogram
	// GCPauses, ObserverPauses and OtherPauses are the times that the world stopped.
	GCPauses, ObserverPauses, OtherPauses Histogram
	// Decisions counts what the scheduler did with the program's goroutines.
	Decisions Decisions
	// Assisting is the time that the program's goroutines were made to help the collector.
	Assisting time.Duration
}

// Decisions counts events that the states of goroutines do not tell apart.
type Decisions struct {
	// Preempted turns were ended by the runtime, and Yielded ones by runtime.Gosched.
	Preempted, Yielded int64
	// StartedElsewhere counts goroutines that first ran on another P than their creator's.
	StartedElsewhere int64
	// Retaken counts the Ps that another thread took from a call, and GivenUp those that the caller's own let go.
	Retaken, GivenUp int64
	// ChangedThread counts calls that ended on another thread than they began on.
	ChangedThread int64
}

// Duration returns the time that the trace covers.
func (t *Trace) Duration() time.Duration { return t.End.Sub(t.Start) }

// Wall returns the time of day at an instant. It needs HasWall.
func (t *Trace) Wall(at Instant) time.Time { return time.Unix(0, int64(at.Add(t.WallOffset))) }
