package diagnose

import (
	"cmp"
	"fmt"
	"slices"
	"strings"

	"github.com/hangreport/hangreport/internal/words"
	"github.com/hangreport/hangreport/report/internal/correlate"
	"github.com/hangreport/hangreport/report/internal/evidence"
	"github.com/hangreport/hangreport/report/internal/model"
	"github.com/hangreport/hangreport/report/internal/strace"
)

// inputCalls wait for something to happen, which a healthy program may do for ever. Any other call should return.
var inputCalls = strings.Fields(`read readv recvfrom recvmsg recvmmsg accept accept4 poll ppoll select pselect6 epoll_wait epoll_pwait
	kevent pause rt_sigsuspend rt_sigtimedwait msgrcv io_getevents io_uring_enter ioctl nanosleep clock_nanosleep futex wait4 waitid splice`)

// syscallBlock finds goroutines that sit in a system call.
func syscallBlock(q *inquiry) (found []*draft) {
	if len(q.process.Goroutines) == 0 {
		if found = sleepingThreads(q); len(found) > 0 {
			return found
		}
		return openCalls(q)
	}
	for _, group := range q.groups(func(g *goroutine) bool { return g.Wait == evidence.InSyscall && !g.Stack.Has(childWaits...) }) {
		g := group[0]
		call, far := callOf(g), q.farEnd(g)
		sure := true
		if (call == "" || slices.Contains(inputCalls, call)) && !q.readsDisk(g) {
			var suspect bool
			if sure, suspect = q.judgeInput(group); !suspect {
				continue
			}
		} else if call == "flock" || call == "fcntl" { // a standby waits for the leader's lock by design
			sure = q.matters(group) || !q.serving
		}
		d := q.stall(model.SyscallBlock, sure, weightRoot, group)
		d.Fix, d.Next = syscallFix(call, far), cmp.Or(d.Next, q.moreEvidence())
		if far.onlyOwn() && far.end != "lock" {
			d.Unknown = "which goroutine was meant to use the pipe's " + far.end + "."
		}
		d.Unknown = cmp.Or(d.Unknown, "what the kernel is waiting for.")
		found = append(found, d)
	}
	return found
}

// judgeInput weighs a wait for input, which is a hang only by what surrounds it.
func (q *inquiry) judgeInput(group []*goroutine) (sure, suspect bool) {
	g := group[0]
	if g.Kernel != nil && (g.Kernel.FD == 0 || strings.HasPrefix(g.Kernel.Target, "/dev/")) {
		return false, !q.serving // a person, or whoever feeds standard input, takes their time
	}
	matters := q.matters(group)
	far := q.farEnd(g)
	isolated := far.onlyOwn() && far.end != "other end"
	sure = matters && (isolated || !q.mayStream(g)) || q.stalled() && (isolated || !q.signalled && g.Wait != evidence.OnPoller && g.Kernel != nil)
	return sure, sure || !q.serving || matters || !q.timed && (q.isEntrusted(g) || len(q.behind(group)) > 0)
}

// mayStream reports whether a read may be one of many, between which silence is normal.
func (q *inquiry) mayStream(g *goroutine) bool {
	w := q.waitAt(g)
	return w.InLoop || g.Stack.Has("io.copyBuffer", "bufio.(*Scanner).Scan", "internal/poll.Splice") || !w.Known && q.serving && !isMain(g)
}

func (q *inquiry) readsDisk(g *goroutine) bool {
	k := g.Kernel
	return k != nil && (k.Sample != nil && k.Sample.State == "D" ||
		k.Descriptor != nil && !k.Descriptor.Pipe && k.FD != 0 && strings.HasPrefix(k.Target, "/") && !strings.HasPrefix(k.Target, "/dev/") && !strings.HasPrefix(k.Target, "/proc/"))
}

func syscallFix(call string, far farEnd) string {
	switch {
	case call == "flock" || call == "fcntl":
		return "have the holder release the file's lock, or take it with LOCK_NB and retry up to a deadline."
	case strings.Contains(call, "write"):
		return "make sure that the other end keeps reading, or write through the poller with a deadline."
	case far.end == "write end":
		return "close the write end when nothing more will come, or read through os.Pipe, which takes a deadline and holds no thread."
	case call == "" || slices.Contains(inputCalls, call):
		return "use a descriptor that the poller serves (net, os.Pipe), with a deadline."
	}
	return "mend the mount, the device or the FIFO's other end: no deadline in Go can end this call."
}

// openCalls is all that a log alone can say: which call never returned.
func openCalls(q *inquiry) (found []*draft) {
	if q.Calls == nil || slices.ContainsFunc(q.Calls.Logs, func(log strace.Facts) bool { return log.Exited }) {
		return nil
	}
	for _, call := range q.Calls.Open {
		if call.Owner != correlate.Unattributed || call.Name == "accept" || call.Name == "accept4" {
			continue
		}
		d := q.draft(model.SyscallBlock, model.Possible, weightWait)
		if !slices.Contains(inputCalls, call.Name) {
			d.weight = weightRoot
		}
		what := strings.TrimSuffix(call.Name+" on "+call.Target, " on ")
		thread := "the thread"
		if call.Thread != 0 {
			thread = fmt.Sprintf("thread %d", call.Thread)
		}
		d.Summary = fmt.Sprintf("%s was in %s when the log ended.", thread, what)
		if waited := call.Earlier + call.Duration; waited > 0 {
			d.Summary = fmt.Sprintf("%s had been in %s for at least %s when the log ended.", thread, what, words.Duration(waited))
		}
		d.step(model.SeenByKernel, fmt.Sprintf("%s began %s, and it has no result", thread, what))
		d.Fix, d.Unknown, d.Next = syscallFix(call.Name, farEnd{}), "which goroutine made the call, and whether anything waits for it.", takeDump
		found = append(found, d)
	}
	return found
}

// sleepingThreads is all that /proc alone can say: which thread has stayed in one call.
func sleepingThreads(q *inquiry) (found []*draft) {
	for _, k := range q.SleepingThreads() {
		waitsForInput := slices.Contains(inputCalls, k.Call) && k.Sample.State != "D"
		if !isLong(k.For, q.Proc.Last.Sub(q.Proc.First)) || waitsForInput && (k.FD <= 0 || strings.HasPrefix(k.Call, "accept") || strings.HasPrefix(k.Call, "epoll")) {
			continue
		}
		d, g := q.draft(model.SyscallBlock, model.Possible, weightWait), &goroutine{Goroutine: &evidence.Goroutine{}, Wait: evidence.InSyscall, Kernel: k}
		if !waitsForInput {
			d.weight = weightRoot
		}
		d.Summary = fmt.Sprintf("thread %d has been %s for at least %s.", k.Thread, q.doing(g), words.Duration(k.For))
		d.explainWait(g, "a thread is")
		d.Fix, d.Next = syscallFix(k.Call, q.farEnd(g)), cmp.Or(d.Next, takeDump)
		d.Unknown = "which goroutine made the call, and whether anything waits for it."
		found = append(found, d)
	}
	return found
}
