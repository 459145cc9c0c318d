package correlate

import (
	"cmp"
	"strings"
	"time"

	"github.com/hangreport/hangreport/collect/bundle"
	"github.com/hangreport/hangreport/report/internal/evidence"
	"github.com/hangreport/hangreport/report/internal/strace"
)

// A KernelWait is the kernel's side of a goroutine's wait. Any field may be unknown.
type KernelWait struct {
	// Thread is as the collectors saw it, outside any PID namespace. A goroutine in the poller has none.
	Thread evidence.ThreadID
	// Call is the call that the thread is in, or the one that would have blocked.
	Call   string
	FD     bundle.FD
	Target string
	// For is a lower bound on the time in this call.
	For time.Duration
	// Logged is the call in the strace log, Sample the thread in /proc, and Descriptor the file there.
	Logged     *Call
	Sample     *evidence.Thread
	Descriptor *bundle.Descriptor
}

// A kernelIndex finds the kernel's evidence by what a goroutine knows.
type kernelIndex struct {
	*Evidence
	samples  map[evidence.ThreadID]*evidence.Thread
	openCall map[evidence.GoID]*Call
	// openOnThread serves a call that began before the trace or the log could be joined.
	openOnThread map[evidence.ThreadID]*Call
	polled       map[evidence.Address]*bundle.Descriptor
}

func (e *Evidence) addKernel(p *Process) {
	index := kernelIndex{
		Evidence: e, samples: map[evidence.ThreadID]*evidence.Thread{}, polled: map[evidence.Address]*bundle.Descriptor{},
		openCall: map[evidence.GoID]*Call{}, openOnThread: map[evidence.ThreadID]*Call{},
	}
	if e.Proc != nil {
		for _, thread := range e.Proc.Threads {
			index.samples[thread.ID] = thread
		}
		for _, d := range e.Proc.Descriptors {
			// The runtime registers its pollDesc's address, since Go 1.21 above a tag whose width varies.
			for _, tagBits := range []int{0, 15, 16} {
				index.polled[evidence.Address(d.EpollData>>tagBits)] = d
			}
		}
	}
	if e.Calls != nil {
		for _, call := range e.Calls.Open {
			if index.openOnThread[call.Thread] = call; call.Interval != nil && call.Interval.End == 0 {
				index.openCall[call.Interval.Goroutine] = call
			}
		}
	}
	quiet := e.quiet()
	for _, g := range p.Goroutines {
		if !g.Wait.Active() {
			g.Still = max(g.Still, quiet)
		}
		k := KernelWait{FD: strace.NoFD}
		switch {
		case g.Wait.InKernel():
			index.findThread(g, &k)
		case g.Wait == evidence.OnPoller:
			index.findPolled(g, &k)
		}
		if k.Thread == 0 && k.FD == strace.NoFD {
			continue
		}
		e.addDescriptor(&k)
		g.Kernel, g.Still = new(k), max(g.Still, k.For)
	}
}

// quiet returns how long, up to the last sample, no thread of the process was given a CPU.
func (e *Evidence) quiet() time.Duration {
	if e.Proc == nil || len(e.Proc.Threads) == 0 || e.Manifest.Ending == nil || e.Manifest.Ending.Reason == bundle.EndExited {
		return 0
	}
	quiet := e.Proc.Last.Sub(e.Proc.First)
	for _, thread := range e.Proc.Threads {
		quiet = min(quiet, e.Proc.Last.Sub(thread.SameSince))
	}
	return quiet
}

func (x *kernelIndex) findThread(g *Goroutine, k *KernelWait) {
	if g.Life != nil && g.Life.Call != nil {
		k.Thread, k.Logged = x.OuterThread(g.Life.Call.Thread), x.openCall[g.ID]
	} else if g.Memory != nil && g.Memory.Thread != 0 {
		k.Thread = x.OuterThread(g.Memory.Thread)
	} else if g.Life == nil {
		k.Thread = x.threadByRegisters(g)
	}
	if k.Logged == nil && x.Manifest != nil {
		if call := x.openOnThread[k.Thread]; call != nil && call.Interval == nil && (g.Life == nil || g.Life.Call == nil || g.Life.Call.Predates) {
			k.Logged = call
		}
	}
	if call := k.Logged; call != nil {
		k.Thread, k.Call, k.FD, k.Target = call.Thread, call.Name, call.FD, call.Target
	}
	// A sample says nothing of a call that began after it.
	thread := x.samples[k.Thread]
	if thread == nil || g.Life != nil && g.Life.Call != nil && x.Trace.HasWall && x.Trace.Wall(g.Life.Call.Start).After(x.Proc.Last) {
		return
	}
	x.addSample(k, thread)
}

func (e *Evidence) addSample(k *KernelWait, thread *evidence.Thread) {
	k.Sample, k.For = thread, e.Proc.Last.Sub(thread.SameSince)
	if k.Call == "" && thread.Call != nil {
		if k.Call = thread.Call.Name; strace.TakesDescriptor(k.Call) {
			k.FD = bundle.FD(int32(thread.Call.Args[0]))
		}
	}
}

func (e *Evidence) addDescriptor(k *KernelWait) {
	if e.Proc != nil {
		k.Descriptor = e.Proc.Descriptors[k.FD]
	}
	if k.Descriptor != nil {
		k.Target = cmp.Or(describe(k.Descriptor), k.Target)
	}
}

// SleepingThreads returns the kernel's view of each thread that is not merely idle, for a process whose goroutines are not known.
func (e *Evidence) SleepingThreads() (waits []*KernelWait) {
	if e.Proc == nil {
		return nil
	}
	for _, thread := range e.Proc.Threads {
		if thread.State == "D" || thread.Call != nil && !housekeeping[thread.Call.Name] {
			k := &KernelWait{Thread: thread.ID, FD: strace.NoFD}
			e.addSample(k, thread)
			e.addDescriptor(k)
			waits = append(waits, k)
		}
	}
	return waits
}

// threadByRegisters finds the thread of a goroutine without a trace. A system
// call runs on the goroutine's own stack, and takes the arguments that the dump shows.
func (x *kernelIndex) threadByRegisters(g *Goroutine) evidence.ThreadID {
	const innerFrames = 256 // bytes that the frames below the printed ones may take
	name := CallNamedBy(g.Stack)
	var byName []evidence.ThreadID
	for id, thread := range x.samples {
		call := thread.Call
		if call == nil {
			continue
		}
		if sp := evidence.Address(call.SP); g.SP != 0 && sp <= g.SP && g.SP-sp < innerFrames {
			return id
		}
		if name != "" && call.Name == name && g.SP == 0 && g.passes(call) {
			byName = append(byName, id)
		}
	}
	if len(byName) == 1 {
		return byName[0]
	}
	return 0
}

// passes reports whether the goroutine's innermost frame, syscall.Syscall(trap, a1, a2, a3), made the call.
func (g *Goroutine) passes(call *bundle.Call) bool {
	for i := range 2 {
		if word, ok := g.Word(0, i+1); !ok || !word.Exact || uint64(word.Value) != call.Args[i] {
			return false
		}
	}
	return true
}

func (x *kernelIndex) findPolled(g *Goroutine, k *KernelWait) {
	if x.Calls != nil && g.Life != nil {
		if call := x.Calls.wouldBlock[g.ID]; call != nil {
			k.Logged, k.Call, k.FD, k.Target = call, call.Name, call.FD, call.Target
		}
	}
	if word, ok := g.Word(g.Stack.Index("internal/poll.runtime_pollWait"), 0); ok && word.Exact {
		if d := x.polled[word.Value]; d != nil && d.FD != k.FD {
			*k = KernelWait{FD: d.FD}
		}
	}
}

func describe(d *bundle.Descriptor) string {
	switch s := d.Socket; {
	case s == nil && strings.HasPrefix(d.Target, "socket:"):
		return ""
	case s == nil:
		return d.Target
	case s.Listening:
		return strings.TrimSpace(s.Protocol + " listener " + s.Local)
	case s.Remote != "":
		return s.Protocol + " " + s.Local + " -> " + s.Remote
	default:
		return s.Protocol + " " + cmp.Or(s.Local, d.Target)
	}
}
