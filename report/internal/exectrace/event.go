package exectrace

import (
	"encoding/binary"
	"slices"
	"strings"
	"time"

	"golang.org/x/exp/trace"

	"github.com/hangreport/hangreport/report/internal/evidence"
)

// An event is what the fold needs of one of the decoder's.
type event struct {
	kind kind
	// from and to are trace.GoStates, or for a P trace.ProcStates.
	from, to uint8
	time     evidence.Instant
	// thread, proc and actor are where it happened.
	thread trace.ThreadID
	proc   trace.ProcID
	actor  trace.GoID
	// subject is the goroutine or the P that moved, or else the kind's own value.
	subject int64
	// sight counts from 1 among those of the generation, and is 0 for none.
	sight int
}

type kind uint8

const (
	otherEvent kind = iota
	goroutineMove
	procMove
	generationBegins
	generationBeginsWithClock // the value is the wall clock's lead
	maxProcsSet
	sleepLogged
	assistBegins
	assistEnds
	pauseBegins // its sight's reason is the pause's name
	pauseEnds
)

// A sight is a stack with the reason that an event gave there. Either may be missing.
type sight struct {
	frames []trace.StackFrame
	reason string
}

type sightKey struct {
	stack  trace.Stack
	reason string
}

// A reducer turns the events of one generation into ours. It needs nothing from earlier ones.
type reducer struct {
	numbers map[sightKey]int
	// latest spares most events the map.
	latest [4]struct {
		sightKey
		number int
	}
	misses int
	// fresh holds the sights that have not been handed on.
	fresh []sight
}

func (r *reducer) reduce(in *trace.Event, e *event) {
	e.kind, e.from, e.to, e.subject, e.sight = otherEvent, 0, 0, 0, 0
	e.time, e.thread, e.proc, e.actor = evidence.Instant(in.Time()), in.Thread(), in.Proc(), in.Goroutine()
	switch in.Kind() {
	case trace.EventStateTransition:
		switch t := in.StateTransition(); t.Resource.Kind {
		case trace.ResourceGoroutine:
			from, to := t.Goroutine()
			e.kind, e.subject, e.from, e.to = goroutineMove, int64(t.Resource.Goroutine()), uint8(from), uint8(to)
			if t.Stack != trace.NoStack || t.Reason != "" {
				e.sight = r.number(sightKey{t.Stack, t.Reason})
			}
		case trace.ResourceProc:
			from, to := t.Proc()
			e.kind, e.subject, e.from, e.to = procMove, int64(t.Resource.Proc()), uint8(from), uint8(to)
		}
	case trace.EventSync:
		e.kind = generationBegins
		if clock := in.Sync().ClockSnapshot; clock != nil {
			e.kind, e.subject = generationBeginsWithClock, clock.Wall.UnixNano()-int64(clock.Trace)
		}
	case trace.EventRangeBegin:
		if name := in.Range().Name; name == assistRange {
			e.kind = assistBegins
		} else if strings.HasPrefix(name, pauseRange) {
			e.kind, e.sight = pauseBegins, r.number(sightKey{in.Stack(), name})
		}
	case trace.EventRangeEnd:
		if name := in.Range().Name; name == assistRange {
			e.kind = assistEnds
		} else if strings.HasPrefix(name, pauseRange) {
			e.kind = pauseEnds
		}
	case trace.EventMetric:
		if m := in.Metric(); m.Name == "/sched/gomaxprocs:threads" {
			e.kind, e.subject = maxProcsSet, int64(m.Value.Uint64())
		}
	case trace.EventLog:
		if log := in.Log(); log.Category == SleepCategory {
			if d, err := time.ParseDuration(log.Message); err == nil {
				e.kind, e.subject = sleepLogged, int64(d)
			}
		}
	}
}

const assistRange, pauseRange = "GC mark assist", "stop-the-world"

func (r *reducer) number(key sightKey) int {
	for i := range r.latest {
		if r.latest[i].sightKey == key {
			return r.latest[i].number
		}
	}
	if r.numbers[key] == 0 {
		r.numbers[key] = len(r.numbers) + 1
		r.fresh = append(r.fresh, sight{slices.Collect(key.stack.Frames()), key.reason})
	}
	r.misses++
	slot := &r.latest[r.misses%len(r.latest)]
	slot.sightKey, slot.number = key, r.numbers[key]
	return slot.number
}

// The flags beside a packed event's kind say which fields follow it.
const (
	hasThread = 0x10 << iota
	hasActor
	hasSight
	kindMask = hasThread - 1
)

// pack appends an event in about six bytes, so that a whole generation can wait for its turn.
// It keeps in before what the next one is relative to.
func (e *event) pack(packed []byte, before *event) []byte {
	head := len(packed)
	packed = append(packed, byte(e.kind), e.from<<4|e.to)
	packed = binary.AppendUvarint(binary.AppendUvarint(packed, uint64(e.time-before.time)), uint64(e.subject))
	if before.time = e.time; e.thread != before.thread || e.proc != before.proc {
		packed[head] |= hasThread
		packed = binary.AppendUvarint(binary.AppendUvarint(packed, uint64(e.thread+1)), uint64(e.proc+1))
		before.thread, before.proc = e.thread, e.proc
	}
	if int64(e.actor) != e.subject {
		packed[head] |= hasActor
		packed = binary.AppendUvarint(packed, uint64(e.actor+1))
	}
	if e.sight != 0 {
		packed[head] |= hasSight
		packed = binary.AppendUvarint(packed, uint64(e.sight))
	}
	return packed
}

// unpack turns the event before into the first that is packed, and returns the rest.
func (e *event) unpack(packed []byte) []byte {
	flags, at := packed[0], 2
	next := func() (value int64) { // binary.Uvarint, without the checks that our own bytes do not need
		for shift := 0; ; shift += 7 {
			b := packed[at]
			at++
			if value |= int64(b&0x7f) << (shift & 63); b < 0x80 {
				return value
			}
		}
	}
	e.kind, e.from, e.to = kind(flags&kindMask), packed[1]>>4, packed[1]&15
	e.time += evidence.Instant(next())
	e.subject = next()
	if e.actor, e.sight = trace.GoID(e.subject), 0; flags&hasThread != 0 {
		e.thread = trace.ThreadID(next() - 1)
		e.proc = trace.ProcID(next() - 1)
	}
	if flags&hasActor != 0 {
		e.actor = trace.GoID(next() - 1)
	}
	if flags&hasSight != 0 {
		e.sight = int(next())
	}
	return packed[at:]
}
