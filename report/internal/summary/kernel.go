package summary

import (
	"cmp"
	"slices"
	"time"

	"github.com/hangreport/hangreport/internal/words"
	"github.com/hangreport/hangreport/report/internal/correlate"
	"github.com/hangreport/hangreport/report/internal/evidence"
	"github.com/hangreport/hangreport/report/internal/model"
	"github.com/hangreport/hangreport/report/internal/strace"
)

func (b *builder) syscalls() model.Syscalls {
	s := model.Syscalls{Signals: map[string]int{}}
	if calls := b.Calls; calls != nil {
		s.Total, s.Attributed = calls.Total, calls.Attributed
		if s.Join = "Joined " + calls.Method + "."; calls.Method == "" {
			s.Join = "Not joined: " + calls.Unjoined + "."
		}
		for kind, stats := range calls.ByKind {
			s.ByName = append(s.ByName, model.CallRow{
				Owner: kind.Owner, Calls: stats.Calls, Errors: stats.Errors, Open: stats.Open, Distribution: distribution(kind.Name, &stats.Durations),
			})
		}
		slices.SortFunc(s.ByName, func(x, y model.CallRow) int {
			return cmp.Or(byOwner(x.Owner, y.Owner), cmp.Compare(y.Total, x.Total), cmp.Compare(y.Calls, x.Calls), cmp.Compare(x.Name, y.Name))
		})
		for _, key := range calls.Busiest() {
			tally := calls.ByGoroutine[key]
			s.ByGoroutine = append(s.ByGoroutine, model.GoroutineCall{Goroutine: key.Goroutine, Name: key.Name, Calls: tally.Calls, Seconds: model.In(tally.Time)})
		}
		for _, call := range calls.Longest {
			s.Longest = append(s.Longest, b.longCall(call))
		}
		for _, call := range calls.Open {
			if call.Owner == evidence.Program || call.Owner == correlate.Unattributed {
				s.Open = append(s.Open, b.longCall(call))
			}
		}
		b.addLogFacts(&s)
	}
	s.ByName, s.ByGoroutine = capped(b, "syscalls.by_name", s.ByName), capped(b, "syscalls.by_goroutine", s.ByGoroutine)
	s.Longest, s.Open = capped(b, "syscalls.longest", s.Longest), capped(b, "syscalls.open", s.Open)
	return s
}

func (b *builder) addLogFacts(s *model.Syscalls) {
	var threads, clock, durations bool
	for _, log := range b.Calls.Logs {
		threads, clock, durations = threads || log.HasThreads, clock || log.Clock >= strace.TimeOfDay, durations || log.HasDurations
		for name, n := range log.Signals {
			s.Signals[name] += n
		}
	}
	if b.Manifest == nil && (!threads || !clock || !durations) {
		s.Better = correlate.StraceCommand
	}
}

func (b *builder) longCall(call *correlate.Call) model.LongCall {
	row := model.LongCall{Name: call.Name, Target: call.Target, Thread: call.Thread, Kernel: model.In(call.Duration), Errno: call.Errno, Open: call.Open}
	if call.TargetInferred {
		row.Target += " (inferred)"
	}
	if in := call.Interval; in != nil {
		row.Goroutine, row.Location = in.Goroutine, model.FrameOf(in.Stack.Site())
		row.Go = model.In(cmp.Or(in.End, b.Trace.End).Sub(in.Start))
	}
	return row
}

func (b *builder) kernelWaits() []model.KernelWait {
	var waiting []*correlate.Goroutine
	for _, g := range b.diagnosis.Process.Goroutines {
		// The collectors end a moment apart, so they do not agree on a goroutine that is only passing through.
		passing := g.Life != nil && g.Still < 100*time.Millisecond && b.diagnosis.Role(g) == model.Idle
		if g.Kernel != nil && g.Owner == evidence.Program && !passing {
			waiting = append(waiting, g)
		}
	}
	if len(b.diagnosis.Process.Goroutines) == 0 {
		for _, k := range b.SleepingThreads() {
			waiting = append(waiting, &correlate.Goroutine{Goroutine: &evidence.Goroutine{}, Wait: evidence.InSyscall, Still: k.For, Kernel: k})
		}
	}
	slices.SortStableFunc(waiting, func(x, y *correlate.Goroutine) int {
		return cmp.Or(slices.Index(roleOrder, b.diagnosis.Role(x))-slices.Index(roleOrder, b.diagnosis.Role(y)), cmp.Compare(y.Still, x.Still))
	})
	var rows []model.KernelWait
	for _, g := range waiting {
		k := g.Kernel
		row := model.KernelWait{
			Goroutine: g.ID, Wait: g.Wait, Location: model.FrameOf(g.Stack.Site()), AtLeast: model.In(g.Still),
			Thread: k.Thread, Call: k.Call, Target: k.Target, Proc: "unknown",
		}
		if k.FD != strace.NoFD {
			row.FD = &k.FD
		}
		if k.Sample != nil {
			row.State, row.Wchan, row.KernelStack = k.Sample.State, k.Sample.Wchan, k.Sample.KernelStack
		}
		switch {
		case g.Wait == evidence.OnPoller:
			row.Proc = "none held in the poller"
		case g.Life == nil || g.Life.Call == nil:
		case g.Life.Call.HandedOff != 0:
			after := g.Life.Call.HandedOff.Sub(g.Life.Call.Start)
			row.Proc, row.HandedOff = "handed off after "+words.Duration(after), model.In(after)
		case !g.Life.Call.Predates:
			row.Proc = "still held"
		}
		rows = append(rows, row)
	}
	return rows
}
