package shim

import (
	"bufio"
	"fmt"
	"io"
	"sync/atomic"
	"time"

	"github.com/hangreport/hangreport/collect/bundle"
	"github.com/hangreport/hangreport/collect/internal/store"
)

const (
	tickInterval = 100 * time.Millisecond
	// Snapshots begin a second apart, and double their distance up to this.
	maxSnapshotInterval = 8 * time.Second
	// keptSnapshots counts the first and the latest.
	keptSnapshots = 8
	// A shim that is silent for this long after an order is taken to be wedged.
	patience = 3 * time.Second
	// patiencePerGoroutine allows for the last dump, which is sent only when whole.
	patiencePerGoroutine = 100 * time.Microsecond

	traceLimit  = 256 << 20
	sampleLimit = 16 << 20
)

// A Session drives one shim and stores what it sends.
type Session struct {
	store   *store.Store
	orders  io.Writer
	trace   traceFile
	samples *store.Stream

	snapshots int
	started   atomic.Bool
	// owed says that a tick is unanswered. No more are sent, so that none queue up.
	owed       atomic.Bool
	goroutines atomic.Int64
	heard      chan struct{}
	asleep     chan bool
	finished   chan struct{}
	closed     chan struct{}
}

// Start begins to talk to a shim. The session ends when frames does.
func Start(s *store.Store, orders io.Writer, frames io.Reader) *Session {
	session := &Session{
		store:    s,
		orders:   orders,
		trace:    traceFile{stream: s.Stream("trace.out", bundle.KindTrace, traceLimit)},
		samples:  s.Stream("runtime.jsonl", bundle.KindRuntimeSamples, sampleLimit),
		heard:    make(chan struct{}, 1),
		asleep:   make(chan bool, 1),
		finished: make(chan struct{}),
		closed:   make(chan struct{}),
	}
	go session.receive(bufio.NewReaderSize(frames, 1<<16))
	go session.tick()
	return session
}

// Asleep delivers once, when every goroutine waits for another. The value says
// whether the runtime will end the program once the shim has left.
func (s *Session) Asleep() <-chan bool { return s.asleep }

// Finish asks for the last snapshot and the end of the trace, and reports whether they came.
func (s *Session) Finish() bool {
	if !s.started.Load() {
		return false
	}
	s.send(orderFinish)
	for {
		select {
		case <-s.finished:
			return true
		case <-s.closed:
			return s.hasFinished()
		case <-s.heard:
		case <-time.After(patience + time.Duration(s.goroutines.Load())*patiencePerGoroutine):
			return false
		}
	}
}

// An Outcome is how far a session got.
type Outcome struct {
	Started, Finished bool
	// Traced says that at least one generation of a trace was kept.
	Traced bool
}

// Wait returns once the target has closed its pipe and all is stored.
func (s *Session) Wait() Outcome {
	<-s.closed
	if !s.hasFinished() {
		s.trace.dropTail()
	}
	s.trace.stream.NoteTrimming(bundle.Trace)
	return Outcome{Started: s.started.Load(), Finished: s.hasFinished(), Traced: !s.trace.stream.Empty()}
}

func (s *Session) hasFinished() bool {
	select {
	case <-s.finished:
		return true
	default:
		return false
	}
}

func (s *Session) send(o order) {
	// A failure means that the target is gone, which its pipe's end reports.
	_, _ = s.orders.Write([]byte{byte(o)})
}

func (s *Session) tick() {
	ticker := time.NewTicker(tickInterval)
	defer ticker.Stop()
	interval := time.Second
	due := time.Now().Add(interval)
	for {
		select {
		case <-s.finished:
			return
		case <-s.closed:
			return
		case now := <-ticker.C:
			switch {
			case s.owed.Swap(true):
			case now.After(due):
				interval = min(2*interval, maxSnapshotInterval)
				due = now.Add(interval)
				s.send(orderSnapshot)
			default:
				s.send(orderTick)
			}
		}
	}
}

func (s *Session) receive(frames io.Reader) {
	defer close(s.closed)
	toldAsleep := false
	for {
		f, err := readFrame(frames)
		if err != nil {
			return
		}
		select {
		case s.heard <- struct{}{}:
		default:
		}
		switch f.kind {
		case frameHello:
			s.started.Store(true)
		case frameTrace:
			s.trace.add(f.payload)
		case frameDump:
			s.snapshots++
			s.store.Add(bundle.File{Path: dumpPath(s.snapshots), Kind: bundle.KindDump, Time: f.time}, f.payload)
		case frameProfile:
			s.store.Add(bundle.File{Path: profilePath(s.snapshots), Kind: bundle.KindProfile, Time: f.time}, f.payload)
			if old := s.snapshots - keptSnapshots + 1; old > 1 {
				s.store.Remove(dumpPath(old))
				s.store.Remove(profilePath(old))
			}
		case frameSample:
			s.owed.Store(false)
			sample, fatal, err := f.sample()
			if err != nil {
				continue
			}
			store.AppendSample(s.samples, sample)
			s.goroutines.Store(int64(sample.Goroutines))
			if sample.Asleep && !toldAsleep {
				toldAsleep = true
				s.asleep <- fatal
			}
		case frameFinished:
			if !s.hasFinished() {
				close(s.finished)
			}
		}
	}
}

func dumpPath(n int) string    { return fmt.Sprintf("goroutines-%04d.txt", n) }
func profilePath(n int) string { return fmt.Sprintf("goroutines-%04d.pb.gz", n) }
