package collect

import (
	"bytes"
	"context"
	"errors"
	"io"
	"os"
	"path/filepath"
	"slices"
	"time"

	"github.com/hangreport/hangreport/collect/bundle"
	"github.com/hangreport/hangreport/collect/internal/endpoint"
	"github.com/hangreport/hangreport/internal/scratch"
)

// agentName is where package agent serves, from the folder of profiles.
const agentName = "../hangreport"

// hasAgent is impatient: without an agent, the request may go to a handler that is stuck.
func (w *serverWatch) hasAgent(ctx context.Context) bool {
	ctx, cancel := context.WithTimeout(ctx, 1500*time.Millisecond)
	defer cancel()
	return w.Fetch(ctx, endpoint.Request{Name: agentName, Flag: "hello", Begins: "hangreport agent"}, io.Discard) == nil
}

// watchAgent takes a bundle from the process's own watchdog, whose trace begins before we came. It reports whether it got one.
func (a *attachment) watchAgent(ctx context.Context) bool {
	if !a.wants(bundle.Profiles) || !a.server.hasAgent(ctx) {
		return false
	}
	tell(a.opts.Progress, "the process has a watchdog: taking its bundle")
	var archive bytes.Buffer
	fetch := func(ctx context.Context, watch time.Duration) error {
		archive.Reset()
		return a.server.Fetch(ctx, endpoint.Request{Name: agentName, Record: max(watch, time.Millisecond), Begins: gzipMagic}, &archive)
	}
	err := fetch(ctx, a.opts.Duration)
	if errors.Is(err, endpoint.ErrBusy) && pause(ctx, agentInterval) {
		err = fetch(ctx, a.opts.Duration)
	}
	if err != nil && ctx.Err() != nil { // after Ctrl-C, the past is still worth a short wait
		time.Sleep(agentInterval)
		err = fetch(context.WithoutCancel(ctx), 0)
	}
	if err == nil {
		err = a.adopt(&archive)
	}
	if err != nil {
		a.server.note(a.store, bundle.Profiles, true, "the watchdog's bundle", err)
	}
	return err == nil
}

// agentInterval is a little over the least time between two of its bundles.
const agentInterval = 2200 * time.Millisecond

// adopt adds the evidence of an archive to ours. Where we sample /proc ourselves, we see more than the agent.
func (a *attachment) adopt(archive io.Reader) error {
	tmp, err := scratch.New()
	if err != nil {
		return err
	}
	defer tmp.Remove()
	dir := filepath.Join(tmp.Path, "bundle")
	if err := bundle.Unpack(dir, archive); err != nil {
		return err
	}
	data, err := os.ReadFile(filepath.Join(dir, bundle.ManifestName))
	if err != nil {
		return err
	}
	theirs, err := bundle.ReadManifest(bytes.NewReader(data))
	if err != nil {
		return err
	}
	wanted := map[bundle.CollectorName]bool{bundle.Profiles: true, bundle.Trace: a.wants(bundle.Trace), bundle.Proc: a.opts.PID == 0 && a.chosen(bundle.Proc)}
	collectorOf := map[bundle.FileKind]bundle.CollectorName{
		bundle.KindDump: bundle.Profiles, bundle.KindProfile: bundle.Profiles, bundle.KindTrace: bundle.Trace, bundle.KindProcSamples: bundle.Proc,
	}
	for _, file := range theirs.Files {
		if file.Path = filepath.Base(file.Path); wanted[collectorOf[file.Kind]] && file.Path != bundle.ManifestName {
			if data, err = os.ReadFile(filepath.Join(dir, file.Path)); err != nil {
				return err
			}
			a.store.Add(file, data)
		}
	}
	for _, c := range theirs.Collectors {
		if wanted[c.Name] {
			a.store.Note(c)
		}
	}
	a.store.Update(func(m *bundle.Manifest) {
		if m.GoVersion, m.LastStall = theirs.GoVersion, theirs.LastStall; m.PID == 0 {
			m.Command, m.Host = theirs.Command, theirs.Host
		}
	})
	if a.wants(bundle.Trace) && !slices.ContainsFunc(theirs.Collectors, func(c bundle.Collector) bool { return c.Name == bundle.Trace }) {
		a.store.Note(bundle.Collector{Name: bundle.Trace, Status: bundle.Unavailable, Detail: "the watchdog runs with NoTrace"})
	}
	return nil
}
