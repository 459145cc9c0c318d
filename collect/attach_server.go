package collect

import (
	"bytes"
	"context"
	"crypto/tls"
	"errors"
	"fmt"
	"time"

	"github.com/google/pprof/profile"

	"github.com/hangreport/hangreport/collect/bundle"
	"github.com/hangreport/hangreport/collect/internal/endpoint"
	"github.com/hangreport/hangreport/collect/internal/store"
	"github.com/hangreport/hangreport/internal/words"
)

const gzipMagic = "\x1f\x8b"

var (
	goroutineProfile = endpoint.Request{Name: "goroutine", Begins: gzipMagic}
	goroutineDump    = endpoint.Request{Name: "goroutine", Debug: 2, Begins: "goroutine "}
	leakProfile      = endpoint.Request{Name: "goroutineleak", Begins: gzipMagic}
)

// A serverWatch stores what a process serves.
type serverWatch struct {
	*endpoint.Server
	dumpLimit int
	snapshots int
	profiled  bool
	// dumped says that the latest snapshot has a dump, and silent that the server let it time out.
	dumped, silent bool
	firstProblem   *bundle.Collector
	noted          map[string]bool
}

// beginServer takes the first snapshot. With a process id, memory stands in for a dump that cannot be had.
func (a *attachment) beginServer(ctx context.Context) {
	if !a.wants(bundle.Profiles) {
		return
	}
	if a.server.snapshot(ctx, a.store); !a.server.dumped && a.opts.PID != 0 && a.memory == nil {
		a.memory = openMemory(a.process.PID)
	}
}

// watchServer records the trace, and takes the last snapshot.
func (a *attachment) watchServer(ctx context.Context) {
	w, s, began := a.server, a.store, time.Now()
	if a.wants(bundle.Trace) {
		w.trace(ctx, s, a.opts.Duration)
	}
	if !a.wants(bundle.Profiles) || a.opts.Duration == 0 || s.Empty() || a.memory != nil && a.memory.readable {
		return
	}
	pause(ctx, a.opts.Duration-time.Since(began))
	// After Ctrl-C the last snapshot is still worth a short wait.
	last := context.WithoutCancel(ctx)
	if ctx.Err() != nil {
		var cancel context.CancelFunc
		last, cancel = context.WithTimeout(last, dumpPatience)
		defer cancel()
	}
	if !w.silent {
		w.leaks(last, s)
	}
	w.snapshot(last, s)
}

// snapshot fetches a profile, which stops the process only for a moment, and a dump if that shows few enough goroutines.
func (w *serverWatch) snapshot(ctx context.Context, s *store.Store) {
	w.snapshots++
	stem, now := fmt.Sprintf("goroutines-%04d", w.snapshots), time.Now()
	var data bytes.Buffer
	err := w.Fetch(ctx, goroutineProfile, &data)
	count := 0
	if err == nil {
		count, err = countGoroutines(data.Bytes())
	}
	if w.dumped, w.silent = false, errors.Is(err, endpoint.ErrTimeout); err != nil {
		w.note(s, bundle.Profiles, w.profiled, "the goroutine profile", err)
		return // without a count, a dump is not known to be safe
	}
	w.profiled = true
	var dump bytes.Buffer
	if count > w.dumpLimit {
		w.noteOnce(s, bundle.Collector{Name: bundle.Profiles, Status: bundle.Partial,
			Detail: fmt.Sprintf("no dump was fetched, since it stops the process and there are over %s", words.Count(w.dumpLimit, "goroutine")),
			Remedy: "raise --dump-limit, or attach by process id, which does not stop it"})
	} else if err := w.Fetch(ctx, goroutineDump, &dump); err != nil {
		w.note(s, bundle.Profiles, true, "the dump", err)
	} else {
		w.dumped = true
		s.Add(bundle.File{Path: stem + ".txt", Kind: bundle.KindDump, Time: now}, dump.Bytes())
	}
	s.Add(bundle.File{Path: stem + ".pb.gz", Kind: bundle.KindProfile, Time: now}, data.Bytes())
}

func countGoroutines(data []byte) (count int, err error) {
	p, err := profile.ParseData(data)
	if err != nil {
		return 0, err
	}
	for _, sample := range p.Sample {
		count += int(sample.Value[0])
	}
	return count, nil
}

// leaks fetches the runtime's list of leaked goroutines, which only Go 1.27 serves by default.
func (w *serverWatch) leaks(ctx context.Context, s *store.Store) {
	var data bytes.Buffer
	switch err := w.Fetch(ctx, leakProfile, &data); {
	case err == nil:
		s.Add(bundle.File{Path: "leaks.pb.gz", Kind: bundle.KindLeakProfile, Time: time.Now()}, data.Bytes())
	case !errors.Is(err, endpoint.ErrNotServed):
		w.note(s, bundle.Profiles, true, "the leak profile", err)
	}
}

func (w *serverWatch) trace(ctx context.Context, s *store.Store, duration time.Duration) {
	if duration == 0 {
		s.Note(bundle.Collector{Name: bundle.Trace, Status: bundle.Unavailable, Detail: "the duration is zero"})
		return
	}
	stream := s.Stream("trace.out", bundle.KindTrace, 0)
	if err := w.Fetch(ctx, endpoint.Request{Name: "trace", Record: duration, Begins: "go 1."}, appender{stream}); err != nil {
		w.note(s, bundle.Trace, !stream.Empty(), "the trace", err)
	}
}

// An appender writes a stream as one file.
type appender struct{ *store.Stream }

func (a appender) Write(p []byte) (int, error) {
	a.Append(p)
	return len(p), nil
}

// note records a failure. gotSome says that the collector has other evidence.
func (w *serverWatch) note(s *store.Store, name bundle.CollectorName, gotSome bool, what string, err error) {
	problem := bundle.Collector{Name: name, Status: bundle.Partial, Detail: what + " could not be fetched: " + err.Error()}
	if !gotSome {
		problem.Status = bundle.Unavailable
	}
	_, untrusted := errors.AsType[*tls.CertificateVerificationError](err)
	switch {
	case errors.Is(err, endpoint.ErrNotServed):
		problem.Remedy = "import net/http/pprof, or give the URL of its folder, such as http://HOST:PORT/debug/pprof/"
	case errors.Is(err, endpoint.ErrRefused):
		problem.Remedy = "give credentials with --header, or with --cert and --key"
	case errors.Is(err, endpoint.ErrTooLarge):
		problem.Remedy = "raise --size-limit"
	case errors.Is(err, endpoint.ErrTimeout):
		problem.Remedy = "raise --timeout, or attach by process id, which needs nothing from the process"
	case untrusted:
		problem.Remedy = "name the server's certificate authority with --cacert"
	}
	w.noteOnce(s, problem)
}

func (w *serverWatch) noteOnce(s *store.Store, problem bundle.Collector) {
	if w.firstProblem == nil {
		w.firstProblem = &problem
	}
	if !w.noted[problem.Detail] {
		w.noted[problem.Detail] = true
		s.Note(problem)
	}
}

// failure says why nothing at all was fetched.
func (w *serverWatch) failure() error {
	switch p := w.firstProblem; {
	case p == nil:
		return fmt.Errorf("nothing was fetched from %s", w.Address)
	case p.Remedy == "":
		return fmt.Errorf("%s: %s", w.Address, p.Detail)
	default:
		return fmt.Errorf("%s: %s.\nTo cure that, %s", w.Address, p.Detail, p.Remedy)
	}
}
