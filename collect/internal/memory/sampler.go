package memory

import (
	"slices"
	"time"

	"github.com/hangreport/hangreport/collect/bundle"
)

// A status is a goroutine's, as runtime2.go numbers it.
type status uint32

const (
	runnable status = 1
	running  status = 2
	inCall   status = 3
	waiting  status = 4
	copying  status = 8
	stopped  status = 9
	leaked   status = 10
	// scanning is added while the collector looks at the stack.
	scanning status = 0x1000
)

// statusNames has the statuses of a goroutine that exists.
var statusNames = map[status]string{
	runnable: "runnable", running: "running", inCall: "syscall", waiting: "waiting", copying: "copystack", stopped: "preempted", leaked: "leaked",
}

// A header is what is read of a g. Two are equal only if the goroutine has not run in between.
type header struct {
	id, parent           bundle.GoroutineID
	status               status
	reason, turns        uint8
	low, high, top       address
	sp, pc, lr           address
	createdAt, startedAt address
	thread, waiting      address
	deferred             address
	locked               bool
}

func (l *layout) header(data []byte) header {
	if data == nil {
		return header{}
	}
	g := &l.g
	h := header{
		id: bundle.GoroutineID(word(data, g.id)), parent: bundle.GoroutineID(word(data, g.parent)),
		status: status(int32At(data, g.status)) &^ scanning, reason: data[g.reason], turns: data[g.turns],
		low: word(data, g.stackLow), high: word(data, g.stackHigh), top: word(data, g.top),
		sp: word(data, g.sp), pc: word(data, g.pc), lr: word(data, g.lr),
		createdAt: word(data, g.createdAt), startedAt: word(data, g.startedAt),
		thread: word(data, g.thread), waiting: word(data, g.waiting), deferred: word(data, g.deferred), locked: word(data, g.lockedThread) != 0,
	}
	if sp := word(data, g.callSP); sp != 0 {
		h.sp, h.pc, h.lr = sp, word(data, g.callPC), 0
	}
	return h
}

func (h header) exists() bool { return h.id != 0 && statusNames[h.status] != "" }

// maxStack bounds what is copied of one stack, and batchBytes of all those in hand.
const maxStack, batchBytes = 32 << 20, 8 << 20

// stackSize returns 0 if the stack cannot be read now.
func (h header) stackSize() int {
	if !h.exists() || h.status == running || h.status == copying || h.sp < h.low || h.sp >= h.high || h.high-h.sp > maxStack {
		return 0
	}
	return int(h.high - h.sp)
}

// A sampler takes one sample.
type sampler struct {
	*Process
	*catalogue
	// buffer and frames are reused from one batch, and one goroutine, to the next.
	buffer []byte
	frames []frame
}

func newSampler(p *Process) *sampler { return &sampler{Process: p, catalogue: newCatalogue(p)} }

// tries is how often a goroutine that moves is read in the usual way.
const tries = 6

func (s *sampler) readAll() {
	pending := s.list()
	s.sample.Goroutines = make([]bundle.Goroutine, 0, len(pending))
	for try := 1; len(pending) > 0; try++ {
		if try == tries {
			pending = s.chase(pending)
		}
		var again []address
		for batch := range slices.Chunk(pending, batchSize) {
			again = append(again, s.readBatch(batch, try == tries)...)
		}
		pending = again
	}
	if s.layout.procs != 0 {
		_, s.sample.MaxProcs = s.slice(s.layout.procs)
	}
}

const batchSize = 1024

// list returns the address of each g. The runtime never frees one, and only appends to its list.
func (s *sampler) list() (all []address) {
	for range tries {
		first, n := s.slice(s.layout.goroutines)
		if n == 0 {
			continue
		}
		data := s.space.read(first, n*wordSize)
		if still, _ := s.slice(s.layout.goroutines); still != first {
			continue
		}
		for ; len(data) > 0; data = data[wordSize:] {
			all = append(all, word(data, 0))
		}
		slices.Sort(all) // neighbours are read together
		return slices.Compact(all)
	}
	return nil
}

// readBatch records the goroutines that held still while they were read, and returns the others.
// On the last try it records those too, without a stack.
func (s *sampler) readBatch(batch []address, last bool) (again []address) {
	size := s.layout.g.size
	records := s.space.readEach(batch, size)
	headers := make([]header, len(batch))
	for i, total := 0, 0; i < len(batch); i++ {
		if records[i] != nil && word(records[i], s.layout.g.self) == batch[i] {
			headers[i] = s.layout.header(records[i])
		}
		if total += headers[i].stackSize(); total > batchBytes && len(batch) > 1 {
			return append(s.readBatch(batch[:len(batch)/2], last), s.readBatch(batch[len(batch)/2:], last)...)
		}
	}
	stacks, channels, now := s.copyStacks(headers), s.channelsOf(headers), s.space.now()
	after := s.space.readEach(batch, size)

	for i, h := range headers {
		if !h.exists() {
			continue
		}
		whole := false
		if stacks[i].data != nil && s.layout.header(after[i]) == h {
			s.frames, whole = s.unwind(s.frames[:0], h, stacks[i])
			whole = whole && (h.status != inCall || s.sameCall(h))
		}
		var waited time.Duration
		if since := time.Duration(word(records[i], s.layout.g.since)); since > 0 && since < now && h.status != runnable && h.status != running {
			waited = now - since
		}
		switch {
		case whole:
			s.add(h, waited, s.frames, stacks[i], channels[i])
		case last:
			s.add(h, waited, nil, stackCopy{}, nil)
		default:
			again = append(again, batch[i])
		}
	}
	return again
}

func (s *sampler) copyStacks(headers []header) []stackCopy {
	total := 0
	for _, h := range headers {
		total += h.stackSize()
	}
	s.buffer = slices.Grow(s.buffer[:0], total)
	free, spans, owners := s.buffer[:total], make([]span, 0, len(headers)), make([]int, 0, len(headers))
	for i, h := range headers {
		if n := h.stackSize(); n > 0 {
			spans, owners, free = append(spans, span{at: h.sp, data: free[:n]}), append(owners, i), free[n:]
		}
	}
	s.space.readSpans(spans)
	stacks := make([]stackCopy, len(headers))
	for i, one := range spans {
		if one.ok {
			stacks[owners[i]] = stackCopy{one.at, one.data}
		}
	}
	return stacks
}

// sameCall reads a stack a second time. A quick return from a system call, and
// the next call from the same place, leave no mark in the g.
func (s *sampler) sameCall(h header) bool {
	again, whole := s.unwind(nil, h, stackCopy{h.sp, s.space.read(h.sp, h.stackSize())})
	return whole && slices.Equal(again, s.frames)
}

// channelsOf follows each goroutine's list of the channels that it waits on.
func (s *sampler) channelsOf(headers []header) [][]address {
	const mostCases = 64
	l := &s.layout.waiter
	channels := make([][]address, len(headers))
	var next []address
	var owners []int
	for i, h := range headers {
		if h.waiting != 0 && waitsOnChannels(s.state(h)) {
			next, owners = append(next, h.waiting), append(owners, i)
		}
	}
	for depth := 0; depth < mostCases && len(next) > 0; depth++ {
		waiters, theirs := s.space.readEach(next, l.size), owners
		next, owners = nil, nil
		for i, waiter := range waiters {
			if waiter == nil {
				continue
			}
			if channel := word(waiter, l.channel); channel != 0 && !slices.Contains(channels[theirs[i]], channel) {
				channels[theirs[i]] = append(channels[theirs[i]], channel)
			}
			if link := word(waiter, l.next); link != 0 {
				next, owners = append(next, link), append(owners, theirs[i])
			}
		}
	}
	return channels
}

// state words a status as a dump does. The reason is stale unless the goroutine waits.
func (p *Process) state(h header) string {
	if h.status != waiting && h.status != leaked || h.reason == 0 {
		return statusNames[h.status]
	}
	reason, known := p.reasons[h.reason]
	if !known {
		reason = p.stringAt(p.layout.reasons, h.reason)
		p.reasons[h.reason] = reason
	}
	return reason
}
