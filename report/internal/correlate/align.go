package correlate

import (
	"cmp"
	"context"
	"math"
	"slices"
	"time"

	"github.com/hangreport/hangreport/report/internal/evidence"
	"github.com/hangreport/hangreport/report/internal/strace"
)

// An alignment is a guess at how a log's clock relates to a trace's.
type alignment struct {
	// offset is added to the log's time. It gives Unix time if viaWall, and else the trace's.
	offset  time.Duration
	viaWall bool
	// exact says that the offset is known, and needs no call to confirm it.
	exact  bool
	method string
}

func (a alignment) toTrace(at evidence.Instant, trace *evidence.Trace) evidence.Instant {
	if a.viaWall {
		return at.Add(a.offset - trace.WallOffset) // the latest generation's, should the clock be stepped
	}
	return at.Add(a.offset)
}

// align returns the alignments to try, or why there is none.
func (e *Evidence) align(ctx context.Context, logs *logGroup) ([]alignment, string) {
	reader := e.newReader(ctx, &evidence.Warnings{})
	switch {
	case !reader.Peek():
		return nil, "there is no execution trace to join the calls to"
	case logs.clock < strace.TimeOfDay:
		return nil, "the log's times are missing or too coarse; record it with: " + StraceCommand
	case !logs.hasThreads:
		return nil, "the log names no threads; record it with: " + StraceCommand
	}
	trace := reader.Trace()
	if trace.HasWall && logs.clock == strace.Epoch {
		return []alignment{{viaWall: true, exact: true, method: "by thread id and the trace's clock snapshots"}}, ""
	}
	if trace.HasWall {
		// The log lacks a date and a zone, and every zone is a multiple of this.
		const zoneStep = 15 * time.Minute
		nearest := trace.Start.Add(trace.WallOffset).Sub(logs.start).Round(zoneStep)
		var tries []alignment
		for _, shift := range []time.Duration{0, -zoneStep, zoneStep, -2 * zoneStep, -3 * zoneStep, -4 * zoneStep} { // strace usually starts first
			tries = append(tries, alignment{offset: nearest + shift, viaWall: true,
				method: "by thread id and the trace's clock snapshots, with the log's date and zone inferred"})
		}
		return tries, ""
	}

	reader = e.newReader(ctx, &evidence.Warnings{})
	defer reader.Close()
	var sample []*evidence.Interval
	reader.OnCall = func(interval *evidence.Interval) { sample = append(sample, interval) }
	for more := true; more && len(sample) < fitSample; {
		more = reader.Next()
	}
	intervals := map[threadCall][]*evidence.Interval{}
	for _, interval := range sample {
		if name := CallNamedBy(interval.Stack); name != "" && !interval.Predates && interval.End != 0 {
			key := threadCall{interval.Thread, name}
			intervals[key] = append(intervals[key], interval)
		}
	}
	offset, ok := fit(intervals, e.sampleCalls(logs))
	if !ok {
		return nil, "the trace has no clock snapshot (Go 1.25 added them), and no single offset fits its calls to the log's: they may be of different runs"
	}
	return []alignment{{offset: offset, method: "by thread id, with the clocks' offset fitted from each thread's calls"}}, ""
}

// A threadCall is the calls of one name on one of the trace's threads.
type threadCall struct {
	thread evidence.ThreadID
	name   string
}

const (
	// fitSample is how many calls of each side's beginning the fit uses.
	fitSample = 200_000
	// Each vote compares one interval with all like calls; maxBallots bounds their product.
	maxVoters, maxBallots = 400, 4_000_000
)

func (e *Evidence) sampleCalls(logs *logGroup) map[threadCall][]*strace.Call {
	calls, threads, n := map[threadCall][]*strace.Call{}, newThreadMap(e.Proc), 0
	for event := range strace.NewStream(logs.sources, &evidence.Warnings{}).Events() {
		if call := event.Call; event.Ends && !call.Open {
			if threads.learn(call); !housekeeping[call.Name] {
				key := threadCall{threads.inTrace(call.Thread), call.Name}
				calls[key] = append(calls[key], call)
				n++
			}
		}
		if n == fitSample {
			break
		}
	}
	return calls
}

// A bound is one end of the offsets that would put one call inside one interval.
type bound struct {
	offset time.Duration
	change int
}

// fit finds the offset that puts a call inside the most intervals. A sample of
// the intervals votes, which gives it roughly; then all of them narrow it down.
func fit(intervals map[threadCall][]*evidence.Interval, calls map[threadCall][]*strace.Call) (time.Duration, bool) {
	voters, pairs := 0, 0
	for key, list := range intervals {
		if len(calls[key]) > 0 {
			voters, pairs = voters+len(list), pairs+len(list)*len(calls[key])
		}
	}
	stride := max(voters/maxVoters, pairs/maxBallots) + 1
	var bounds []bound
	asked := 0
	for key, list := range intervals {
		for i := 0; i < len(list) && len(calls[key]) > 0; i += stride {
			asked++
			for candidate := range calls[key] {
				bounds = appendBounds(bounds, list[i], calls[key], candidate)
			}
		}
	}
	rough, votes := peak(bounds, func(time.Duration) bool { return true })
	const near = 2 * time.Millisecond
	if _, rival := peak(bounds, func(o time.Duration) bool { return (o - rough).Abs() > near }); !winsClearly(votes, rival, asked) {
		return 0, false
	}

	const slack = near / 10
	bounds = bounds[:0]
	for key, list := range intervals {
		like := calls[key]
		for _, interval := range list {
			i, _ := slices.BinarySearchFunc(like, interval.Start.Add(-rough-slack), func(c *strace.Call, t evidence.Instant) int { return cmp.Compare(c.Start, t) })
			for ; i < len(like) && like[i].Start.Add(rough-slack) <= interval.End; i++ {
				bounds = appendBounds(bounds, interval, like, i)
			}
		}
	}
	exact, _ := peak(bounds, func(o time.Duration) bool { return (o - rough).Abs() < slack })
	return cmp.Or(exact, rough), true
}

// winsClearly reports whether an offset leads its rival by a tenth of its votes, or by three
// standard deviations of the rival's misses. Among calls at a steady pace, any offset gets most votes.
func winsClearly(votes, rival, asked int) bool {
	const fewestVotes, deviations = 3, 3
	lead := float64(votes - rival)
	return votes >= fewestVotes && lead > min((1-soundShare)*float64(votes), deviations*math.Sqrt(float64(asked-rival)))
}

// appendBounds adds the offsets at which an interval holds like[i], and neither of its neighbours.
func appendBounds(bounds []bound, interval *evidence.Interval, like []*strace.Call, i int) []bound {
	low, high := interval.Start.Sub(like[i].Start), interval.End.Sub(like[i].Start)-like[i].Duration
	if i > 0 {
		high = min(high, interval.Start.Sub(like[i-1].Start)-like[i-1].Duration)
	}
	if i+1 < len(like) {
		low = max(low, interval.End.Sub(like[i+1].Start))
	}
	if low > high {
		return bounds
	}
	return append(bounds, bound{low, +1}, bound{high + 1, -1})
}

// peak returns the middle of the allowed stretch that the most ranges cover, and their number.
func peak(bounds []bound, allowed func(time.Duration) bool) (offset time.Duration, votes int) {
	slices.SortFunc(bounds, func(a, b bound) int { return cmp.Or(cmp.Compare(a.offset, b.offset), a.change-b.change) })
	covering := 0
	for i, b := range bounds {
		if covering += b.change; covering > votes {
			if middle := b.offset + (bounds[i+1].offset-b.offset)/2; allowed(middle) {
				offset, votes = middle, covering
			}
		}
	}
	return offset, votes
}
