package bundle

import "time"

// A MemorySample lists the goroutines of a process that was not stopped. Each
// goroutine is as it was at some moment while the sample was taken.
type MemorySample struct {
	// Time is when reading began, and Took how long it lasted.
	Time time.Time     `json:"time"`
	Took time.Duration `json:"took_ns"`
	// MaxProcs is GOMAXPROCS, or 0 if it was not found.
	MaxProcs int `json:"gomaxprocs,omitempty"`

	Frames     []Frame     `json:"frames"`
	Stacks     []Stack     `json:"stacks"`
	Objects    []Object    `json:"objects"`
	Goroutines []Goroutine `json:"goroutines"`
}

// An Address is a location in the target's memory.
type Address uint64

// A GoroutineID is the runtime's number for a goroutine.
type GoroutineID int64

// A FrameID is a position in MemorySample.Frames.
type FrameID int32

// A StackID is a position in MemorySample.Stacks.
type StackID int32

// A Frame is one line of a stack.
type Frame struct {
	Function string `json:"function"`
	File     string `json:"file"`
	Line     int    `json:"line"`
}

// A Stack is what goroutines that stand in one place have in common.
type Stack struct {
	// State is in the runtime's words, as a dump has it.
	State string `json:"state"`
	// Frames is innermost first, and has those that a dump would show.
	Frames []FrameID `json:"frames"`
	// Creator is the go statement, if it is known.
	Creator *FrameID `json:"creator,omitempty"`
	// Args describes each entry of a Goroutine's Args.
	Args []Arg `json:"args,omitempty"`
	// Gap says why frames are missing, if they are.
	Gap Gap `json:"gap,omitempty"`
}

// A Gap is why a stack is not whole.
type Gap string

// The gaps.
const (
	// GapElided leaves out the middle of a deep stack, as the runtime does.
	GapElided Gap = "elided"
	// GapRunning is a goroutine on a CPU, whose stack pointer is only in a register.
	GapRunning Gap = "running"
	// GapUnreadable is a stack that changed at each try, or that is too large.
	GapUnreadable Gap = "unreadable"
)

// An Arg is one word of a frame's arguments, counted as a dump prints them.
type Arg struct {
	// Frame is a position in the Stack's Frames.
	Frame int `json:"frame"`
	Index int `json:"index"`
	// Stale says that the value may be left from earlier.
	Stale bool `json:"stale,omitempty"`
}

// A Goroutine is one goroutine of a MemorySample.
type Goroutine struct {
	ID     GoroutineID `json:"id"`
	Stack  StackID     `json:"stack"`
	Parent GoroutineID `json:"parent,omitempty"`
	// Thread is as the process itself sees it. Only a goroutine that runs, or is outside Go, has one.
	Thread ThreadID `json:"thread,omitempty"`
	// Turns changes each time that the goroutine stops running. It wraps around.
	Turns uint8 `json:"turns"`
	// Waited is a lower bound, which only the garbage collector stamps.
	Waited time.Duration `json:"waited_ns,omitempty"`
	Locked bool          `json:"locked_to_thread,omitempty"`
	Leaked bool          `json:"leaked,omitempty"`
	// Args has 0 for a value that is too small to be a pointer.
	Args []Address `json:"args,omitempty"`
	// Awaits lists the Objects that it waits on: several in a select.
	Awaits []Address `json:"awaits,omitempty"`
	// References lists the Objects that its stack points at.
	References []Reference `json:"references,omitempty"`
}

// A Reference is a live pointer from a frame to an Object.
type Reference struct {
	Object Address `json:"object"`
	// Frame is a position in the Stack's Frames.
	Frame int `json:"frame"`
	// Deferred says that the pointer is in a deferred call that has yet to run.
	Deferred bool `json:"deferred,omitempty"`
	// Call names that call's function, where the compiler recorded it. Without Deferred, the pointer
	// is in the frame's code, and Call is the last call that is made with it above the frame's line.
	Call string `json:"call,omitempty"`
}

// An ObjectKind is the type of an Object.
type ObjectKind string

// The kinds of object.
const (
	Channel   ObjectKind = "channel"
	Mutex     ObjectKind = "mutex"
	RWMutex   ObjectKind = "rwmutex"
	WaitGroup ObjectKind = "waitgroup"
	Cond      ObjectKind = "cond"
)

// An Object is the state of something that a goroutine waits on. Only the fields of its kind are set.
type Object struct {
	Address Address    `json:"address"`
	Kind    ObjectKind `json:"kind"`

	// Length and Capacity are a channel's. Timer says that a timer sends on it.
	Length   int  `json:"length,omitempty"`
	Capacity int  `json:"capacity,omitempty"`
	Timer    bool `json:"timer,omitempty"`

	// Locked says that a Mutex is held, or that a writer holds an RWMutex or waits for it.
	Locked bool `json:"locked,omitempty"`
	// Readers counts those that hold an RWMutex.
	Readers int `json:"readers,omitempty"`

	// Counter is a WaitGroup's.
	Counter int `json:"counter,omitempty"`

	// Lock is a Cond's L.
	Lock Address `json:"lock,omitempty"`
}
