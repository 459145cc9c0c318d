package model

import (
	"github.com/hangreport/hangreport/collect/bundle"
	"github.com/hangreport/hangreport/report/internal/evidence"
)

// Syscalls is what the strace logs show.
type Syscalls struct {
	// Total counts the calls that the logs start, and Attributed those tied to a
	// goroutine, which leaves out the observer's own.
	Total      int64 `json:"total"`
	Attributed int64 `json:"attributed"`
	// Join says how calls were tied to goroutines, or why they were not.
	Join        string          `json:"join,omitempty"`
	ByName      []CallRow       `json:"by_name"`
	ByGoroutine []GoroutineCall `json:"by_goroutine"`
	Longest     []LongCall      `json:"longest"`
	// Open lists the program's calls that never returned.
	Open    []LongCall     `json:"open"`
	Signals map[string]int `json:"signals"`
	// Better is a command that would record more than these logs have.
	Better string `json:"better,omitempty"`
}

// A CallRow sums up the calls of one name and owner. Its times are lower bounds if Open is not 0.
type CallRow struct {
	Owner  evidence.Owner `json:"owner"`
	Calls  int64          `json:"calls"`
	Errors int64          `json:"errors"`
	Open   int64          `json:"open"`
	Distribution
}

// A GoroutineCall counts one goroutine's calls of one name.
type GoroutineCall struct {
	Goroutine evidence.GoID `json:"goroutine"`
	Name      string        `json:"name"`
	Calls     int64         `json:"calls"`
	Seconds   Seconds       `json:"seconds"`
}

// A LongCall is one call, as the kernel and as Go timed it.
type LongCall struct {
	Name      string            `json:"name"`
	Target    string            `json:"target,omitempty"`
	Thread    evidence.ThreadID `json:"thread,omitempty"`
	Goroutine evidence.GoID     `json:"goroutine,omitempty"`
	Location  Frame             `json:"location,omitzero"`
	Kernel    Seconds           `json:"kernel_seconds"`
	// Go also counts the way in and out, and for cgo the whole C call. It is 0 if unknown.
	Go    Seconds `json:"go_seconds"`
	Errno string  `json:"errno,omitempty"`
	// Open makes both times lower bounds.
	Open bool `json:"open"`
}

// A KernelWait is a blocked goroutine beside its thread or its descriptor.
type KernelWait struct {
	Goroutine evidence.GoID     `json:"goroutine"`
	Wait      evidence.Wait     `json:"wait"`
	Location  Frame             `json:"location"`
	AtLeast   Seconds           `json:"at_least_seconds"`
	Thread    evidence.ThreadID `json:"thread,omitempty"`
	Call      string            `json:"call,omitempty"`
	FD        *bundle.FD        `json:"fd,omitempty"`
	Target    string            `json:"target,omitempty"`
	// State, Wchan and KernelStack are the thread's, from /proc.
	State       string   `json:"state,omitempty"`
	Wchan       string   `json:"wchan,omitempty"`
	KernelStack []string `json:"kernel_stack,omitempty"`
	// Proc says what became of the goroutine's P, and HandedOff how long after the call began.
	Proc      string  `json:"p"`
	HandedOff Seconds `json:"handed_off_seconds,omitempty"`
}

// A Group is where the goroutines that were started to run one function spent their time.
type Group struct {
	Name       string         `json:"name"`
	Owner      evidence.Owner `json:"owner"`
	Goroutines int            `json:"goroutines"`
	Running    Spent          `json:"running"`
	Runnable   Spent          `json:"runnable"`
	Syscall    Spent          `json:"syscall"`
	Blocked    Spent          `json:"blocked"`
	BlockedBy  []Reason       `json:"blocked_by"`
}

// Spent is time in one state. Open makes it a lower bound.
type Spent struct {
	Seconds Seconds `json:"seconds"`
	Open    bool    `json:"open"`
}

// A Reason is the time in one kind of wait.
type Reason struct {
	Wait    evidence.Wait `json:"wait"`
	Seconds Seconds       `json:"seconds"`
}

// A Distribution sums up durations. Its percentiles are within 1.6%.
type Distribution struct {
	Name string `json:"name"`
	// Metric begins the names of a latency's metrics.
	Metric  string  `json:"metric,omitempty"`
	Samples int64   `json:"samples"`
	Total   Seconds `json:"seconds"`
	P50     Seconds `json:"p50_seconds"`
	P99     Seconds `json:"p99_seconds"`
	Max     Seconds `json:"max_seconds"`
}

// A Bucket is one bar of a histogram. It reaches up to the next one's From.
type Bucket struct {
	From  Seconds `json:"from_seconds"`
	Count int64   `json:"count"`
}

// A Point is a count at a time.
type Point struct {
	At Seconds `json:"at_seconds"`
	N  int     `json:"n"`
}

// A SchedLine is a line of schedtrace.
type SchedLine struct {
	At          Seconds `json:"at_seconds"`
	MaxProcs    int     `json:"gomaxprocs"`
	IdleProcs   int     `json:"idle_procs"`
	Threads     int     `json:"threads"`
	IdleThreads int     `json:"idle_threads"`
	Runnable    int     `json:"runnable"`
	// Goroutines is known only with scheddetail.
	Goroutines int `json:"goroutines,omitempty"`
}

// A Contention is a place in a block or mutex profile, which counts only waits that ended.
type Contention struct {
	Location Frame   `json:"location"`
	Count    int64   `json:"count"`
	Seconds  Seconds `json:"seconds"`
}
