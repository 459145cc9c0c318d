package model

import (
	"cmp"
	"net/url"

	"github.com/hangreport/hangreport/report/internal/evidence"
)

// A Kind is the kind of cause that a finding names.
type Kind string

// The kinds.
const (
	LockCycle      Kind = "lock-cycle"
	SelfDeadlock   Kind = "self-deadlock"
	RWMutexReentry Kind = "rwmutex-reentry"
	LockAbandoned  Kind = "lock-abandoned"
	LockHeld       Kind = "lock-held"
	ChannelStuck   Kind = "channel-stuck"
	WaitGroupStuck Kind = "waitgroup-stuck"
	CondStuck      Kind = "cond-stuck"
	GoroutineLeak  Kind = "goroutine-leak"
	NetworkWait    Kind = "network-wait"
	PoolExhausted  Kind = "pool-exhausted"
	SubprocessWait Kind = "subprocess-wait"
	SyscallBlock   Kind = "syscall-block"
	CgoBlock       Kind = "cgo-block"
	ThreadGrowth   Kind = "thread-growth"
	TimerDelay     Kind = "timer-delay"
	CPUStarvation  Kind = "cpu-starvation"
	GCPause        Kind = "gc-pause"
	ProcessStopped Kind = "process-stopped"
)

// Stalls reports whether the kind means no progress, rather than progress with a problem.
func (k Kind) Stalls() bool {
	return k != GoroutineLeak && k != ThreadGrowth && k != TimerDelay && k != CPUStarvation && k != GCPause
}

// HandbookPage returns the address of the page that shows the kind in a small program.
func (k Kind) HandbookPage() string {
	scenario := cmp.Or(map[Kind]string{ChannelStuck: "channel-deadlock", GCPause: "stop-the-world"}[k], string(k))
	return "https://github.com/hangreport/hangreport/blob/main/docs/handbook/" + url.PathEscape(scenario) + ".md"
}

// A Confidence is how sure a finding is.
type Confidence string

// The confidences.
const (
	// Certain means that the runtime or the kernel says so, or that exact addresses close a cycle.
	Certain  Confidence = "certain"
	Likely   Confidence = "likely"
	Possible Confidence = "possible"
)

// A Finding is one cause, with its victims.
type Finding struct {
	Kind       Kind       `json:"kind"`
	Confidence Confidence `json:"confidence"`
	Summary    string     `json:"summary"`
	// Location is the culprit's innermost application frame, or the waiters' if there is no culprit.
	Location Frame `json:"location"`
	// Goroutines has the culprit first, then its victims. A profile names none.
	Goroutines []evidence.GoID `json:"goroutines"`
	// Count is how many goroutines the finding covers, named or not.
	Count int `json:"count"`
	// Process is as in Snapshot, and 0 if no snapshot shows it.
	Process int `json:"process,omitempty"`
	// Package is the one whose tests were running, under hangreport test.
	Package string `json:"package,omitempty"`
	// Test names the test that is stuck.
	Test string `json:"test,omitempty"`
	// AtLeast is a lower bound on how long it has lasted, or 0.
	AtLeast Seconds `json:"at_least_seconds"`
	// Victims counts the blocked goroutines by function, largest first.
	Victims []Tally `json:"victims"`
	// Chain leads from the victims to the cause.
	Chain   []Step    `json:"chain"`
	Fix     string    `json:"fix"`
	Unknown string    `json:"unknown"`
	Next    string    `json:"next"`
	Stack   []Frame   `json:"stack"`
	Source  []Excerpt `json:"source"`
	// Handbook is the address of the handbook's page for the kind.
	Handbook string `json:"handbook"`
	// Graph draws who waits for whom.
	Graph *Diagram `json:"graph,omitempty"`
}

// A Tally is a count of goroutines in one function.
type Tally struct {
	Function string `json:"function"`
	Count    int    `json:"count"`
}

// A Step is one link of a chain.
type Step struct {
	Text  string `json:"text"`
	Basis Basis  `json:"basis"`
}

// A Basis says whether a statement was seen or inferred, and from what.
type Basis string

// The bases.
const (
	Seen            Basis = "seen"
	SeenInTrace     Basis = "seen in the trace"
	SeenByKernel    Basis = "seen by the kernel"
	SeenByRuntime   Basis = "seen by the runtime"
	SeenByProbe     Basis = "seen by the probe"
	SeenInMemory    Basis = "seen in memory"
	FromMemory      Basis = "inferred from memory"
	FromSource      Basis = "inferred from source"
	FromAddresses   Basis = "inferred from addresses"
	FromAncestry    Basis = "inferred from creation"
	FromTrace       Basis = "inferred from the trace"
	FromStacks      Basis = "inferred from stacks"
	FromElimination Basis = "inferred by elimination"
)

// Inferred reports whether the statement could be wrong though the evidence is right.
func (b Basis) Inferred() bool { return len(b) > 0 && b[0] == 'i' }

// An Excerpt is a few lines of source.
type Excerpt struct {
	Title string       `json:"title"`
	Lines []SourceLine `json:"lines"`
}

// A SourceLine is one line of an Excerpt. Note is set on those that matter.
type SourceLine struct {
	Number int    `json:"number"`
	Text   string `json:"text"`
	Note   string `json:"note,omitempty"`
}
