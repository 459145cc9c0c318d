package agent

import (
	"bytes"
	"encoding/json"
	"errors"
	"fmt"
	"os"
	"runtime"
	"runtime/pprof"
	"slices"
	"time"

	"github.com/hangreport/hangreport/collect/bundle"
)

// An evidence is a bundle in memory. Its pieces are in order of their worth, and the manifest lists none yet.
type evidence struct {
	manifest  bundle.Manifest
	pieces    []piece
	firstDump []byte
}

type piece struct {
	bundle.File
	collector bundle.CollectorName
	data      []byte
}

// gather takes two snapshots, a gap apart, and then the trace that ends with them.
func (w *Watchdog) gather(gap time.Duration, cancel <-chan struct{}) *evidence {
	e := &evidence{manifest: bundle.Manifest{
		Format: bundle.FormatVersion, Started: time.Now(), GoVersion: runtime.Version(), PID: bundle.ProcessID(os.Getpid()),
		Command: make([]string, max(len(os.Args), 1)), // the arguments may be secrets, and a bundle may be served
		Host:    bundle.Host{OS: runtime.GOOS, Arch: runtime.GOARCH, CPUs: runtime.NumCPU(), Kernel: kernelRelease()},
	}}
	copy(e.manifest.Command[:1], os.Args)
	note(&e.manifest, bundle.Profiles, bundle.Complete, "")
	var samples bytes.Buffer
	for n := 1; n == 1 || n == 2 && w.pause(gap, cancel); n++ {
		// /proc comes first, since a dump wakes every thread.
		if sample := sampleProc(); len(sample.Threads) > 0 {
			_ = json.NewEncoder(&samples).Encode(sample) // it has no value that cannot be encoded
		}
		e.snapshot(n, w.opts.DumpLimit)
	}
	if samples.Len() > 0 {
		e.add(bundle.Proc, "proc.jsonl", bundle.KindProcSamples, e.manifest.Started, samples.Bytes())
		note(&e.manifest, bundle.Proc, bundle.Complete, "")
	}
	if !w.opts.NoTrace {
		w.addTrace(e)
	}
	e.manifest.Ending = &bundle.Ending{Reason: bundle.EndDetached, Time: time.Now()}
	return e
}

func (e *evidence) add(collector bundle.CollectorName, path string, kind bundle.FileKind, at time.Time, data []byte) {
	e.pieces = append(e.pieces, piece{bundle.File{Path: path, Kind: kind, Time: at}, collector, data})
}

func (e *evidence) snapshot(n, dumpLimit int) {
	stem := fmt.Sprintf("goroutines-%04d", n)
	if runtime.NumGoroutine() > dumpLimit {
		var profile bytes.Buffer
		_ = pprof.Lookup("goroutine").WriteTo(&profile, 0) // a Buffer does not fail
		e.add(bundle.Profiles, stem+".pb.gz", bundle.KindProfile, time.Now(), profile.Bytes())
		note(&e.manifest, bundle.Profiles, bundle.Partial, fmt.Sprintf("no dump was taken, since it stops the process and there are over %d goroutines", dumpLimit))
		return
	}
	text := dump()
	if e.add(bundle.Profiles, stem+".txt", bundle.KindDump, time.Now(), text); e.firstDump == nil {
		e.firstDump = text
	}
}

func (w *Watchdog) addTrace(e *evidence) {
	w.recorderMu.Lock()
	defer w.recorderMu.Unlock()
	if w.recorder == nil {
		note(&e.manifest, bundle.Trace, bundle.Unavailable, w.noTrace)
		return
	}
	var recorded boundedBuffer
	if _, err := w.recorder.WriteTo(&recorded); err != nil {
		note(&e.manifest, bundle.Trace, bundle.Unavailable, err.Error())
		return
	}
	e.add(bundle.Trace, "trace.out", bundle.KindTrace, time.Now(), recorded.data)
	note(&e.manifest, bundle.Trace, bundle.Complete, "")
}

// A boundedBuffer guards against the flight recorder's own bound being only a hint.
type boundedBuffer struct{ data []byte }

func (b *boundedBuffer) Write(p []byte) (int, error) {
	if len(b.data)+len(p) > 4*traceBytes {
		return 0, errors.New("the flight recorder has more than 64 MiB")
	}
	b.data = append(b.data, p...)
	return len(p), nil
}

// note records a collector's state, in place of any earlier one.
func note(m *bundle.Manifest, name bundle.CollectorName, status bundle.CollectorStatus, detail string) {
	m.Collectors = slices.DeleteFunc(m.Collectors, func(c bundle.Collector) bool { return c.Name == name })
	m.Collectors = append(m.Collectors, bundle.Collector{Name: name, Status: status, Detail: detail})
}
