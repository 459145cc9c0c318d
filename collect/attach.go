package collect

import (
	"cmp"
	"context"
	"crypto/tls"
	"errors"
	"fmt"
	"net/http"
	"os"
	"slices"
	"sync"
	"time"

	"github.com/hangreport/hangreport/collect/bundle"
	"github.com/hangreport/hangreport/collect/internal/endpoint"
	"github.com/hangreport/hangreport/collect/internal/proc"
	"github.com/hangreport/hangreport/collect/internal/store"
	"github.com/hangreport/hangreport/collect/internal/strace"
	"github.com/hangreport/hangreport/internal/scratch"
)

// The defaults of AttachOptions.
const (
	DefaultDumpLimit      = 20_000
	DefaultRequestTimeout = 10 * time.Second
	DefaultSizeLimit      = 256 << 20
)

// AttachOptions says which running process to watch, by PID, by URL or by both.
type AttachOptions struct {
	// PID is on this machine, which must run Linux.
	PID bundle.ProcessID
	// URL is where the process serves net/http/pprof. It may also be HOST:PORT or unix:PATH.
	URL string
	// Duration is the time from the first snapshot to the last. Zero takes one.
	Duration time.Duration
	// Collectors lists those to run. Trace needs URL, and Proc and Strace need PID: without it they are passed over.
	Collectors []bundle.CollectorName
	StraceAll  bool

	// Header goes with each request, and TLS may be nil. Neither reaches the bundle.
	Header http.Header
	TLS    *tls.Config
	// Socket is a Unix socket to use in place of the URL's host.
	Socket string
	// DumpLimit is the most goroutines of which a dump is fetched: it stops the process while it is made.
	DumpLimit int
	// RequestTimeout bounds each request, and SizeLimit each answer, in bytes.
	RequestTimeout time.Duration
	SizeLimit      int64

	// Progress, if not nil, hears a sentence at each step.
	Progress func(string)
}

// An attachment is one visit to a running process. server is nil without a URL, and memory where it is not read.
type attachment struct {
	opts    AttachOptions
	store   *store.Store
	process proc.Description
	server  *serverWatch
	memory  *memoryWatch
}

func (a *attachment) chosen(name bundle.CollectorName) bool {
	return slices.Contains(a.opts.Collectors, name)
}

func (a *attachment) wants(name bundle.CollectorName) bool {
	switch name {
	case bundle.Profiles, bundle.Trace:
		return a.opts.URL != "" && a.chosen(name)
	case bundle.Memory:
		return a.opts.PID != 0 && (a.chosen(name) || a.opts.URL == "" && a.chosen(bundle.Profiles))
	default:
		return a.opts.PID != 0 && a.chosen(name)
	}
}

// Attach watches a running process, and writes a bundle to the new folder dir. It
// does not signal the process or write to it, and leaves it running. The end of
// ctx takes the last snapshot early, and is no error.
func Attach(ctx context.Context, dir string, opts AttachOptions) error {
	a := &attachment{opts: opts}
	manifest, err := a.prepare()
	if err != nil {
		return err
	}
	defer func() { a.memory.close() }()
	if err := requireNew(dir); err != nil {
		return err
	}
	if a.store, err = store.Create(dir, manifest); err != nil {
		return err
	}
	ending := a.watch(ctx)
	if err := a.store.Close(ending); err != nil {
		return fmt.Errorf("the bundle is incomplete: %w", err)
	}
	if a.store.Empty() {
		why := errors.New("the process ended before anything could be read")
		if a.server != nil {
			why = a.server.failure()
		}
		return errors.Join(why, os.RemoveAll(dir))
	}
	return nil
}

func (a *attachment) prepare() (m bundle.Manifest, err error) {
	names := slices.DeleteFunc([]bundle.CollectorName{bundle.Profiles, bundle.Memory, bundle.Trace, bundle.Strace, bundle.Proc},
		func(name bundle.CollectorName) bool { return !a.wants(name) })
	if len(names) == 0 {
		return m, errors.New("none of these collectors can run: a process id gives profiles, proc and strace, and a URL profiles and trace")
	}
	m = bundle.Manifest{Started: time.Now()}
	if a.opts.PID != 0 {
		if a.process, err = proc.Describe(a.opts.PID); err != nil {
			return m, err
		}
		m = manifestOf(a.process)
	}
	m.Collectors = planned(names)
	if a.opts.URL != "" {
		server, err := endpoint.New(a.opts.URL, endpoint.Options{
			Header: a.opts.Header, TLS: a.opts.TLS, Socket: a.opts.Socket,
			Timeout: cmp.Or(a.opts.RequestTimeout, DefaultRequestTimeout), SizeLimit: cmp.Or(a.opts.SizeLimit, DefaultSizeLimit),
		})
		if err != nil {
			return m, err
		}
		m.Address, a.server = server.Address, &serverWatch{Server: server, noted: map[string]bool{}, dumpLimit: cmp.Or(a.opts.DumpLimit, DefaultDumpLimit)}
	}
	if a.wants(bundle.Memory) {
		if a.memory = openMemory(a.process.PID); a.memory.refused && a.server == nil {
			return m, fmt.Errorf("%s.\nTo cure that, %s", a.memory.problem.Detail, a.memory.problem.Remedy)
		}
	}
	return m, nil
}

func manifestOf(process proc.Description) bundle.Manifest {
	return bundle.Manifest{
		Command: process.Command, PID: process.PID, Started: time.Now(), Host: proc.Host(process.PID), RuntimeEnv: runtimeEnv(process.Env),
	}
}

func (a *attachment) watch(ctx context.Context) bundle.Ending {
	if a.wants(bundle.Strace) { // first, since it wakes each thread as it attaches
		if tmp, err := scratch.New(); err != nil {
			a.store.Note(bundle.Collector{Name: bundle.Strace, Status: bundle.Unavailable, Detail: err.Error(), Remedy: "set TMPDIR"})
		} else {
			defer tmp.Remove()
			defer strace.Attach(ctx, a.store, tmp.Path, a.opts.StraceAll, a.process.PID)()
		}
	}
	if a.wants(bundle.Proc) {
		defer proc.Start(a.store, a.process.PID, proc.Plan{}).Stop()
	}
	if a.opts.Duration > 0 {
		tell(a.opts.Progress, fmt.Sprintf("watching for %v; Ctrl-C writes the report sooner", a.opts.Duration))
	}
	served := false
	if a.server != nil {
		defer a.server.Close()
		if served = a.watchAgent(ctx); !served {
			a.beginServer(ctx)
		}
	}
	var watches sync.WaitGroup
	if a.memory != nil {
		watches.Go(func() { a.memory.watch(ctx, a.store, a.opts.Duration, a.process.Alive) })
	}
	if a.server != nil && !served {
		a.watchServer(ctx)
	} else if a.memory == nil && !served {
		pause(ctx, a.opts.Duration)
	}
	watches.Wait()
	if a.opts.PID != 0 && !a.process.Alive() {
		return bundle.Ending{Reason: bundle.EndVanished, Time: time.Now()}
	}
	return bundle.Ending{Reason: bundle.EndDetached, Time: time.Now()}
}

// pause reports whether all of the time passed before ctx ended.
func pause(ctx context.Context, d time.Duration) bool { return !within(d, ctx.Done()) }
