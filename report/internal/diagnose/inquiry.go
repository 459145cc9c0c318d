package diagnose

import (
	"cmp"
	"time"

	"github.com/hangreport/hangreport/collect/bundle"
	"github.com/hangreport/hangreport/report/internal/correlate"
	"github.com/hangreport/hangreport/report/internal/evidence"
	"github.com/hangreport/hangreport/report/internal/source"
)

// An inquiry is the diagnosis of one process.
type inquiry struct {
	// Evidence has no trace, logs or samples unless they are this process's.
	correlate.Evidence
	process *correlate.Process
	number  int
	source  *source.Index
	idleness

	// program holds the program's goroutines, apart from one that is taking the dump.
	program []*goroutine
	// claimed holds those that a sure finding explains, and suspected those of a possible one.
	claimed, suspected table[bool]
	locks              *lockGraph
	ties               *ties
	referrers          map[evidence.Address][]referrer

	// deadlocked says that every goroutine waits for another, by the runtime's test or the shim's.
	deadlocked bool
	// serving says that the process listens for requests, and signalled that it waits for a signal.
	serving, signalled bool
	// alive says that something runs, or will by itself.
	alive bool
	// timed says that the evidence can tell how long a goroutine has waited.
	timed bool
}

func newInquiry(e *correlate.Evidence, p *correlate.Process, number int, settings Settings) *inquiry {
	q := &inquiry{
		Evidence: *e, process: p, number: number, source: settings.Source, idleness: newIdleness(settings),
	}
	if !p.Traced {
		q.Set, q.Trace, q.Calls = &evidence.Set{}, nil, nil
	}
	q.deadlocked = q.cause() == evidence.Deadlocked || q.Probe != nil && q.Probe.Last.Asleep
	q.timed = q.deadlocked || q.Trace != nil || len(p.Snapshots) > 1 && !p.Last().Aggregated && (!p.Last().FromMemory || p.Watched >= shortestStall)
	awaitsSignals := memoise(func(s *evidence.Stack) bool { return s.Has("os/signal.signal_recv", "os/signal.loop") })
	q.program = make([]*goroutine, 0, len(p.Goroutines))
	for i, g := range p.Goroutines {
		q.timed = q.timed || g.Minutes > 0
		q.signalled = q.signalled || awaitsSignals(g.Stack)
		if g.Owner == evidence.Program && !q.takesDump(i, g) {
			q.program = append(q.program, g)
		}
	}
	for _, g := range p.Goroutines {
		if g.Owner == evidence.Program && g.Wait == evidence.OnPoller && g.Stack.Has(listening...) {
			q.serving = true
		}
	}
	for _, g := range q.program {
		q.alive = q.alive || q.age(g) == fresh || g.Wait == evidence.Sleeping && q.age(g) != long
	}
	return q
}

// takesDump reports whether g runs only to print the dump, so that it shows no progress.
func (q *inquiry) takesDump(position int, g *goroutine) bool {
	if g.Stack.Does(evidence.Profiling) {
		return true
	}
	return position == 0 && g.Life == nil && g.Memory == nil && g.State == "running" && (q.cause() == evidence.Requested || q.cause() == evidence.TestTimeout)
}

func (q *inquiry) cause() evidence.Cause {
	if last := q.process.Last(); last != nil {
		return last.Cause
	}
	return ""
}

// endedByItself reports whether the program got to an end, so that nothing in it was a hang.
func (q *inquiry) endedByItself() bool {
	if q.Manifest == nil || q.Manifest.Ending == nil {
		return false
	}
	ending := q.Manifest.Ending
	return ending.Reason == bundle.EndExited && ending.Signal == "" && (q.cause() == evidence.Requested || q.cause() == "" || q.cause() == evidence.Crashed)
}

// attached reports whether the process was running before it was watched, and still is.
func (q *inquiry) attached() bool {
	return q.Manifest != nil && q.Manifest.Ending != nil && q.Manifest.Ending.Reason == bundle.EndDetached
}

// An age is what the evidence says of how long a goroutine has been where it is.
type age uint8

const (
	fresh age = iota
	unknown
	// lingering is in the same place in consecutive snapshots, as a loop may be too.
	lingering
	long
)

const (
	// A wait is long from a fifth of the recording, within these bounds...
	shortestStall, ampleStall = 750 * time.Millisecond, 10 * time.Second
	// ...if it is also this many times the longest like wait that the trace saw end.
	usualWaitFactor = 3
)

func isLong(still, recording time.Duration) bool {
	return still >= min(max(recording/5, shortestStall), ampleStall)
}

func (q *inquiry) age(g *goroutine) age {
	switch {
	case g.Wait.Active():
		return fresh
	case g.Leaked, q.deadlocked, g.Minutes > 0, holdsUp(g):
		return long
	case g.Life != nil:
		switch usual := q.Trace.Groups[g.Life.GroupName()].Longest(g.Wait); {
		case g.Still <= usualWaitFactor*usual:
			return fresh
		case isLong(g.Still, q.Trace.Duration()):
			return long
		case g.Still >= min(shortestStall/3, q.Trace.Duration()/2):
			return unknown
		}
		return fresh
	case g.Memory != nil:
		return q.ageInMemory(g)
	case q.Proc != nil && isLong(g.Still, q.Proc.Last.Sub(q.Proc.First)):
		return long
	case g.Moved:
		return fresh
	case g.Unchanged > 0 && !g.Overtaken:
		return lingering
	}
	return unknown
}

// byAge puts the longest waiter first.
func (q *inquiry) byAge(a, b *goroutine) int {
	return cmp.Or(cmp.Compare(q.age(b), q.age(a)), cmp.Compare(b.Still, a.Still))
}

// stuck reports whether a goroutine is known not to be moving.
func (q *inquiry) stuck(g *goroutine) bool {
	switch q.age(g) {
	case long:
		return true
	case lingering:
		return !q.alive || handlesRequest(g)
	case unknown:
		return q.cause() == evidence.TestTimeout && !q.alive && !q.process.Cut()
	default:
		return false
	}
}

// stalled reports whether nothing in the process has moved for long, and nothing outside is invited to move it.
func (q *inquiry) stalled() bool { return q.timed && !q.alive && !q.serving }

// groups returns the goroutines that are not explained yet and that match, by
// where they wait, whoever their callers are. Each group has its longest waiter first.
func (q *inquiry) groups(matches func(*goroutine) bool) [][]*goroutine {
	return q.allGroups(func(g *goroutine) bool { return !q.claimed.of(g) && matches(g) })
}

func (q *inquiry) allGroups(matches func(*goroutine) bool) (groups [][]*goroutine) {
	type place struct {
		top, caller, site *evidence.Frame
		wait              evidence.Wait
	}
	index := map[place]int{}
	for _, g := range q.program {
		if !matches(g) || len(g.Stack.Frames) == 0 || q.age(g) == fresh || q.excused(g) {
			continue
		}
		at := place{top: g.Stack.Frames[0], caller: g.Stack.Frames[max(g.Stack.Caller(), 0)], site: g.Stack.Site(), wait: g.Wait}
		i, known := index[at]
		if !known {
			i, index[at], groups = len(groups), len(groups), append(groups, nil)
		}
		groups[i] = append(groups[i], g)
	}
	for _, group := range groups {
		sortStable(group, q.byAge)
	}
	return groups
}
