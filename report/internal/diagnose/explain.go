package diagnose

import (
	"cmp"
	"fmt"
	"slices"
	"strings"

	"github.com/hangreport/hangreport/collect/bundle"
	"github.com/hangreport/hangreport/internal/words"
	"github.com/hangreport/hangreport/report/internal/correlate"
	"github.com/hangreport/hangreport/report/internal/evidence"
	"github.com/hangreport/hangreport/report/internal/model"
	"github.com/hangreport/hangreport/report/internal/strace"
)

// who names some goroutines: "goroutine 7", "14 goroutines".
func who(goroutines ...*goroutine) string {
	if len(goroutines) == 1 && goroutines[0].ID != evidence.NoGoroutine {
		return fmt.Sprintf("goroutine %d", goroutines[0].ID)
	}
	return words.Count(size(goroutines), "goroutine")
}

// does makes some goroutines the subject of a verb: "goroutine 7 waits", "14 goroutines wait".
func does(goroutines []*goroutine, one, many string) string {
	return who(goroutines...) + " " + words.Agree(size(goroutines), one, many)
}

func at(f *evidence.Frame) string {
	if f == nil {
		return "an unknown place"
	}
	return fmt.Sprintf("%s:%d", f.Base(), f.Line)
}

func functionOf(g *goroutine) string {
	if site := g.Stack.Site(); site != nil {
		return site.Short()
	}
	return "an unknown function"
}

// since gives " for at least 8 min", or nothing.
func since(g *goroutine) string {
	if g.Still == 0 {
		return ""
	}
	return " for at least " + words.Duration(g.Still)
}

func nodeOf(goroutines []*goroutine, culprit bool) model.Node {
	g := goroutines[0]
	return model.Node{Name: who(goroutines...), Detail: functionOf(g) + ", " + at(g.Stack.Site()), Culprit: culprit}
}

func resource(name, detail string) model.Node {
	return model.Node{Name: name, Detail: detail, Resource: true}
}

// callOf names the system call that a goroutine is in or waits to make, if anything tells.
func callOf(g *goroutine) string {
	if g.Kernel != nil && g.Kernel.Call != "" {
		return g.Kernel.Call
	}
	if g.Wait != evidence.OnPoller {
		return correlate.CallNamedBy(g.Stack)
	}
	switch {
	case g.Stack.Has("net.(*netFD).connect"):
		return "connect"
	case g.Stack.Has("internal/poll.(*pollDesc).waitWrite", "internal/poll.(*FD).Write"):
		return "write"
	}
	return "read"
}

// doing says what a goroutine is doing, to follow "is".
func (q *inquiry) doing(g *goroutine) string {
	if awaitsReply(g) {
		return "waiting for the reply to a round trip"
	}
	switch g.Wait {
	case evidence.OnCPU, evidence.InRunQueue:
		return "busy in " + functionOf(g)
	case evidence.Sleeping:
		return "asleep in time.Sleep"
	case evidence.InCgo:
		return "in the C function " + evidence.CFunction(g.Stack)
	case evidence.InSyscall, evidence.OnPoller:
		if g.Stack.Has(childWaits...) {
			return "waiting for a child process"
		}
		call := cmp.Or(callOf(g), "a system call")
		if g.Kernel != nil && g.Kernel.Target != "" {
			return "blocked in " + call + " on " + g.Kernel.Target
		} else if g.Wait == evidence.OnPoller {
			return "waiting to " + call + " on " + map[bool]string{true: "a socket", false: "a pipe or a socket"}[g.Stack.Has("net.")]
		}
		return "blocked in " + call
	case evidence.OnSend, evidence.OnReceive:
		verb := map[evidence.Wait]string{evidence.OnSend: "sending on ", evidence.OnReceive: "receiving from "}[g.Wait]
		return verb + cmp.Or(q.waitAt(g).Channel, "a channel")
	case evidence.OnNilChan:
		return "using a nil channel"
	case evidence.OnSelect, evidence.OnNothing:
		return "blocked in a select"
	case evidence.UnknownWait:
		return "in " + functionOf(g)
	default:
		return "in " + string(g.Wait)
	}
}

// explainWait adds the steps from a goroutine to the far side of its wait. subject begins the first.
func (d *draft) explainWait(g *goroutine, subject string) {
	k := g.Kernel
	if k == nil || g.Wait == evidence.InCgo {
		d.step(model.Seen, fmt.Sprintf("%s %s at %s", subject, d.inquiry.doing(g), at(g.Stack.Site())))
		subject = "which is"
	}
	if k == nil {
		d.explainObject(g)
		d.explainHandOff(g)
		return
	}
	call := cmp.Or(k.Call, callOf(g), "a call")
	if k.FD != strace.NoFD {
		call += fmt.Sprintf("(%d)", k.FD)
	}
	if k.Target != "" {
		call += " on " + k.Target
	}
	switch {
	case g.Wait == evidence.OnPoller:
		d.step(model.SeenByKernel, fmt.Sprintf("%s parked in the poller, for %s", subject, call))
		d.link("waits on", model.SeenByKernel, resource(k.Target, fmt.Sprintf("descriptor %d", k.FD)))
	case k.Call != "":
		d.step(model.SeenByKernel, fmt.Sprintf("%s in %s, thread %d", subject, call, k.Thread))
		d.link("is in "+k.Call, model.SeenByKernel, resource(cmp.Or(k.Target, "the kernel"), fmt.Sprintf("thread %d", k.Thread)))
	case k.Sample != nil && k.Sample.State == "R":
		d.step(model.SeenByKernel, fmt.Sprintf("%s running on thread %d", subject, k.Thread))
	default:
		d.step(model.SeenInTrace, fmt.Sprintf("%s outside Go, on thread %d", subject, k.Thread))
	}
	d.explainFarSide(g)
	if k.Sample != nil && k.Sample.State == "D" {
		d.step(model.SeenByKernel, "the thread is in uninterruptible sleep, in "+cmp.Or(k.Sample.Wchan, "the kernel"))
	}
	d.explainHandOff(g)
}

func (d *draft) explainHandOff(g *goroutine) {
	if g.Life != nil && g.Life.Call != nil && g.Life.Call.HandedOff != 0 {
		call := g.Life.Call
		d.step(model.SeenInTrace, fmt.Sprintf("its P was handed off after %s, so other goroutines can run", words.Duration(call.HandedOff.Sub(call.Start))))
	}
}

// A farEnd is who could end a wait on a pipe or on a file's lock.
type farEnd struct {
	known bool
	// end is "read end", "write end", "other end" or "lock".
	end    string
	others []bundle.Peer
	own    bool
}

func (q *inquiry) farEnd(g *goroutine) (far farEnd) {
	if g.Kernel == nil || g.Kernel.Descriptor == nil || !g.Kernel.Descriptor.Searched {
		return far
	}
	d, call := g.Kernel.Descriptor, callOf(g)
	useless := bundle.ReadOnly
	switch {
	case call == "flock" || call == "fcntl":
		far.end = "lock"
	case d.Socket != nil:
		far.end = "other end"
	case !d.Pipe:
		return far
	case strings.Contains(call, "write"):
		far.end, useless = "read end", bundle.WriteOnly
	default:
		far.end = "write end"
	}
	for _, peer := range d.Peers {
		if (far.end == "lock" && peer.HoldsLock || d.Socket != nil) && peer.PID == q.Manifest.PID {
			far.own = true
		} else if far.end == "lock" && peer.HoldsLock || far.end != "lock" && peer.Access != useless {
			far.others = append(far.others, peer)
		}
	}
	for _, other := range q.Proc.Descriptors {
		far.own = far.own || d.Pipe && other.Target == d.Target && other.Access != useless
	}
	far.known = far.own || len(far.others) > 0
	return far
}

// onlyOwn reports whether nothing outside the process can end the wait.
func (f farEnd) onlyOwn() bool { return f.own && len(f.others) == 0 }

func (f farEnd) processes() string {
	var names []string
	for _, peer := range f.others {
		names = append(names, fmt.Sprintf("%d (%s)", peer.PID, peer.Name))
	}
	return words.Agree(len(names), "process ", "processes ") + words.List(slices.Compact(names), 2)
}

func (d *draft) explainFarSide(g *goroutine) {
	far, verb := d.inquiry.farEnd(g), "is open"
	if far.end == "lock" {
		verb = "is held"
	}
	switch {
	case far.onlyOwn():
		d.step(model.SeenByKernel, fmt.Sprintf("whose %s %s only in this same process", far.end, verb))
		d.link(far.end+" in", model.SeenByKernel, model.Node{Name: "this process alone"})
	case far.known:
		d.step(model.SeenByKernel, fmt.Sprintf("whose %s %s in %s", far.end, verb, far.processes()))
		d.link(far.end+" in", model.SeenByKernel, model.Node{Name: far.processes()})
		d.Unknown = fmt.Sprintf("what %s was doing.", far.processes())
		d.Next = fmt.Sprintf("if it is still there, look at it: ps -o pid,stat,wchan,args -p %d", far.others[0].PID)
	}
	if descriptor := g.Kernel.Descriptor; descriptor != nil && descriptor.Socket != nil && descriptor.Socket.Unsent+descriptor.Socket.FarUnread > 0 {
		d.step(model.SeenByKernel, words.Count(int64(descriptor.Socket.Unsent+descriptor.Socket.FarUnread), "byte")+" that the peer has not read")
	}
}

// explainGroup tells of goroutines in one wait, beginning with who waits behind them.
func (d *draft) explainGroup(group []*goroutine) {
	g, subject := group[0], does(group, "is", "are")
	behind := d.inquiry.behind(group)
	if len(behind) > 0 {
		first := behind[0].waiter
		d.link("", "", nodeOf([]*goroutine{first}, false))
		d.step(model.Seen, fmt.Sprintf("%s is %s at %s", who(first), d.inquiry.doing(first), at(first.Stack.Site())))
		d.explainObject(first)
		d.step(behind[0].basis, fmt.Sprintf("waiting for %s, in %s", who(group...), functionOf(g)))
		d.link("waits for", behind[0].basis, nodeOf(group, true))
		subject = words.Agree(size(group), "which is", "which are")
	} else {
		d.link("", "", nodeOf(group, true))
	}
	d.explainWait(g, subject)
	d.markSite(g, who(group...)+" blocked here")
}

// summarise says that a group is stuck in its wait, and who is behind it.
func (d *draft) summarise(group []*goroutine) {
	q, g := d.inquiry, group[0]
	d.Summary = fmt.Sprintf("%s %s", does(group, "is", "are"), q.doing(g))
	if g.Still > 0 {
		d.Summary = fmt.Sprintf("%s %s%s", does(group, "has been", "have been"), q.doing(g), since(group[len(group)-1]))
	}
	if behind := q.behind(group); len(behind) == 1 && isMain(behind[0].waiter) {
		d.Summary += ", and main waits behind " + words.Agree(size(group), "it", "them")
	} else if len(behind) > 0 {
		d.Summary += fmt.Sprintf(", with %s behind %s", words.Count(len(behind), "goroutine"), words.Agree(size(group), "it", "them"))
	}
	d.Summary += "."
}

// stall drafts the finding of a group that is stuck in one wait.
func (q *inquiry) stall(kind model.Kind, sure bool, weight int, group []*goroutine) *draft {
	confidence := model.Possible
	if sure = sure && q.stuck(group[0]); sure {
		confidence = model.Likely
		group = group[:cmp.Or(max(slices.IndexFunc(group, func(g *goroutine) bool { return !q.stuck(g) }), 0), len(group))]
	}
	d := q.draft(kind, confidence, weight, group...)
	d.summarise(group)
	d.explainGroup(group)
	return d
}

// moreEvidence is the command that would add the kernel's side, if that is missing.
func (q *inquiry) moreEvidence() string {
	if q.Manifest == nil && q.Calls == nil {
		return "see the kernel's side while it hangs: hangreport attach PID"
	}
	return ""
}
