package evidence

import (
	"fmt"
	"time"
)

// A GoID is a goroutine's number. Profiles have none, and use NoGoroutine.
type GoID int64

const (
	// NoGoroutine also stands for goroutine 0, which is a thread's own stack.
	NoGoroutine GoID = 0
	// MainGoroutine runs the initialisers and main.
	MainGoroutine GoID = 1
)

// An Address is a location in the target's memory.
type Address uint64

func (a Address) String() string { return fmt.Sprintf("%#x", uint64(a)) }

// A Word is one word of a frame's arguments, as a dump prints it.
type Word struct {
	Value Address
	Frame uint16
	Index uint8
	// Exact is false where the runtime marks the value as possibly stale.
	Exact bool
}

// A Goroutine is one record of a snapshot.
type Goroutine struct {
	ID    GoID
	State string // the runtime's words; empty in a profile
	Stack *Stack
	// Creator is the go statement, and Parent the goroutine that ran it. Either may be unknown.
	Creator *Frame
	Parent  GoID
	// Words holds the first few arguments of each frame that could be pointers,
	// and those of system calls.
	Words []Word
	// SP is the innermost frame's stack pointer, which only a crash prints.
	SP Address
	// Memory is nil unless the goroutine was read from the process's memory.
	Memory *Memory
	// Count is 1 in a dump. A profile has one record for all goroutines with one stack.
	Count int32
	// Minutes is a lower bound on the wait, which only the garbage collector stamps.
	Minutes int32
	// Leaked is the runtime's proof that nothing can wake the goroutine.
	Leaked         bool
	LockedToThread bool
	// Truncated says that frames are missing: elided by the runtime, or lost from the file.
	Truncated bool
}

// Word returns an argument of the frame at the given position in the stack.
func (g *Goroutine) Word(frame, index int) (Word, bool) {
	for _, w := range g.Words {
		if int(w.Frame) == frame && int(w.Index) == index {
			return w, true
		}
	}
	return Word{}, false
}

// A Cause is why a snapshot was taken.
type Cause string

// The causes. Each but Requested ends the process.
const (
	Requested   Cause = "requested"
	Signalled   Cause = "signal"
	Deadlocked  Cause = "runtime deadlock"
	TestTimeout Cause = "test time-out"
	Crashed     Cause = "crash"
)

// A Snapshot is the goroutines of one process at one instant.
type Snapshot struct {
	At Position
	// Time is zero if the input does not tell.
	Time  time.Time
	Cause Cause
	// Fatal is the runtime's message after "fatal error:". A panic's value is the user's data, and is not kept.
	Fatal string
	// RunningTests is the list that the testing package prints on a time-out.
	RunningTests []string
	// Writer tells apart the processes that share a log. It means nothing outside one file.
	Writer int
	// Cut says that goroutines are missing from the beginning or the end.
	Cut bool
	// Aggregated marks a profile, which has no ids, states or arguments.
	Aggregated bool
	// LeaksOnly marks a profile that lists leaked goroutines and no others.
	LeaksOnly bool
	// FromMemory says that the process ran on for Took while the goroutines were read. MaxProcs is known only then.
	FromMemory bool
	Took       time.Duration
	MaxProcs   int
	// Count is the number of goroutines. It stays when Goroutines is dropped to save memory.
	Count      int
	Goroutines []Goroutine
}

// Whole reports whether the snapshot was meant to show every goroutine, unlike
// the single stack of a panic or of debug.Stack.
func (s *Snapshot) Whole() bool {
	if s.Count != 1 || s.FromMemory || s.Aggregated || len(s.Goroutines) != 1 {
		return len(s.Goroutines) > 0
	}
	return s.Goroutines[0].State != "running" || s.Cause == Signalled || s.Goroutines[0].Stack.Has("runtime/pprof.")
}
