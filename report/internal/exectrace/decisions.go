package exectrace

import (
	"github.com/hangreport/hangreport/report/internal/evidence"
)

// countDecision looks at a goroutine as it leaves the state in g.Now.
func (f *folder) countDecision(g *goroutine, e *event) {
	if g.Owner != evidence.Program {
		return
	}
	counts := &f.trace.Decisions
	switch g.Now.State {
	case evidence.Created:
		g.bornOn = f.procs[e.proc]
	case evidence.Runnable:
		if g.bornOn != nil && g.bornOn != f.procs[e.proc] {
			counts.StartedElsewhere++
		}
		g.bornOn = nil
	case evidence.Running:
		switch f.places[e.sight].reason {
		case "preempted":
			counts.Preempted++
		case "runtime.Gosched":
			counts.Yielded++
		}
	case evidence.Syscall:
		if g.Now.Thread != 0 && g.Now.Thread != threadOf(e) {
			counts.ChangedThread++
		}
	}
}

func (f *folder) countHandOff(call *evidence.Interval, by evidence.ThreadID) {
	if by == call.Thread {
		f.trace.Decisions.GivenUp++
	} else {
		f.trace.Decisions.Retaken++
	}
}
