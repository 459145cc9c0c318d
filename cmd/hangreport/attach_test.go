//go:build linux

package main

import (
	"bufio"
	"errors"
	"fmt"
	"io"
	"net"
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"slices"
	"strconv"
	"strings"
	"syscall"
	"testing"

	"github.com/prometheus/procfs"

	"github.com/hangreport/hangreport/internal/testenv"
	"github.com/hangreport/hangreport/report"
)

// stripped builds the patterns with no symbols, and with no path that leads to their source.
func stripped(t *testing.T) string {
	t.Helper()
	source, _ := filepath.Abs("testdata/patterns")
	// The go command's own -trimpath would compile the standard library again.
	return built(t, source, "-gcflags=.='-trimpath="+source+"=>patterns'", "-ldflags=-s -w")
}

// A live is a pattern that has formed, in a process that the test started.
type live struct {
	*exec.Cmd
	t        *testing.T
	pid      int
	dir, url string
}

func startLive(t *testing.T, binary, pattern string, args ...string) *live {
	t.Helper()
	return prepareLive(t, binary, pattern, args...).start()
}

func prepareLive(t *testing.T, binary, pattern string, args ...string) *live {
	t.Helper()
	dir, err := os.MkdirTemp("", "live") //nolint:usetesting // a socket's path must be short
	if err != nil {
		t.Fatal(err)
	}
	t.Cleanup(func() { _ = os.RemoveAll(dir) })
	l := &live{Cmd: exec.CommandContext(t.Context(), binary, append([]string{pattern, dir}, args...)...), t: t, dir: dir}
	l.Env, l.SysProcAttr = os.Environ(), &syscall.SysProcAttr{Setpgid: true}
	l.Cancel = func() error { return syscall.Kill(-l.Process.Pid, syscall.SIGKILL) }
	return l
}

func (l *live) start() *live {
	l.t.Helper()
	out, err := l.StdoutPipe()
	if err = errors.Join(err, l.Start()); err != nil {
		l.t.Fatal(err)
	}
	l.t.Cleanup(func() { _ = l.Wait() })
	l.pid = l.Process.Pid
	for lines := bufio.NewScanner(out); lines.Scan(); {
		if address, ok := strings.CutPrefix(lines.Text(), "pprof "); ok {
			l.url = "http://" + address
		} else if lines.Text() == "settled" {
			go func() { _, _ = io.Copy(io.Discard, out) }()
			return l
		}
	}
	l.t.Fatalf("%v ended before it settled", l.Args)
	return nil
}

func attach(t *testing.T, args ...string) *invocation {
	t.Helper()
	return hangreport(t, append([]string{"attach", "--duration", "2s", "--format", "json", "-o", t.TempDir()}, args...)...)
}

func (l *live) attach(flags ...string) *invocation {
	return attach(l.t, append(flags, strconv.Itoa(l.pid))...)
}

func (l *live) status() string { return read(l.t, "/proc", strconv.Itoa(l.pid), "status") }

// wantUnharmed requires that the process runs on, with no tracer.
func (l *live) wantUnharmed() {
	l.t.Helper()
	testenv.Eventually(l.t, "the target sleeps, untraced", func() bool {
		return strings.Contains(l.status(), "State:\tS") && strings.Contains(l.status(), "TracerPid:\t0\n")
	})
}

func story(r *report.Report) string {
	text := r.Findings[0].Summary
	for _, step := range r.Findings[0].Chain {
		text += "\n" + step.Text
	}
	return text
}

// TestAttachPatterns diagnoses each program by its id alone, and again with its source.
func TestAttachPatterns(t *testing.T) {
	t.Parallel()
	testenv.Long(t)
	testenv.Cgo(t)
	binary := stripped(t)
	// Only source tells these waits from those of a stream.
	needsSource := []string{"missing-result", "missed-signal"}
	fromMemory := map[string]string{
		"lock-over-io": "has deferred its unlocking", "lock-leaked": "the lock is taken", "full-channel": "holds 2 of 2",
		"missed-done": "counter is 1", "silent-peer": "bytes that the peer has not read", "pipe-never-closed": "(sleep)",
	}
	for _, p := range append(slices.Clip(allPatterns), pattern{name: "three-locks", status: report.Hung, kind: "lock-cycle", function: "main.post"}) {
		t.Run(p.name, func(t *testing.T) {
			t.Parallel()
			target, dir := startLive(t, binary, p.name), t.TempDir()
			blind := target.attach("-o", dir).report()
			target.wantUnharmed()
			whole := hangreport(t, "report", "--format", "json", "--source", "testdata/patterns", dir).report()
			for _, r := range []*report.Report{whole, blind} {
				if p.forbidConfidentErrors(t, r); r == blind && slices.Contains(needsSource, p.name) {
					continue
				}
				if p.status != "" {
					wantVerdict(t, r, p.status)
				}
				if p.kind != "" {
					wantFirst(t, r, p.kind, p.function)
					wantText(t, story(blind), fromMemory[p.name])
				}
			}
		})
	}
}

func TestAttachFindsTheOtherProcess(t *testing.T) {
	t.Parallel()
	binary, us := stripped(t), fmt.Sprintf("in process %d (", os.Getpid())
	t.Run("flock", func(t *testing.T) {
		lease, err := os.Create(filepath.Join(t.TempDir(), "lease"))
		if err = errors.Join(err, syscall.Flock(int(lease.Fd()), syscall.LOCK_EX)); err != nil {
			t.Fatal(err)
		}
		defer lease.Close()
		target := startLive(t, binary, "foreign-lock", lease.Name())
		r := target.attach().report()
		wantVerdict(t, r, report.Hung)
		wantFirst(t, r, "syscall-block", "main.takeLease")
		wantText(t, story(r), "flock", "whose lock is held "+us)
		target.wantUnharmed()
	})
	for network, address := range map[string]string{"tcp": "127.0.0.1:0", "unix": fmt.Sprint("@hangreport-test-", os.Getpid())} {
		t.Run(network, func(t *testing.T) {
			listener, err := net.Listen(network, address)
			if err != nil {
				t.Fatal(err)
			}
			defer func() { _ = listener.Close() }()
			target := startLive(t, binary, "deaf-peer", network, listener.Addr().String())
			conn, err := listener.Accept()
			if err != nil {
				t.Fatal(err)
			}
			defer func() { _ = conn.Close() }()
			r := target.attach("--duration", "3s").report()
			wantFirst(t, r, "network-wait", "main.upload")
			if _, err := os.Stat("/sys/module/unix_diag"); network == "tcp" || err == nil || strings.Contains(story(r), "other end") {
				wantText(t, story(r), "whose other end is open "+us, "that the peer has not read")
			}
		})
	}
}

// TestAttachAcrossNamespaces has the binary only in the target's mount namespace, and deleted there.
func TestAttachAcrossNamespaces(t *testing.T) {
	t.Parallel()
	unshare := []string{"unshare", "--map-root-user", "--pid", "--mount", "--fork", "--kill-child"}
	testenv.Command(t, "namespaces", append(unshare, "true")...)
	target := prepareLive(t, testenv.Tool(t, "unshare"), "")
	target.Args = append(slices.Clip(unshare), "sh", "-c",
		`mount -t tmpfs none "$2" && cp "$1" "$2/app" && exec "$2/app" file-lock "$2"`, "sh", stripped(t), target.dir)
	target.start()
	all, _ := procfs.AllProcs()
	for _, p := range all {
		if stat, err := p.Stat(); err == nil && stat.PPID == target.Process.Pid {
			target.pid = p.PID
		}
	}
	if err := os.Remove(filepath.Join("/proc", strconv.Itoa(target.pid), "root", target.dir, "app")); err != nil {
		t.Fatal(err)
	}
	r := target.attach().report()
	wantFirst(t, r, "syscall-block", "main.lockState")
	wantText(t, story(r), "flock", "only in this same process")
	if _, err := os.Stat(fmt.Sprintf("/proc/%d/task/%d", target.pid, r.KernelWaits[0].Thread)); err != nil {
		t.Errorf("the thread's id is not the one outside: %v", err)
	}
}

func TestTargetOutlivesAttach(t *testing.T) {
	t.Parallel()
	testenv.Strace(t)
	target := startLive(t, stripped(t), "file-lock")
	r := target.attach("--strace").report()
	wantFirst(t, r, "syscall-block", "main.lockState")
	if !strings.Contains(fmt.Sprint(r.Syscalls.Open), "flock") {
		t.Errorf("strace did not see the flock: %+v", r.Syscalls)
	}
	target.wantUnharmed()

	in := target.attach("--strace", "--duration", "10m")
	in.until("hangreport: watching")
	if strings.Contains(target.status(), "TracerPid:\t0\n") {
		t.Error("strace is not attached")
	}
	_ = errors.Join(in.Process.Kill(), in.Wait())
	target.wantUnharmed()

	in = target.attach("--duration", "10m")
	in.until("hangreport: watching")
	if r := in.interrupt(); len(r.Snapshots) == 0 || r.Syscalls.Total != 0 {
		t.Errorf("after Ctrl-C:\n%s", screen(r))
	}
	target.wantUnharmed()
}

// A thread that ran once, at some time between two distant samples, is not known to be moving. Attaching strace makes each run.
func TestSparseSamplesShowNoProgress(t *testing.T) {
	t.Parallel()
	dir := t.TempDir()
	startLive(t, stripped(t), "file-lock").attach("-o", dir).exits(0)
	samples := slices.Collect(strings.Lines(read(t, dir, "bundle", "proc.jsonl")))
	write(t, filepath.Join(dir, "bundle", "proc.jsonl"), regexp.MustCompile(`"slices":\d+`).ReplaceAllString(samples[0], `"slices":0`)+samples[len(samples)-1])
	r := hangreport(t, "report", "--format", "json", filepath.Join(dir, "bundle")).report()
	wantVerdict(t, r, report.Inconclusive)
	wantFirst(t, r, "syscall-block", "main.lockState")
}

func TestAttachToUninterruptibleSleep(t *testing.T) {
	t.Parallel()
	r := startLive(t, stripped(t), "uninterruptible").attach().report()
	wantFirst(t, r, "syscall-block", "main.spawn")
	wantText(t, story(r), "uninterruptible sleep")
}

func TestAttachToStoppedProcess(t *testing.T) {
	t.Parallel()
	target := startLive(t, stripped(t), "streams")
	if err := target.Process.Signal(syscall.SIGSTOP); err != nil {
		t.Fatal(err)
	}
	r := target.attach().report()
	if wantFirst(t, r, "process-stopped", ""); len(r.Findings) != 1 {
		t.Errorf("a goroutine is blamed too:\n%s", screen(r))
	}
}

// TestUnknownRuntime gives a real program the version of a Go that does not exist.
func TestUnknownRuntime(t *testing.T) {
	t.Parallel()
	binary := stripped(t)
	version := strings.Fields(commandOutput(t, ".", nil, "go", "env", "GOVERSION"))[0]
	future := "go1.99" + version[len("go1.99"):]
	r := startLive(t, write(t, filepath.Join(t.TempDir(), "future"), strings.ReplaceAll(read(t, binary), version, future)), "file-lock").attach().report()
	wantVerdict(t, r, report.Inconclusive)
	wantText(t, screen(r), future, "is not known", "flock")
	if len(r.Snapshots) > 0 || len(r.KernelWaits) != 1 {
		t.Errorf("want the kernel's view alone, got %d snapshots and %+v", len(r.Snapshots), r.KernelWaits)
	}
}

func TestAttachRefused(t *testing.T) {
	t.Parallel()
	target := prepareLive(t, stripped(t), "idle")
	target.Env = append(target.Env, "PATTERN_PRIVATE=1")
	in := target.start().attach()
	if os.Geteuid() == 0 {
		const nobody = 65534
		in.Path, in.SysProcAttr = "/proc/self/exe", &syscall.SysProcAttr{Credential: &syscall.Credential{Uid: nobody, Gid: nobody}}
	}
	wantText(t, in.exits(1).stderr.String(), "cannot be read", "same user", "CAP_SYS_PTRACE")

	_ = errors.Join(target.Process.Kill(), target.Wait())
	wantText(t, target.attach().exits(1).stderr.String(), "there is no process")
	for _, args := range [][]string{{"nginx"}, {"0"}, {"--strace", "localhost:1"}, {"--header", "secret", "localhost:1"}} {
		if complaint := attach(t, args...).exits(2).stderr.String(); strings.Contains(complaint, "secret") {
			t.Errorf("a header is quoted: %s", complaint)
		}
	}
}
