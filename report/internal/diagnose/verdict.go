package diagnose

import (
	"cmp"
	"fmt"
	"slices"

	"github.com/hangreport/hangreport/collect/bundle"
	"github.com/hangreport/hangreport/internal/words"
	"github.com/hangreport/hangreport/report/internal/evidence"
	"github.com/hangreport/hangreport/report/internal/model"
)

const takeDump = "add a goroutine dump: fetch /debug/pprof/goroutine?debug=2, or use kill -QUIT, which ends the process"

func (q *inquiry) verdict(drafts []*draft, findings []model.Finding) model.Verdict {
	if len(drafts) == 0 {
		status, summary, next := q.withoutFinding()
		return model.Verdict{Status: status, Summary: summary, Next: next}
	}
	first := drafts[0]
	status := []model.Status{model.Hung, model.Degraded, model.Inconclusive}[first.tier()]
	v := model.Verdict{Status: status, Confidence: first.Confidence, Summary: findings[0].Summary}
	if status == model.Inconclusive {
		v.Summary = "A hang is not proved. The first suspect: " + v.Summary
	}
	return v
}

// withoutFinding says as much as the evidence bears: finding nothing is "no hang" only if there was something to find it in.
func (q *inquiry) withoutFinding() (status model.Status, summary, next string) {
	last := q.process.Last()
	crash := q.crash()
	switch {
	case q.endedByItself() || q.Manifest != nil && crash != "":
		ending := q.Manifest.Ending
		return model.NoHangFound, fmt.Sprintf("The program ended by itself after %s, with status %d%s.",
			words.Duration(ending.Time.Sub(q.Manifest.Started)), ending.ExitCode, crash), ""
	case q.deadlocked:
		return model.Inconclusive, "Every goroutine is asleep, but each wait is one that was excused as idle.", "report again without --ignore and --baseline"
	case len(q.process.Goroutines) == 0 && crash != "":
		return model.Inconclusive, "The input shows only one goroutine" + crash + ".", "set GOTRACEBACK=all, so that a crash prints every goroutine"
	case last == nil && q.Trace == nil:
		return model.Inconclusive, "The evidence does not list the goroutines, so it cannot show a hang or rule one out.", takeDump
	case last != nil && last.Cut:
		return model.Inconclusive, "Nothing is stuck in what is left of the dump, but it is cut.", "get the whole dump, or a profile: /debug/pprof/goroutine?debug=1 is never cut"
	case q.cause() == evidence.TestTimeout, last != nil && q.Manifest != nil && q.Manifest.Package != "":
		return model.Inconclusive, q.slowTest(), "run it again with a longer -timeout: if it stops in the same place, it is stuck there"
	}
	if spinner := q.spinner(); spinner != nil {
		place := fmt.Sprintf("last in %s (%s)", functionOf(spinner), at(spinner.Stack.Site()))
		if spinner.Stack.Site() == nil {
			place = "after it was started at " + at(spinner.Creator)
		}
		return model.Inconclusive, fmt.Sprintf("Nothing is blocked, but %s computed without a pause, %s: long work and an endless loop look alike.", who(spinner), place),
			"take a CPU profile, or watch it for longer"
	}
	switch {
	case q.Trace != nil && q.Trace.Duration() >= shortestStall:
		return model.NoHangFound, fmt.Sprintf("In %s of trace, nothing was stuck that anything waits for.%s", words.Duration(q.Trace.Duration()), q.whatItDoes()), ""
	case q.Trace != nil:
		return model.Inconclusive, fmt.Sprintf("Nothing looks stuck, but %s of trace is too short to tell.", words.Duration(q.Trace.Duration())), "record for a few seconds"
	case q.timed || q.Proc != nil && q.serving && !last.FromMemory:
		return model.NoHangFound, "Nothing is stuck that anything waits for." + q.whatItDoes(), ""
	}
	return model.Inconclusive, "Nothing looks stuck, but the evidence has no ages and cannot show progress." + q.whatItDoes(), q.lookAgain()
}

// crash describes the crash that the evidence ends in, if it does.
func (q *inquiry) crash() string {
	for _, s := range slices.Concat(q.process.Fragments, q.process.Snapshots) {
		if s.Cause == evidence.Crashed && len(s.Goroutines) > 0 && (q.Manifest == nil || q.Manifest.Ending != nil && q.Manifest.Ending.Reason == bundle.EndExited) {
			return fmt.Sprintf(": it crashed (%s) at %s", cmp.Or(s.Fatal, "panic"), at(s.Goroutines[0].Stack.Site()))
		}
	}
	return ""
}

func (q *inquiry) slowTest() string {
	for _, g := range q.program {
		if name := q.testOf(g); name != "" && runsTest(g) {
			return fmt.Sprintf("%s was %s (%s) at the end: it may be slow, or polling.", name, q.doing(g), at(g.Stack.Site()))
		}
	}
	if running := q.process.Last().RunningTests; len(running) > 0 {
		return "The time-out came during " + words.List(running, 3) + ", and no test is blocked: it may only be slow."
	}
	return "No test was blocked at the end: they may only be slow."
}

// spinner returns a goroutine that has not blocked for most of the trace.
func (q *inquiry) spinner() *goroutine {
	for _, g := range q.program {
		if q.alwaysOnCPU(g) || g.Life != nil && g.Wait.Active() && g.Life.Hogging > q.Trace.Duration()/2 && g.Life.Time(evidence.Waiting) < q.Trace.Duration()/10 {
			return g
		}
	}
	return nil
}

// whatItDoes describes a program that is not stuck. It names main's place, since one that polls for ever is not blocked.
func (q *inquiry) whatItDoes() string {
	main, queued := q.process.Goroutine(evidence.MainGoroutine), 0
	for _, g := range q.program {
		if g.Wait.OnLock() && q.timed && !q.excused(g) {
			queued++
		}
	}
	switch {
	case queued > 1:
		return fmt.Sprintf(" %s queue for a lock that changes hands: slow, perhaps, but not stuck.", words.Count(queued, "goroutine"))
	case q.serving:
		return " The process is listening for requests."
	case main == nil || !slices.Contains(q.program, main):
		return ""
	}
	return fmt.Sprintf(" Main is %s at %s.", q.doing(main), at(main.Stack.Site()))
}

// unchecked lists the rules that lacked their evidence.
func (q *inquiry) unchecked() (facts []model.Fact) {
	lacks := func(missing bool, name, why string) {
		if missing {
			facts = append(facts, model.Fact{Name: name, Value: why})
		}
	}
	last := q.process.Last()
	lacks(len(q.process.Goroutines) == 0, "Locks, channels and other waits", "there is no list of goroutines.")
	lacks(last != nil && last.Aggregated && q.Trace == nil, "Which lock is which", "a profile has no ids, addresses or ages; a dump (debug=2) has.")
	lacks(last != nil && last.Cut, "Abandoned locks", "the dump is cut, so a holder may be in the missing part.")
	if q.locks != nil && len(q.locks.unsourced) > 0 {
		lacks(true, "Holders from source", "the source of "+words.List(q.locks.unsourced, 3)+" was not found. With --source DIR, the report shows which lines hold each lock.")
	}
	lacks(len(q.process.Goroutines) > 0 && !q.timed, "Stuck or only slow", "that needs ages in the dump, a second dump, or a trace.")
	lacks(len(q.process.Snapshots) < 2, "Growing goroutine groups", fmt.Sprintf("that needs two snapshots, and %d to be sure.", leakSnapshots))
	lacks(q.Trace == nil, "Timer delay, GC pauses and P hand-offs", "they need an execution trace.")
	lacks(q.Proc == nil && (q.Calls == nil || q.Calls.Method == ""), "The kernel's side of each wait", "that needs hangreport run or attach PID, or an strace log beside a trace.")
	return facts
}
