package collect

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"time"

	"github.com/hangreport/hangreport/collect/bundle"
	"github.com/hangreport/hangreport/collect/internal/memory"
	"github.com/hangreport/hangreport/collect/internal/proc"
	"github.com/hangreport/hangreport/collect/internal/store"
)

// A memoryWatch stores samples of a process's memory.
type memoryWatch struct {
	// process is nil if it cannot be read, and problem then says why.
	process *memory.Process
	problem bundle.Collector
	// readable is how opening went, and refused says that the kernel forbade it.
	readable, refused bool
	goVersion         string
	taken             int
}

func openMemory(pid bundle.ProcessID) *memoryWatch {
	w := &memoryWatch{problem: bundle.Collector{Name: bundle.Memory, Status: bundle.Unavailable}}
	var err error
	w.process, err = memory.Open(pid)
	unreadable, isUnreadable := errors.AsType[*memory.UnreadableError](err)
	switch {
	case err == nil:
		w.goVersion, w.readable = w.process.GoVersion, true
	case isUnreadable:
		if w.goVersion, w.problem.Detail = unreadable.GoVersion, err.Error(); w.goVersion != "" {
			w.problem.Remedy = "attach by URL, or report on a dump"
		}
	default:
		why, cure := proc.Refusal(pid, err)
		w.problem.Detail, w.problem.Remedy, w.refused = fmt.Sprintf("the memory of process %d cannot be read: %s", pid, why), cure, cure != ""
	}
	return w
}

func (w *memoryWatch) close() {
	if w != nil && w.process != nil {
		w.process.Close()
	}
}

// begin records in the bundle what opening found.
func (w *memoryWatch) begin(s *store.Store) {
	s.Update(func(m *bundle.Manifest) { m.GoVersion = w.goVersion })
	if w.process == nil {
		s.Note(w.problem)
	} else {
		s.Note(bundle.Collector{Name: bundle.Memory, Status: bundle.Complete})
	}
}

// snapshotTimes are shares of the duration. They are uneven, so that no ticker keeps step with them.
var snapshotTimes = []float64{0, 0.23, 0.47, 0.77, 1}

// watch takes snapshots over a duration. If there are none to take, it still lets that time pass for the other collectors.
func (w *memoryWatch) watch(ctx context.Context, s *store.Store, duration time.Duration, alive func() bool) {
	w.begin(s)
	began := time.Now()
	for i, share := range snapshotTimes {
		wait := time.Until(began.Add(time.Duration(share * float64(duration))))
		if isLast := i == len(snapshotTimes)-1; i > 0 && wait < 0 && (!isLast || duration == 0) {
			continue // reading takes longer than the interval
		}
		patient := pause(ctx, wait)
		if w.take(s); !patient || !alive() {
			return
		}
	}
}

// take stores one sample, if it can.
func (w *memoryWatch) take(s *store.Store) {
	if w.process == nil {
		return
	}
	sample, err := w.process.Sample()
	if errors.Is(err, memory.ErrGone) {
		return
	}
	var data []byte
	if err == nil {
		data, err = json.Marshal(sample)
	}
	if err != nil {
		s.Note(bundle.Collector{Name: bundle.Memory, Status: bundle.Partial, Detail: err.Error()})
		w.close()
		w.process = nil
		return
	}
	w.taken++
	s.Add(bundle.File{Path: memoryPath(w.taken), Kind: bundle.KindMemorySample, Time: sample.Time}, data)
}

func memoryPath(n int) string { return fmt.Sprintf("memory-%04d.json", n) }
