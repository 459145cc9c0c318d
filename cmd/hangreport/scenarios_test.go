//go:build unix

package main

import (
	"io/fs"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/hangreport/hangreport/internal/testenv"
	"github.com/hangreport/hangreport/report"
)

func TestScenarios(t *testing.T) {
	for _, c := range []struct{ name, kind, function string }{
		{"syscall-block", "syscall-block", "main.readReply"},
		{"channel-deadlock", "channel-stuck", "main.deliver"},
		{"timer-delay", "timer-delay", "main.crunch"},
		{"cgo-block", "cgo-block", "main.query"},
	} {
		t.Run(c.name, func(t *testing.T) {
			if c.name == "cgo-block" {
				testenv.Cgo(t)
			}
			dir := t.TempDir()
			r := hangreport(t, "scenarios", "run", "--format", "json", "-o", dir, c.name).report()
			wantFirst(t, r, c.kind, c.function)
			if c.name == "timer-delay" && r.Syscalls.Total > 0 {
				t.Error("its timings were taken under strace")
			}
			if bundles, _ := filepath.Glob(filepath.Join(dir, "runs", "*", "manifest.json")); len(bundles) != 4 {
				t.Errorf("bundles: %v, want two arms in two passes", bundles)
			}
			wantFirst(t, hangreport(t, "report", "--format", "json", filepath.Join(dir, "bundle")).report(), c.kind, c.function)
		})
	}
}

func TestDemo(t *testing.T) {
	in := hangreport(t, "demo")
	in.Dir = t.TempDir()
	text := in.exits(0).stdout.String()
	first, page, _ := strings.Cut(strings.TrimSpace(text), "Full report: ")
	if !strings.HasPrefix(first, "HUNG") || strings.Count(first, "\n") > 25 {
		t.Errorf("the first screen is:\n%s", first)
	}
	wantText(t, read(t, in.Dir, page), "<svg", "readReply")

	dir := filepath.Join(in.Dir, filepath.Dir(page))
	err := filepath.WalkDir(filepath.Join(dir, "bundle"), func(path string, entry fs.DirEntry, _ error) error {
		info, err := entry.Info()
		if err == nil && info.Mode().Perm()&0o077 != 0 {
			t.Errorf("%s has mode %v", path, info.Mode())
		}
		return err
	})
	if err != nil {
		t.Fatal(err)
	}
	r := decode(t, []byte(read(t, dir, "report.json")))
	wantVerdict(t, r, report.Hung)
	if len(r.Scheduler) == 0 {
		t.Error("there is no line of schedtrace")
	}

	t.Run("the kernel's view", func(t *testing.T) {
		testenv.Strace(t)
		if len(r.KernelWaits) != 1 {
			t.Fatalf("kernel waits: %+v", r.KernelWaits)
		}
		// The kill may catch any thread in a call, such as the runtime's with a line of schedtrace.
		w, open := r.KernelWaits[0], r.Syscalls.Open[:0:0]
		for _, call := range r.Syscalls.Open {
			if call.Goroutine != 0 {
				open = append(open, call)
			}
		}
		if w.Goroutine != r.Findings[0].Goroutines[0] || w.Call != "read" || !strings.HasPrefix(w.Target, "pipe:") || w.State != "S" || w.HandedOff <= 0 {
			t.Errorf("the wait is %+v", w)
		}
		if len(open) != 1 || open[0].Goroutine != w.Goroutine || open[0].Thread != w.Thread || open[0].Go <= 0 {
			t.Errorf("open calls: %+v, want the read of %+v", open, w)
		}
	})
	t.Run("Go's own tools open the files", func(t *testing.T) {
		wantText(t, commandOutput(t, dir, nil, "go", "tool", "pprof", "-traces", "bundle/goroutines-0002.pb.gz"), "main.readReply")
		wantText(t, commandOutput(t, dir, nil, "go", "tool", "trace", "-d=parsed", "bundle/trace.out"), "main.readReply")
	})
	t.Run("as an archive", func(t *testing.T) {
		commandOutput(t, dir, nil, testenv.Tool(t, "tar"), "czf", "b.tar.gz", "bundle")
		again := hangreport(t, "report", "--format", "json", filepath.Join(dir, "b.tar.gz")).report()
		if screen(again) != screen(r) {
			t.Errorf("from the archive:\n%s\nfrom the folder:\n%s", screen(again), screen(r))
		}
	})
	t.Run("as loose files", func(t *testing.T) {
		if err := os.Remove(filepath.Join(dir, "bundle", "manifest.json")); err != nil {
			t.Fatal(err)
		}
		loose := hangreport(t, "report", "--format", "json", filepath.Join(dir, "bundle")).report()
		wantFirst(t, loose, "syscall-block", "main.readReply")
		if loose.Syscalls.Attributed != r.Syscalls.Attributed {
			t.Errorf("%d calls attributed, want %d", loose.Syscalls.Attributed, r.Syscalls.Attributed)
		}
	})
}
