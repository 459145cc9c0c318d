// Package agent is a watchdog that a service imports, so that the evidence of a
// stall exists before anyone looks. When a heartbeat or a deadline is missed it
// writes a bundle, which "hangreport report" reads.
//
// Importing it starts nothing and registers no route. A running Watchdog has the
// process's one flight recorder, and keeps the runtime from reporting that all
// goroutines are asleep.
package agent

import (
	"cmp"
	"errors"
	"os"
	"path/filepath"
	"runtime/trace"
	"sync"
	"time"
)

// Options adjusts a Watchdog. Only Dir is required: a zero field has its default.
type Options struct {
	// Dir is where bundles go, each in a folder of its own. It is created if need be.
	Dir string
	// MaxBundles and MaxBytes bound the bundles in Dir, of which the oldest go first. The defaults are 10 and 256 MiB.
	MaxBundles int
	MaxBytes   int64
	// MinInterval is the least time between two captures of stalls. The default is a minute.
	MinInterval time.Duration
	// Lookback is how much of the past the flight recorder keeps, within about 16 MiB. The default is ten seconds.
	Lookback time.Duration
	// NoTrace leaves the flight recorder off, and with it nearly all of the cost.
	NoTrace bool
	// DumpLimit is the most goroutines of which a dump is taken, since it stops the
	// process while it is made. Above it there is only a profile. The default is 20,000.
	DumpLimit int
	// OnCapture, if not nil, hears of each capture of a stall. No other is made
	// until it returns. It must not call Stop. A panic in it is dropped.
	OnCapture func(Capture)
}

// A Capture is one bundle that was written, or that could not be.
type Capture struct {
	// Name is that of the heartbeat or the operation.
	Name string
	// Dir is the bundle. It is empty if nothing could be written.
	Dir string
	// Err says what could not be written. The rest of the bundle is sound.
	Err error
}

// A Watchdog watches heartbeats and operations. Its methods are safe for concurrent use.
// On a nil Watchdog they watch nothing, so that a service can go on if Start fails.
type Watchdog struct {
	opts    Options
	started time.Time
	tasks   registry

	// recorder is nil, for the reason in noTrace, if there is no trace.
	recorderMu sync.Mutex
	recorder   *trace.FlightRecorder
	noTrace    string

	stopOnce sync.Once
	stop     chan struct{}
	running  sync.WaitGroup
	// requestsMu is held while a bundle is served, and guards nextRequest.
	requestsMu  sync.Mutex
	nextRequest time.Time
}

const traceBytes = 16 << 20

// Start starts a watchdog. A flight recorder that is in use already costs only the trace.
func Start(opts Options) (*Watchdog, error) {
	if opts.Dir == "" {
		return nil, errors.New("agent: Options.Dir is empty")
	}
	if opts.MaxBundles < 0 || opts.MaxBytes < 0 || opts.MinInterval < 0 || opts.Lookback < 0 || opts.DumpLimit < 0 {
		return nil, errors.New("agent: an option is negative")
	}
	var err error
	if opts.Dir, err = filepath.Abs(opts.Dir); err != nil {
		return nil, err
	}
	if err := os.MkdirAll(opts.Dir, 0o700); err != nil {
		return nil, err
	}
	opts.MaxBundles, opts.MaxBytes = cmp.Or(opts.MaxBundles, 10), cmp.Or(opts.MaxBytes, 256<<20)
	opts.MinInterval, opts.Lookback = cmp.Or(opts.MinInterval, time.Minute), cmp.Or(opts.Lookback, 10*time.Second)
	opts.DumpLimit = cmp.Or(opts.DumpLimit, 20_000)

	w := &Watchdog{opts: opts, started: time.Now(), stop: make(chan struct{})}
	if !opts.NoTrace {
		recorder := trace.NewFlightRecorder(trace.FlightRecorderConfig{MinAge: opts.Lookback, MaxBytes: traceBytes})
		if err := recorder.Start(); err != nil {
			w.noTrace = "the flight recorder could not start: " + err.Error()
		} else {
			w.recorder = recorder
		}
	}
	w.running.Go(w.patrol)
	return w, nil
}

// Stop waits for any capture, and ends every goroutine of the watchdog. It may be called again.
// Heartbeats and operations stay safe to use.
func (w *Watchdog) Stop() {
	if w == nil {
		return
	}
	w.stopOnce.Do(func() {
		close(w.stop)
		w.running.Wait()
		w.recorderMu.Lock()
		defer w.recorderMu.Unlock()
		if w.recorder != nil {
			w.recorder.Stop()
			w.recorder, w.noTrace = nil, "the watchdog was stopped"
		}
	})
}

// A reading is a time since the watchdog's start, on the monotonic clock.
type reading = time.Duration

func (w *Watchdog) now() reading { return time.Since(w.started) }

// wall follows any step of the system's clock, as a trace does.
func (w *Watchdog) wall(at reading) time.Time { return time.Now().Add(at - w.now()).Round(0) }

// pause reports whether all of the time passed before the watchdog stopped or cancel closed.
func (w *Watchdog) pause(d time.Duration, cancel <-chan struct{}) bool {
	select {
	case <-time.After(d):
		return true
	case <-w.stop:
	case <-cancel:
	}
	return false
}
