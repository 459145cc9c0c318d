package diagnose

import (
	"cmp"
	"fmt"

	"github.com/hangreport/hangreport/report/internal/model"
)

// childWaits lists where a goroutine waits for a child process to end.
var childWaits = []string{"os.(*Process).Wait", "os.(*Process).wait", "os.(*Process).pidfdWait", "syscall.Wait4"}

// subprocessWait finds waits for a child. A supervisor's is healthy. One for the
// output of a child that has ended is not: a descendant has kept the pipe open.
func subprocessWait(q *inquiry) (found []*draft) {
	for _, group := range q.groups(func(g *goroutine) bool {
		return g.Stack.Has(childWaits...) || g.Stack.Has("os/exec.(*Cmd).Wait") && g.Wait.OnChannel()
	}) {
		g := group[0]
		if !g.Stack.Has(childWaits...) {
			found = append(found, pipeLeftOpen(q, group))
			continue
		}
		matters := q.matters(group)
		if q.timed && !matters && !q.stalled() {
			continue
		}
		d := q.stall(model.SubprocessWait, matters && (!isMain(g) || q.stalled() && !q.signalled), weightWait, group)
		d.Fix, d.Unknown = "run it with exec.CommandContext and a time-out, and set Cmd.WaitDelay.", "what the child is doing."
		d.Next = "list the children while it hangs: ps -o pid,stat,wchan,args --ppid PID"
		found = append(found, d)
	}
	return found
}

func pipeLeftOpen(q *inquiry, group []*goroutine) *draft {
	g := group[0]
	d := q.draft(model.SubprocessWait, likelyIf(q.stuck(g)), weightRoot, group...)
	d.Summary = fmt.Sprintf("%s in Cmd.Wait for the output of a child that has ended: another process has kept its pipe open.", does(group, "waits", "wait"))
	d.link("", "", nodeOf(group, true))
	d.markSite(g, "waits here")
	d.step(model.Seen, fmt.Sprintf("%s in Cmd.Wait at %s, past the wait for the process", does(group, "is", "are"), at(g.Stack.Site())))
	for _, child := range q.tied().children[g.ID] {
		if child.Stack.Has("os/exec.(*Cmd).") {
			d.step(model.FromAncestry, "waiting for "+who(child)+", which copies the output")
			d.link("waits for", model.FromAncestry, nodeOf([]*goroutine{child}, false))
			d.explainWait(child, "which is")
			d.victims = append(d.victims, child)
			break
		}
	}
	d.Fix = "set Cmd.WaitDelay, or put the child in a process group of its own and kill the group."
	if d.Unknown == "" {
		d.Next = "find who has the pipe while it hangs: ls -l /proc/*/fd | grep pipe:"
	}
	d.Unknown = cmp.Or(d.Unknown, "which process has the pipe's write end.")
	return d
}
