//go:build linux

package main

import (
	"bytes"
	"encoding/binary"
	"fmt"
	"os"
	"path/filepath"
	"regexp"
	"slices"
	"strconv"
	"strings"
	"testing"

	"github.com/hangreport/hangreport/internal/testenv"
	"github.com/hangreport/hangreport/report"
)

const writers = "testdata/programs/writers"

// wantWrites compares the report with what the program says that each goroutine did.
func wantWrites(t *testing.T, r *report.Report, printed string) {
	t.Helper()
	got := map[int64]int64{}
	for _, row := range r.Syscalls.ByGoroutine {
		if row.Name == "write" {
			got[int64(row.Goroutine)] = row.Calls
		}
	}
	checked := 0
	for line := range strings.Lines(printed) {
		var id, want int64
		if _, err := fmt.Sscan(line, &id, &want); err != nil {
			continue
		}
		if checked++; got[id] != want {
			t.Errorf("goroutine %d has %d writes, want %d (%s)", id, got[id], want, r.Syscalls.Join)
		}
	}
	if checked != 32 {
		t.Errorf("the program told of %d goroutines, want 32", checked)
	}
}

// record runs the program, which traces itself, under strace with some flags.
func record(t *testing.T, program string, env []string, flags ...string) (dir, printed string) {
	t.Helper()
	dir = t.TempDir()
	return dir, commandOutput(t, dir, env, slices.Concat([]string{testenv.Strace(t), "-o", "strace.log"}, flags, []string{program, "trace.out"})...)
}

func TestJoin(t *testing.T) {
	program := built(t, writers)
	namespace := []string{"unshare", "--user", "--map-root-user", "--pid", "--fork"}
	for _, c := range []struct {
		name, method string
		env, flags   []string
		noClock      bool
	}{
		{name: "-ttt", flags: []string{"-f", "-ttt", "-T"}, method: "clock snapshots"},
		{name: "-tt", flags: []string{"-f", "-tt", "-T"}, method: "zone inferred"},
		{name: "-tt in a far zone, without -T", env: []string{"TZ=XXX-12:45"}, flags: []string{"-f", "-tt"}, method: "zone inferred"},
		{name: "-ff", flags: []string{"-ff", "-ttt", "-T", "-yy"}, method: "clock snapshots"},
		{name: "across a PID namespace", flags: append([]string{"-f", "-ttt", "-T"}, namespace...), method: "PID namespace"},
		{name: "no clock snapshot", flags: []string{"-f", "-ttt", "-T"}, noClock: true, method: "fitted"},
		{name: "no clock snapshot, -tt, across a PID namespace", flags: append([]string{"-f", "-tt", "-T"}, namespace...), noClock: true, method: "fitted"},
	} {
		t.Run(c.name, func(t *testing.T) {
			if slices.Contains(c.flags, "unshare") {
				testenv.Command(t, "permission to make a PID namespace", append(namespace, "true")...)
			}
			dir, printed := record(t, program, c.env, c.flags...)
			if c.noClock {
				write(t, filepath.Join(dir, "trace.out"), string(withoutClock(t, []byte(read(t, dir, "trace.out")))))
			}
			r := hangreport(t, "report", "--format", "json", dir).report()
			wantWrites(t, r, printed)
			wantText(t, r.Syscalls.Join, c.method)
			if strings.Contains(hangreport(t, "report", "--format", "md", dir).exits(0).stdout.String(), "private-payload") {
				t.Error("the report has the contents of a buffer")
			}
		})
	}
}

// withoutClock rewrites a trace of Go 1.26 in the format of Go 1.23, which has no
// clock snapshot, so that the fit is tested without an old toolchain.
func withoutClock(t *testing.T, trace []byte) []byte {
	t.Helper()
	const batch, frequency, sync, endOfGeneration = 1, 8, 50, 52
	rest, ok := bytes.CutPrefix(trace, []byte("go 1.26 trace\x00\x00\x00"))
	if !ok {
		t.Fatalf("the trace begins %q: teach this test its format", trace[:16])
	}
	out := []byte("go 1.23 trace\x00\x00\x00")
	for len(rest) > 0 {
		kind := rest[0]
		if rest = rest[1:]; kind == endOfGeneration {
			continue
		}
		var header [4]uint64 // generation, thread, time, size
		for i := range header {
			value, n := binary.Uvarint(rest)
			header[i], rest = value, rest[n:]
		}
		body := rest[:header[3]]
		if rest = rest[header[3]:]; len(body) > 2 && body[0] == sync && body[1] == frequency {
			_, n := binary.Uvarint(body[2:])
			body = body[1 : 2+n]
		}
		out = append(out, batch)
		for _, value := range []uint64{header[0], header[1], header[2], uint64(len(body))} {
			out = binary.AppendUvarint(out, value)
		}
		out = append(out, body...)
	}
	return out
}

func TestJoinUnderRun(t *testing.T) {
	testenv.Strace(t)
	for _, flags := range [][]string{nil, {"--strace-all"}} {
		dir := t.TempDir()
		in := hangreport(t, append([]string{"run", "--format", "json", "-o", dir, writers}, flags...)...)
		r := in.report()
		wantWrites(t, r, in.stderr.String())
		wantVerdict(t, r, report.NoHangFound)
		log := read(t, dir, "bundle", "strace.log")
		if strings.Contains(log, "private-payload") {
			t.Error("the log has the contents of a buffer")
		}
		if whole := strings.Contains(log, " rt_sigaction("); whole != (flags != nil) {
			t.Errorf("with flags %v, the log has every call: %v", flags, whole)
		}
		if starts := len(regexp.MustCompile(`(?m)^\d+ +[\d.]+ \w+\(`).FindAllString(log, -1)); int64(starts) != r.Syscalls.Total {
			t.Errorf("%d calls, and grep finds %d", r.Syscalls.Total, starts)
		}
	}
}

func TestUnsoundJoinAttributesNothing(t *testing.T) {
	program := built(t, writers)
	first, _ := record(t, program, nil, "-f", "-ttt", "-T")
	second, _ := record(t, program, nil, "-f", "-ttt", "-T")
	coarse, _ := record(t, program, nil, "-f", "-t")
	log, trace := read(t, first, "strace.log"), filepath.Join(first, "trace.out")
	rewrite := func(pattern string, change func(string) string) string {
		return write(t, filepath.Join(t.TempDir(), "strace.log"), regexp.MustCompile(pattern).ReplaceAllStringFunc(log, change))
	}
	otherThreads := rewrite(`(?m)^\d+|= \d+ <`, func(id string) string {
		return strings.Replace(id, id[:1], map[bool]string{true: "= 1", false: "1" + id[:1]}[id[0] == '='], 1)
	})
	// The same threads at almost the same time, as two containers may have.
	skewed := rewrite(`\d{10}\.\d{6}`, func(stamp string) string {
		seconds, _ := strconv.ParseFloat(stamp, 64)
		return fmt.Sprintf("%.6f", seconds+0.0123)
	})
	// A call of no length fits nearly anywhere.
	instant := write(t, filepath.Join(t.TempDir(), "strace.log"), regexp.MustCompile(`(?m) <[\d.]+>$`).ReplaceAllString(read(t, skewed), ""))
	old := write(t, filepath.Join(t.TempDir(), "trace.out"), string(withoutClock(t, []byte(read(t, trace)))))
	for name, c := range map[string][3]string{
		"another run":          {trace, filepath.Join(second, "strace.log"), "do not overlap"},
		"other threads":        {trace, otherThreads, "no thread in common"},
		"a skewed clock":       {trace, skewed, "fall where the trace has them"},
		"skewed, without -T":   {trace, instant, "fall where the trace has them"},
		"another run, unknown": {old, filepath.Join(second, "strace.log"), "no single offset"},
		"whole seconds":        {filepath.Join(coarse, "trace.out"), filepath.Join(coarse, "strace.log"), "too coarse"},
	} {
		r := hangreport(t, "report", "--format", "json", c[0], c[1]).report()
		if r.Syscalls.Attributed != 0 || len(r.Syscalls.ByGoroutine) != 0 || r.Syscalls.Total == 0 {
			t.Errorf("%s: %d of %d calls attributed", name, r.Syscalls.Attributed, r.Syscalls.Total)
		}
		wantText(t, strings.Join(r.Warnings, "\n"), c[2])
	}
}

// TestOtherToolchains runs the shim on each version in HANGREPORT_TOOLCHAINS. The
// go command downloads them into the module cache, where it refuses overlays.
func TestOtherToolchains(t *testing.T) {
	testenv.Long(t)
	testenv.Strace(t)
	versions := strings.Fields(os.Getenv("HANGREPORT_TOOLCHAINS"))
	if len(versions) == 0 {
		testenv.Missing(t, "other versions of Go, such as HANGREPORT_TOOLCHAINS=go1.27.3")
	}
	for _, version := range versions {
		t.Run(version, func(t *testing.T) {
			env := []string{"GOROOT=", "GOTOOLCHAIN=" + version}
			in := hangreport(t, "run", "--format", "json", "-o", t.TempDir(), writers).with(env...)
			wantWrites(t, in.report(), in.stderr.String())

			r := hangreport(t, "run", "--format", "json", "-o", t.TempDir(), endings, "--", "deadlock").with(env...).report()
			wantFirst(t, r, "channel-stuck", "main.main")
			in = hangreport(t, "run", "--format", "json", "-o", t.TempDir(), endings, "--", "timer").with(env...)
			if r = in.report(); len(r.Warnings) > 0 || r.Metrics["trace.seconds"] < 1 {
				t.Errorf("the shim left a program that waits for a timer:\n%s", screen(r))
			}
		})
	}
}
