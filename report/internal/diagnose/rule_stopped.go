package diagnose

import (
	"fmt"
	"slices"

	"github.com/hangreport/hangreport/internal/words"
	"github.com/hangreport/hangreport/report/internal/evidence"
	"github.com/hangreport/hangreport/report/internal/model"
)

// processStopped finds a process that the kernel does not let run. Nothing in it moves then, and no goroutine is to blame.
func processStopped(q *inquiry) []*draft {
	p := q.Proc
	if p == nil || len(p.Threads) == 0 {
		return nil
	}
	all := func(state string) bool {
		return !slices.ContainsFunc(p.Threads, func(t *evidence.Thread) bool { return t.State != state })
	}
	d, threads := q.draft(model.ProcessStopped, model.Certain, weightCycle), words.Count(len(p.Threads), "thread")
	switch {
	case p.Cgroup.Frozen:
		d.Summary, d.Fix = "the process is frozen with its cgroup, as a paused container is.", "thaw it, as with docker unpause or systemctl thaw."
		d.step(model.SeenByKernel, "its cgroup is frozen")
	case all("T"):
		d.Summary, d.Fix = "the process is stopped by a signal, such as SIGSTOP or Ctrl-Z.", fmt.Sprintf("let it go on: kill -CONT %d", q.Manifest.PID)
		d.step(model.SeenByKernel, "all of its "+threads+" are in state T")
	case all("t") && !slices.ContainsFunc(p.Threads, func(t *evidence.Thread) bool { return p.Last.Sub(t.SameSince) < shortestStall }):
		d.Summary, d.Fix = "the process is stopped under a debugger or a tracer.", fmt.Sprintf("resume it there, or detach: TracerPid in /proc/%d/status names the tracer.", q.Manifest.PID)
		d.step(model.SeenByKernel, "all of its "+threads+" are in state t")
	default:
		return nil
	}
	d.victims, d.Unknown, d.Next = q.program, "who stopped it, and whether it was stuck before.", "attach again once it runs"
	return []*draft{d}
}
