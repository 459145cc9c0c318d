//go:build linux

package main

import (
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"
	"syscall"
	"testing"

	"github.com/hangreport/hangreport/internal/testenv"
	"github.com/hangreport/hangreport/report"
)

const endings = "testdata/programs/endings"

func runEnding(t *testing.T, dir, target string, args ...string) *invocation {
	t.Helper()
	return hangreport(t, append([]string{"run", "--format", "json", "-o", dir, target, "--"}, args...)...)
}

func collectorOf(r *report.Report, name string) string {
	for _, c := range r.Collectors {
		if c.Name == name {
			return fmt.Sprint(c.Status, ": ", c.Detail, "; ", c.Remedy)
		}
	}
	return "absent"
}

// blockedFor waits until /proc has been sampled so many more times.
func blockedFor(t *testing.T, dir string, samples int) {
	t.Helper()
	count := func() int {
		data, _ := os.ReadFile(filepath.Join(dir, "bundle", "proc.jsonl"))
		return strings.Count(string(data), "\n")
	}
	goal := count() + samples
	testenv.Eventually(t, "/proc is sampled", func() bool { return count() >= goal })
}

func TestTraceIsWholeOnExit(t *testing.T) {
	t.Parallel()
	for ending, status := range map[string]float64{"return": 0, "exit": 7} {
		r := runEnding(t, t.TempDir(), endings, ending).report()
		wantVerdict(t, r, report.NoHangFound)
		wantText(t, collectorOf(r, "trace"), "complete")
		spoke := false
		for _, g := range r.Groups {
			spoke = spoke || strings.Contains(g.Name, "speak") && g.Blocked.Seconds > 0 && !g.Blocked.Open
		}
		if !spoke || r.Metrics["exit_code"] != status || len(r.Snapshots) < 2 {
			t.Errorf("%s: the last goroutine is traced: %v; status %v; %d snapshots", ending, spoke, r.Metrics["exit_code"], len(r.Snapshots))
		}
	}
}

func TestCrashLosesOnlyTheTail(t *testing.T) {
	t.Parallel()
	dir := t.TempDir()
	r := runEnding(t, dir, endings, "panic").report()
	wantText(t, r.Verdict.Summary, "status 2", "crashed")
	wantText(t, collectorOf(r, "trace"), "partial", "tail of the trace is lost")
	if r.Metrics["trace.events"] == 0 || strings.Contains(read(t, dir, "report.json"), "private-panic-value") {
		t.Errorf("there is no trace, or the report has the panic's value:\n%s", screen(r))
	}
	commandOutput(t, dir, nil, "go", "tool", "trace", "-d=parsed", "bundle/trace.out")
}

func TestOutcomeIsUnchanged(t *testing.T) {
	t.Parallel()
	t.Run("a pending timer is no deadlock", func(t *testing.T) {
		for _, ending := range []string{"timer", "callback"} {
			in := runEnding(t, t.TempDir(), endings, ending)
			r := in.report()
			wantVerdict(t, r, report.NoHangFound)
			wantText(t, in.stderr.String(), "woke")
			if r.Metrics["trace.seconds"] < 1 {
				t.Errorf("%s: the trace ends before the timer", ending)
			}
		}
	})
	t.Run("a deadlock is still fatal", func(t *testing.T) {
		for _, chosen := range []string{"profiles,trace", "profiles", "trace", "none"} {
			in := hangreport(t, "run", "--format", "json", "--collect", chosen, "-o", t.TempDir(), endings, "--", "deadlock")
			r := in.report()
			wantFirst(t, r, "channel-stuck", "main.main")
			wantText(t, in.stderr.String(), "all goroutines are asleep")
			if r.Verdict.Confidence != "certain" || r.Metrics["exit_code"] != 2 {
				t.Errorf("with %s:\n%s", chosen, screen(r))
			}
		}
	})
	t.Run("input, arguments and environment", func(t *testing.T) {
		dir := t.TempDir()
		in := runEnding(t, dir, endings, "inspect", "--token=private-argument", "b c").with("SECRET=private-variable")
		in.Stdin = strings.NewReader("typed")
		wantText(t, in.exits(0).stderr.String(), "typed [--token=private-argument b c] false")
		if strings.Contains(read(t, dir, "report.json"), "private-") || strings.Contains(read(t, dir, "bundle", "manifest.json"), "private-variable") {
			t.Error("an argument is in the report, or a variable in the bundle")
		}
	})
	t.Run("the program's own trace", func(t *testing.T) {
		dir, own := t.TempDir(), filepath.Join(t.TempDir(), "own.out")
		in := runEnding(t, dir, endings, "self-trace", own)
		in.until("ready")
		blockedFor(t, dir, 12)
		r := in.interrupt()
		wantFirst(t, r, "syscall-block", "main.readPipe")
		wantText(t, read(t, dir, "bundle", "stdout.log"), "start: <nil> true")
		wantText(t, commandOutput(t, "", nil, "go", "tool", "trace", "-d=parsed", own), "main.lastWords")
		if r.KernelWaits[0].HandedOff == 0 {
			t.Errorf("our trace did not go on after the program's: %+v", r.KernelWaits)
		}
	})
}

func TestWedgedRuntime(t *testing.T) {
	t.Parallel()
	dir := t.TempDir()
	in := runEnding(t, dir, endings, "wedge").with("GODEBUG=asyncpreemptoff=1")
	in.until("ready")
	r := in.interrupt()
	wantVerdict(t, r, report.Hung)
	wantText(t, collectorOf(r, "profiles"), "did not answer")
	wantText(t, r.Verdict.Summary, "cannot be preempted")
}

func TestReadyMadeBinary(t *testing.T) {
	t.Parallel()
	binary := built(t, endings, "-ldflags=-s -w")
	for _, ending := range []string{"block", "catch-quit"} {
		dir := t.TempDir()
		in := runEnding(t, dir, binary, ending)
		in.until("ready")
		blockedFor(t, dir, 12)
		r := in.interrupt()
		wantVerdict(t, r, report.Hung)
		wantFirst(t, r, "syscall-block", "main.readPipe")
		wantText(t, r.Verdict.Summary, "read on pipe:")
		wantText(t, collectorOf(r, "trace"), "unavailable", "name the package")
	}
}

func TestMissingStraceCostsOnlyItsEvidence(t *testing.T) {
	t.Parallel()
	goDir := filepath.Join(strings.TrimSpace(commandOutput(t, "", nil, "go", "env", "GOROOT")), "bin")
	check := func(t *testing.T, in *invocation, remedy string) {
		r := in.report()
		wantText(t, collectorOf(r, "strace"), "unavailable", remedy)
		wantText(t, collectorOf(r, "trace"), "complete")
		wantText(t, strings.Join(strings.Fields(screen(r)), " "), remedy)
	}
	t.Run("not installed", func(t *testing.T) {
		check(t, runEnding(t, t.TempDir(), endings, "return").with("PATH="+goDir), "install strace")
	})
	t.Run("not allowed", func(t *testing.T) {
		// A process can have only one tracer, so under another the kernel really refuses.
		in := runEnding(t, t.TempDir(), endings, "return")
		in.Args = slices.Concat([]string{"strace", "-f", "--seccomp-bpf", "-e", "trace=gettid,set_robust_list", "-o", os.DevNull}, in.Args)
		in.Path = testenv.Strace(t)
		check(t, in, "allow ptrace")
	})
}

func isGone(pid int) bool {
	stat, err := os.ReadFile(fmt.Sprintf("/proc/%d/stat", pid))
	return err != nil || strings.Contains(string(stat), ") Z ")
}

// startDaemon runs a program whose child leaves its session, and returns their ids and strace's.
func startDaemon(t *testing.T, dir, tmp string) (*invocation, []int) {
	t.Helper()
	in := runEnding(t, dir, endings, "daemon").with("TMPDIR=" + tmp)
	pids := make([]int, 3)
	_, err := fmt.Sscanf(in.until("pids"), "pids %d %d", &pids[0], &pids[1])
	if err == nil {
		_, tracer, _ := strings.Cut(read(t, fmt.Sprintf("/proc/%d/status", pids[0])), "TracerPid:")
		_, err = fmt.Sscan(tracer, &pids[2])
	}
	if err != nil {
		t.Fatal(err)
	}
	return in, pids
}

func TestNothingIsLeftBehind(t *testing.T) {
	t.Parallel()
	wantClean := func(t *testing.T, tmp string, pids []int) {
		if left, _ := os.ReadDir(tmp); len(left) > 0 || slices.ContainsFunc(pids, func(pid int) bool { return !isGone(pid) }) {
			t.Errorf("left behind: %v, or some of %v", left, pids)
		}
	}
	t.Run("Ctrl-C", func(t *testing.T) {
		tmp := t.TempDir()
		in, pids := startDaemon(t, t.TempDir(), tmp)
		in.interrupt()
		wantClean(t, tmp, pids)
	})
	t.Run("SIGKILL", func(t *testing.T) {
		dir, tmp := t.TempDir(), t.TempDir()
		in, pids := startDaemon(t, dir, tmp)
		testenv.Eventually(t, "the shim has answered", func() bool { return samplesIn(dir) > 12 })
		if err := in.Process.Kill(); err != nil {
			t.Fatal(err)
		}
		in.exits(-1)
		for _, pid := range pids {
			testenv.Eventually(t, fmt.Sprint(pid, " is gone"), func() bool { return isGone(pid) })
		}
		r := hangreport(t, "report", "--format", "json", filepath.Join(dir, "bundle")).report()
		wantFirst(t, r, "syscall-block", "main.readPipe")
		wantText(t, strings.Join(r.Warnings, "\n"), "the collector did not finish")

		runEnding(t, t.TempDir(), endings, "return").with("TMPDIR=" + tmp).exits(0)
		wantClean(t, tmp, pids)
	})
	t.Run("strace dies", func(t *testing.T) {
		testenv.Strace(t)
		tmp := t.TempDir()
		in, pids := startDaemon(t, t.TempDir(), tmp)
		if pids[2] == 0 || syscall.Kill(pids[2], syscall.SIGKILL) != nil {
			t.Fatalf("cannot kill the tracer %d", pids[2])
		}
		wantText(t, collectorOf(in.report(), "strace"), "strace ended early")
		wantClean(t, tmp, pids)
	})
}

func TestBuilds(t *testing.T) {
	t.Parallel()
	const program = "package main\n\nvar stamp string\n\nfunc main() { println(\"ran\" + stamp) }\n"
	for name, c := range map[string]struct {
		files  map[string]string
		target string
		env    []string
		prints string
	}{
		"an old module":    {files: map[string]string{"go.mod": "module m\ngo 1.16\n", "main.go": program}, target: "."},
		"a lone file":      {files: map[string]string{"x.go": program, "other.go": "not Go"}, target: "x.go"},
		"an import path":   {files: map[string]string{"go.mod": "module m.test/m\ngo 1.22\n", "cmd/a b/x.go": program, "cmd/c/x.go": program}, target: "m.test/m/cmd/c"},
		"a folder's space": {files: map[string]string{"a b/go.mod": "module m\ngo 1.22\n", "a b/x.go": program}, target: "a b"},
		"a workspace": {
			files: map[string]string{"go.work": "go 1.22\nuse ./m\n", "m/go.mod": "module m\ngo 1.22\n", "m/x.go": program}, target: "./m", env: []string{"GOWORK="},
		},
		"the user's linker flags": {
			files: map[string]string{"go.mod": "module m\ngo 1.22\n", "x.go": program}, target: ".", env: []string{"GOFLAGS='-ldflags=-s -X main.stamp=ked'"}, prints: "ked",
		},
	} {
		t.Run(name, func(t *testing.T) {
			in := runEnding(t, t.TempDir(), c.target).with(c.env...)
			in.Dir = t.TempDir()
			for path, content := range c.files {
				write(t, filepath.Join(in.Dir, path), content)
			}
			before := commandOutput(t, in.Dir, nil, "ls", "-lR", "--full-time")
			wantText(t, collectorOf(in.report(), "trace"), "complete")
			wantText(t, in.stderr.String(), "ran"+c.prints+"\n")
			if after := commandOutput(t, in.Dir, nil, "ls", "-lR", "--full-time"); after != before {
				t.Errorf("the user's files changed from\n%s\nto\n%s", before, after)
			}
		})
	}
}

func TestRunErrors(t *testing.T) {
	t.Parallel()
	dir := t.TempDir()
	write(t, filepath.Join(dir, "go.mod"), "module m\ngo 1.22\n")
	write(t, filepath.Join(dir, "broken", "x.go"), "package main\n\nfunc main() { missing() }\n")
	write(t, filepath.Join(dir, "lib", "x.go"), "package lib\n")
	if err := os.Chmod(write(t, filepath.Join(dir, "dump.txt"), "text"), 0o600); err != nil {
		t.Fatal(err)
	}
	for target, message := range map[string]string{
		"./broken": "undefined: missing", "./lib": "not a program", "./absent": "not found", "./...": "exactly one package", "dump.txt": "hangreport report",
	} {
		in := hangreport(t, "run", target)
		in.Dir = dir
		wantText(t, in.exits(exitFailed).stderr.String(), message)
	}
	if left, _ := filepath.Glob(filepath.Join(dir, "hangreport-*")); len(left) > 0 {
		t.Errorf("it left %v", left)
	}

	out := t.TempDir()
	kept := write(t, filepath.Join(out, "bundle", "manifest.json"), "earlier")
	program, _ := exec.LookPath("true")
	wantText(t, hangreport(t, "run", "-o", out, program).exits(exitFailed).stderr.String(), "never overwritten")
	wantText(t, read(t, kept), "earlier")
}
