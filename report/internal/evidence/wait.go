package evidence

import "strings"

// A Wait is what a goroutine is doing at an instant.
type Wait string

// The waits. Their text completes "the goroutine is in".
const (
	OnCPU       Wait = "running"
	InRunQueue  Wait = "runnable"
	InSyscall   Wait = "system call"
	InCgo       Wait = "cgo call"
	OnPoller    Wait = "network or pipe wait"
	Sleeping    Wait = "sleep"
	OnSend      Wait = "channel send"
	OnReceive   Wait = "channel receive"
	OnSelect    Wait = "select"
	OnNilChan   Wait = "operation on a nil channel"
	OnNothing   Wait = "empty select"
	OnMutex     Wait = "Mutex.Lock"
	OnReadLock  Wait = "RWMutex.RLock"
	OnWriteLock Wait = "RWMutex.Lock"
	OnFileTurn  Wait = "queue for a descriptor"
	OnWaitGroup Wait = "WaitGroup.Wait"
	OnCond      Wait = "Cond.Wait"
	OnRuntime   Wait = "wait of the runtime's"
	UnknownWait Wait = "unknown state"
)

// OnLock reports whether the wait ends when a holder lets go.
func (w Wait) OnLock() bool {
	return w == OnMutex || w == OnReadLock || w == OnWriteLock || w == OnFileTurn
}

// OnChannel reports whether the wait is a channel operation.
func (w Wait) OnChannel() bool {
	return w == OnSend || w == OnReceive || w == OnSelect || w == OnNilChan
}

// InKernel reports whether the goroutine holds a thread that is outside Go.
func (w Wait) InKernel() bool { return w == InSyscall || w == InCgo }

// Active reports whether the goroutine needs nothing but a CPU.
func (w Wait) Active() bool { return w == OnCPU || w == InRunQueue }

type waitRule struct {
	prefix string
	wait   Wait
}

// waitsByState reads a dump's wait reasons and a trace's block reasons. The first match wins.
var waitsByState = []waitRule{
	{"running", OnCPU}, {"runnable", InRunQueue}, {"preempted", InRunQueue}, {"copystack", OnCPU},
	{"syscall", InSyscall}, {"IO wait", OnPoller}, {"network", OnPoller}, {"sleep", Sleeping},
	{"chan send (nil chan)", OnNilChan}, {"chan receive (nil chan)", OnNilChan}, {"select (no cases)", OnNothing},
	{"chan send", OnSend}, {"chan receive", OnReceive}, {"select", OnSelect},
	{"sync.Cond.Wait", OnCond}, {"sync.(*Cond).Wait", OnCond}, {"sync.WaitGroup.Wait", OnWaitGroup},
}

// waitsByFrame serves where the state is vague ("semacquire") or, in a profile,
// absent. The first rule that matches any of the library's top frames wins.
var waitsByFrame = []waitRule{
	{"sync.(*RWMutex).RLock", OnReadLock}, {"sync.(*RWMutex).Lock", OnWriteLock},
	{"sync.(*Mutex).Lock", OnMutex}, {"sync.(*Mutex).lockSlow", OnMutex}, {"internal/sync.(*Mutex).", OnMutex},
	{"sync.(*Cond).Wait", OnCond}, {"sync.(*WaitGroup).Wait", OnWaitGroup}, {"internal/poll.(*fdMutex).rwlock", OnFileTurn},
	{"internal/poll.runtime_pollWait", OnPoller}, {"internal/poll.(*pollDesc).wait", OnPoller}, {"time.Sleep", Sleeping},
	{"runtime.chansend", OnSend}, {"runtime.chanrecv", OnReceive}, {"runtime.selectgo", OnSelect}, {"runtime.block", OnNothing},
	{"runtime.cgocall", InSyscall}, {"syscall.", InSyscall}, {"runtime.notetsleepg", InSyscall}, {"os/signal.signal_recv", InSyscall},
}

// WaitOf tells what a goroutine is doing from its state, which may be empty, and its stack.
func WaitOf(state string, stack *Stack) Wait {
	top := &Stack{Frames: stack.All()}
	if caller := stack.Caller(); caller >= 0 {
		top.Frames = top.Frames[:caller]
	}
	wait := UnknownWait
	for _, rule := range waitsByState {
		if strings.HasPrefix(state, rule.prefix) {
			wait = rule.wait
			break
		}
	}
	if vague := state == "" || state == "forever" || strings.HasPrefix(state, "sync") || strings.HasPrefix(state, "semacquire"); wait == UnknownWait && vague {
		for _, rule := range waitsByFrame {
			if top.Has(rule.prefix) {
				wait = rule.wait
				break
			}
		}
	} else if wait == UnknownWait {
		return OnRuntime
	}
	switch {
	case state == "forever" && wait.OnChannel():
		return OnNilChan
	case (wait == InSyscall || wait == UnknownWait && state == "") && CFunction(top) != "":
		return InCgo
	}
	return wait
}

// CFunction returns the name of the C function that a stack has called, if it has.
func CFunction(stack *Stack) string {
	for _, f := range stack.All() {
		for _, mark := range []string{"._Cfunc_", "._C2func_"} {
			if _, name, ok := strings.Cut(f.Function, mark); ok {
				return name
			}
		}
		if f.Origin != Library {
			break
		}
	}
	return ""
}

// An Owner is on whose behalf a goroutine runs or a call is made.
type Owner string

// The owners.
const (
	Program Owner = "program"
	Runtime Owner = "runtime"
	// Observer is the tracer, and hangreport's shim and watchdog.
	Observer Owner = "observer"
)

// ShimPrefix begins the name of each function of hangreport's shim.
const ShimPrefix = "runtime/pprof.hangreport"

// AgentPackage is that of the watchdog.
const AgentPackage = "github.com/hangreport/hangreport/collect/agent"

// AgentCapture is the function in which the watchdog takes its evidence, on whichever goroutine asked.
const AgentCapture = AgentPackage + ".(*Watchdog).gather"

// OwnerOf tells whose a goroutine is from its stack.
func OwnerOf(stack *Stack) Owner {
	entry := stack.Entry()
	switch {
	case stack.Has(AgentCapture):
		return Observer
	case entry == nil || stack.Caller() >= 0 || stack.Has("runtime.main"):
		return Program
	case strings.HasPrefix(entry.Function, ShimPrefix), entry.Package() == "runtime/trace", entry.Package() == AgentPackage,
		strings.HasPrefix(entry.Function, "runtime.traceStartReadCPU"), strings.HasPrefix(entry.Function, "runtime.(*traceAdvancerState)"):
		return Observer
	case entry.Package() == "runtime", entry.Package() == "os/signal", entry.Package() == "unique":
		return Runtime
	}
	return Program
}

// StateOf words a trace's state as a dump would, so that WaitOf reads it back.
func StateOf(span Span) string {
	switch span.State {
	case Running, Runnable, Syscall:
		return span.State.String()
	}
	for _, rule := range waitsByState {
		if rule.wait == span.Wait {
			return rule.prefix
		}
	}
	if span.Wait == OnRuntime {
		return "waiting"
	}
	return ""
}
