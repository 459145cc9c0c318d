package collect

import (
	"slices"
	"strings"
	"time"

	"github.com/hangreport/hangreport/collect/bundle"
	"github.com/hangreport/hangreport/collect/internal/proc"
	"github.com/hangreport/hangreport/collect/internal/store"
)

const (
	// A test binary is watched for this long before its time-out, or for the second half of a shorter one.
	finalStretch = 5 * time.Second
	// keptSamples of its memory span that time.
	keptSamples = 6
)

// A testWatch follows one test binary. It has no store until the time-out is near.
type testWatch struct {
	process proc.Description
	// due is when to take the next sample, and is zero without a time-out.
	due      time.Time
	interval time.Duration

	importPath, dir string
	store           *store.Store
	err             error
	memory          *memoryWatch
	sampler         *proc.Sampler
	ending          bundle.Ending
}

func newTestWatch(process proc.Description) *testWatch {
	var timeout time.Duration
	for _, arg := range process.Command { // the last one counts
		if value, ok := strings.CutPrefix(arg, "-test.timeout="); ok {
			timeout, _ = time.ParseDuration(value)
		}
	}
	w := &testWatch{process: process}
	if window := min(finalStretch, timeout/2); timeout > 0 {
		w.due, w.interval = time.Now().Add(timeout-window-searchInterval), window/(keptSamples-1)
	}
	return w
}

// step takes a sample if one is due. hurry says that the user is waiting for the report.
func (w *testWatch) step(r *testRun, hurry bool) {
	if soon := lastLook / (keptSamples - 1); hurry && (w.due.IsZero() || w.interval > soon || w.store == nil) {
		w.due, w.interval = time.Now(), soon
	}
	if w.due.IsZero() || time.Now().Before(w.due) || w.err != nil {
		return
	}
	if w.store == nil && !w.begin(r) {
		return
	}
	if w.due = time.Now().Add(w.interval); w.memory != nil {
		before := w.memory.taken
		if w.memory.take(w.store); w.memory.taken > max(before, keptSamples) {
			w.store.Remove(memoryPath(w.memory.taken - keptSamples))
		}
	}
}

func (w *testWatch) begin(r *testRun) bool {
	m := manifestOf(w.process)
	w.importPath = r.importPath(w.process)
	m.Package = w.importPath
	if w.store, w.dir, w.err = r.create(m); w.err != nil {
		return false
	}
	if slices.Contains(r.opts.Collectors, bundle.Profiles) {
		w.memory = openMemory(w.process.PID)
		w.memory.begin(w.store)
	}
	if slices.Contains(r.opts.Collectors, bundle.Proc) {
		w.store.Note(bundle.Collector{Name: bundle.Proc, Status: bundle.Complete})
		w.sampler = proc.Start(w.store, w.process.PID, proc.Plan{Brief: true})
	}
	return true
}

func (w *testWatch) stop(reason bundle.EndReason) {
	if w.memory.close(); w.sampler != nil {
		w.sampler.Stop()
	}
	w.ending = bundle.Ending{Reason: reason, Time: time.Now()}
}
