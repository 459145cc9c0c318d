//go:build linux

package main

import (
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/hangreport/hangreport/internal/testenv"
	"github.com/hangreport/hangreport/report"
)

// A pattern is a program in testdata/patterns, with the first finding that it deserves.
type pattern struct {
	name           string
	status         report.Status
	kind, function string
	// says is part of the finding's chain or summary.
	says string
	// needsTime marks one that a single dump shows as something else, or not at all.
	needsTime bool
}

var allPatterns = []pattern{
	{name: "lock-over-io", status: report.Hung, kind: "lock-held", function: "main.(*Audit).Append", says: "whose read end is open only in this same process"},
	{name: "logger-on-full-pipe", status: report.Hung, kind: "lock-held", function: "main.logRequest", says: "7 goroutines wait"},
	{name: "lock-leaked", status: report.Hung, kind: "lock-abandoned", function: "main.(*Cache).Get", says: "Bump can return without unlocking it, at locks.go:32"},
	{name: "lock-leaked-by-panic", status: report.Hung, kind: "lock-abandoned", function: "main.(*Sessions).Open", says: "because it panicked"},
	{name: "send-under-lock", status: report.Hung, kind: "lock-held", function: "main.(*Broker).Publish", says: "sending on b.outbox"},
	{name: "lock-cycle", status: report.Hung, kind: "lock-cycle", function: "main.transfer", says: "20 copies"},
	{name: "mutex-reentry", status: report.Hung, kind: "self-deadlock", function: "main.(*Registry).enter", says: "Registry.guard"},
	{name: "rlock-reentry", status: report.Hung, kind: "rwmutex-reentry", function: "main.(*Cache).Get", says: "behind a writer"},
	{name: "once-reentry", status: report.Hung, kind: "self-deadlock", function: "main.setting", says: "sync.Once"},
	{name: "two-instances", status: report.Hung, kind: "lock-held", function: "main.(*Shard).Rebuild", says: "5 goroutines wait"},
	{name: "silent-peer", status: report.Hung, kind: "network-wait", function: "main.fetchPrice", says: "-> 127.0.0.1:"},
	{name: "silent-socket", status: report.Hung, kind: "network-wait", function: "main.readGreeting", says: "-> 127.0.0.1:"},
	{name: "pool-exhausted", status: report.Hung, kind: "pool-exhausted", function: "main.listOrders", says: "5 goroutines wait"},
	{name: "pipe-never-closed", status: report.Hung, kind: "subprocess-wait", function: "main.runHook", says: "(sleep)"},
	{name: "file-lock", status: report.Hung, kind: "syscall-block", function: "main.lockState", says: "whose lock is held only in this same process"},
	{name: "stuck-open", status: report.Hung, kind: "syscall-block", function: "main.openSpool", says: "openat"},
	{name: "cgo-call", status: report.Hung, kind: "cgo-block", function: "main.render", says: "the C function sleep"},
	{name: "missed-done", status: report.Hung, kind: "waitgroup-stuck", function: "main.importAll", says: "calls Done"},
	{name: "missing-result", status: report.Hung, kind: "channel-stuck", function: "main.gather", says: "no goroutine is left"},
	{name: "full-channel", status: report.Hung, kind: "channel-stuck", function: "main.enqueue", says: "7 goroutines"},
	{name: "full-channel-after-wait", status: report.Hung, kind: "channel-stuck", function: "main.enqueue", says: "3 goroutines"},
	{name: "missed-signal", status: report.Hung, kind: "cond-stuck", function: "main.(*Gate).Pass", says: "4 goroutines"},
	{name: "leak", status: report.Degraded, kind: "goroutine-leak", function: "main.lookup", needsTime: true},
	{name: "thread-growth", status: report.Degraded, kind: "thread-growth", function: "main.hold", says: "100 goroutines"},
	// These are healthy, or at worst slow.
	{name: "idle", status: report.NoHangFound},
	{name: "polling", status: report.NoHangFound},
	{name: "supervisor", status: report.NoHangFound},
	{name: "busy-mutex"},
	{name: "slow-queue"},
	{name: "generator"},
	{name: "streams"},
}

// TestPatterns diagnoses each program three ways: from the whole bundle, from
// its last dump alone, and from two dumps without source.
func TestPatterns(t *testing.T) {
	t.Parallel()
	testenv.Long(t)
	source, err := filepath.Abs("testdata/patterns")
	if err != nil {
		t.Fatal(err)
	}
	for _, p := range allPatterns {
		t.Run(p.name, func(t *testing.T) {
			t.Parallel()
			dir, cgo := t.TempDir(), "CGO_ENABLED=0"
			if p.kind == "cgo-block" {
				testenv.Cgo(t)
				cgo = "CGO_ENABLED=1"
			}
			in := hangreport(t, "run", "--format", "json", "--collect", "profiles,trace,proc", "-o", dir, source, "--", p.name, dir).with(cgo)
			in.until("settled")
			goal := samplesIn(dir) + 15
			testenv.Eventually(t, "it has been watched", func() bool { return samplesIn(dir) >= goal })
			whole := in.interrupt()

			dumps, _ := filepath.Glob(filepath.Join(dir, "bundle", "goroutines-*.txt"))
			last := dumps[len(dumps)-1]
			alone := hangreport(t, "report", "--format", "json", last).report()
			moved := strings.ReplaceAll(read(t, dumps[len(dumps)-2])+"\n"+read(t, last), source, "/build")
			blind := hangreport(t, "report", "--format", "json", write(t, filepath.Join(dir, "two.txt"), moved)).report()

			if p.status != "" {
				wantVerdict(t, whole, p.status)
			}
			if p.kind != "" {
				wantFirst(t, whole, p.kind, p.function)
				wantText(t, story(whole), p.says)
			}
			if p.kind != "" && !p.needsTime {
				wantFirst(t, alone, p.kind, p.function)
			}
			for _, r := range []*report.Report{whole, alone, blind} {
				p.forbidConfidentErrors(t, r)
			}
		})
	}
}

// forbidConfidentErrors allows less evidence to say less, but never to name another culprit.
func (p pattern) forbidConfidentErrors(t *testing.T, r *report.Report) {
	t.Helper()
	for _, f := range r.Findings {
		right := string(f.Kind) == p.kind && f.Location.Function == p.function
		admitsIgnorance := p.status == report.Hung && strings.HasPrefix(f.Unknown, "who holds the lock")
		if f.Confidence != "possible" && !right && !admitsIgnorance {
			t.Errorf("a confident finding is wrong:\n%s", screen(r))
		}
	}
	if c := r.Census; c.Total < 300 || c.Culprits+c.Blocked+c.Suspects+c.Active+c.Idle+c.Runtime != c.Total {
		t.Errorf("the census does not add up: %+v", c)
	}
}

// TestStarved allows timer-delay to come first: the same busy goroutines delay timers too.
func TestStarved(t *testing.T) {
	dir := t.TempDir()
	in := hangreport(t, "run", "--format", "json", "--collect", "profiles,trace", "-o", dir, "testdata/patterns", "--", "starved").with("CGO_ENABLED=0")
	in.until("settled")
	testenv.Eventually(t, "it has been watched", func() bool { return samplesIn(dir) >= 6 })
	r := in.interrupt()
	wantVerdict(t, r, report.Degraded)
	for _, f := range r.Findings {
		if f.Kind == "cpu-starvation" && f.Location.Function == "main.compute" {
			return
		}
	}
	t.Errorf("there is no cpu-starvation in main.compute:\n%s", screen(r))
}

func TestGCPause(t *testing.T) {
	dir := t.TempDir()
	in := hangreport(t, "run", "--format", "json", "--collect", "profiles,trace", "-o", dir, "testdata/patterns", "--", "collecting")
	in.with("CGO_ENABLED=0", "GOMAXPROCS=1").until("settled")
	testenv.Eventually(t, "it has been watched", func() bool { return samplesIn(dir) >= 12 })
	wantFirst(t, in.interrupt(), "gc-pause", "")
	if _, err := os.Stat(filepath.Join(dir, "bundle", "strace.log")); err == nil {
		t.Error("strace ran, though it was not asked for")
	}
}
