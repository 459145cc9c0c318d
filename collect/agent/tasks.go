package agent

import (
	"math/rand/v2"
	"runtime"
	"sync"
	"sync/atomic"
	"time"

	"github.com/hangreport/hangreport/collect/bundle"
)

// A task is a heartbeat, or an operation in progress.
type task struct {
	kind     bundle.MissKind
	name     string
	deadline time.Duration
	// since is the reading at which it began, or last beat.
	since atomic.Int64
	// goroutine is that of a recent beat. An operation's is found in the dump.
	goroutine atomic.Int64
	// ended is the reading at which it went on, after it was flagged.
	flagged atomic.Bool
	ended   atomic.Int64

	shard          *shard
	previous, next *task

	// Only the patrol uses these. age is the time after agedFrom for which the process was awake.
	agedFrom reading
	age      time.Duration
}

// A registry has many lists, so that operations seldom meet at a lock.
type registry [32]shard

type shard struct {
	mu    sync.Mutex
	first *task
	_     [48]byte // fills a cache line
}

func (r *registry) add(t *task) {
	s := &r[rand.IntN(len(r))]
	s.mu.Lock()
	if t.shard, t.next, s.first = s, s.first, t; t.next != nil {
		t.next.previous = t
	}
	s.mu.Unlock()
}

func (t *task) remove() {
	s := t.shard
	s.mu.Lock()
	if t.next != nil {
		t.next.previous = t.previous
	}
	if t.previous != nil {
		t.previous.next = t.next
	} else if s.first == t {
		s.first = t.next
	}
	t.previous, t.next = nil, nil
	s.mu.Unlock()
}

func (r *registry) each(visit func(*task)) {
	for i := range r {
		r[i].mu.Lock()
		for t := r[i].first; t != nil; t = t.next {
			visit(t)
		}
		r[i].mu.Unlock()
	}
}

func (w *Watchdog) watch(kind bundle.MissKind, name string, deadline time.Duration) *task {
	t := &task{kind: kind, name: name, deadline: deadline}
	t.since.Store(int64(w.now()))
	w.tasks.add(t)
	return t
}

// goesOn follows the change by which a task shows progress. The patrol flags it and
// then looks for that change, so one of the two sees the other.
func (w *Watchdog) goesOn(t *task) {
	if t.flagged.Load() {
		t.ended.CompareAndSwap(0, int64(w.now()))
	}
}

// Do calls work, and has a bundle written if that takes longer than deadline. It
// does not interrupt work. With a deadline of zero or less, nothing is watched.
func (w *Watchdog) Do(name string, deadline time.Duration, work func()) {
	if w == nil || deadline <= 0 {
		work()
		return
	}
	t := w.watch(bundle.Operation, name, deadline)
	defer func() {
		t.remove()
		w.goesOn(t)
	}()
	perform(t, work)
}

// perform puts a task's address in its goroutine's stack, where a dump shows it.
// Asking for the goroutine's id would cost each operation microseconds.
//
//go:noinline
func perform(t *task, work func()) {
	work()
	runtime.KeepAlive(t)
}

// A Heartbeat is a promise to call Beat at intervals. On a nil one the methods do nothing.
type Heartbeat struct {
	watchdog *Watchdog
	task     *task
	// identifyAt is the reading from which a beat notes its goroutine again.
	identifyAt atomic.Int64
}

// Heartbeat has a bundle written whenever deadline passes without a Beat, from now until
// its Stop. Call it on the goroutine that will beat. With a deadline of zero or less, nothing is watched.
func (w *Watchdog) Heartbeat(name string, deadline time.Duration) *Heartbeat {
	if w == nil || deadline <= 0 {
		return nil
	}
	h := &Heartbeat{watchdog: w, task: w.watch(bundle.Heartbeat, name, deadline)}
	h.task.goroutine.Store(int64(ownGoroutine()))
	return h
}

// Beat shows progress. It is cheap enough for each turn of a tight loop.
func (h *Heartbeat) Beat() {
	if h == nil {
		return
	}
	const identifyEvery = 10 * time.Millisecond
	now := int64(h.watchdog.now())
	if now >= h.identifyAt.Load() {
		h.identifyAt.Store(now + int64(identifyEvery))
		h.task.goroutine.Store(int64(ownGoroutine()))
	}
	h.task.since.Store(now)
	h.watchdog.goesOn(h.task)
}

// Stop ends the promise. It may be called again.
func (h *Heartbeat) Stop() {
	if h != nil {
		h.task.remove()
		h.watchdog.goesOn(h.task)
	}
}
