package main

import (
	"bufio"
	"bytes"
	"crypto/sha256"
	"encoding/json"
	"errors"
	"flag"
	"fmt"
	"io"
	"os"
	"os/exec"
	"path/filepath"
	"runtime"
	"slices"
	"strconv"
	"strings"
	"sync"
	"testing"

	"github.com/hangreport/hangreport/report"
)

// asCommand makes the test binary act as hangreport, so that tests have a real process to signal.
const asCommand = "HANGREPORT_TEST_AS_COMMAND"

func TestMain(m *testing.M) {
	if os.Getenv(asCommand) != "" {
		main()
	}
	// These tests mostly wait, so more of them fit than there are CPUs. The command line still overrides this.
	if err := flag.Set("test.parallel", strconv.Itoa(runtime.GOMAXPROCS(0)+1)); err != nil {
		panic(err)
	}
	var err error
	if binaries.dir, err = os.MkdirTemp("", "binaries"); err != nil {
		panic(err)
	}
	defer func() { _ = os.RemoveAll(binaries.dir) }()
	m.Run()
}

// An invocation is one hangreport process.
type invocation struct {
	*exec.Cmd
	t              *testing.T
	stdout, stderr bytes.Buffer
}

func hangreport(t *testing.T, args ...string) *invocation {
	t.Helper()
	self, err := os.Executable()
	if err != nil {
		t.Fatal(err)
	}
	in := &invocation{Cmd: exec.CommandContext(t.Context(), self, args...), t: t}
	in.Env = append(os.Environ(), asCommand+"=1", "GOWORK=off")
	in.Stdout, in.Stderr = &in.stdout, &in.stderr
	return in
}

func (in *invocation) with(env ...string) *invocation {
	in.Env = append(in.Env, env...)
	return in
}

// exits runs or awaits the process, and requires a status.
func (in *invocation) exits(status int) *invocation {
	in.t.Helper()
	var err error
	if in.Process == nil {
		err = in.Run()
	} else {
		err = in.Wait()
	}
	if _, exited := errors.AsType[*exec.ExitError](err); err != nil && !exited {
		in.t.Fatal(err)
	}
	if got := in.ProcessState.ExitCode(); got != status {
		in.t.Fatalf("%v: status %d, want %d\n%s%s", in.Args[1:], got, status, &in.stdout, &in.stderr)
	}
	return in
}

// report requires success, and decodes --format json.
func (in *invocation) report() *report.Report {
	in.t.Helper()
	return decode(in.t, in.exits(0).stdout.Bytes())
}

// until starts the process, and returns the first line of its standard error that has a prefix.
func (in *invocation) until(prefix string) string {
	in.t.Helper()
	r, w, err := os.Pipe()
	if err != nil {
		in.t.Fatal(err)
	}
	in.Stderr = w
	if err := errors.Join(in.Start(), w.Close()); err != nil {
		in.t.Fatal(err)
	}
	var seen []string
	for lines := bufio.NewScanner(r); lines.Scan(); seen = append(seen, lines.Text()) {
		if strings.HasPrefix(lines.Text(), prefix) {
			go func() {
				_, _ = io.Copy(io.Discard, r)
				_ = r.Close()
			}()
			return lines.Text()
		}
	}
	in.t.Fatalf("no line began with %q:\n%s", prefix, strings.Join(seen, "\n"))
	return ""
}

// interrupt presses Ctrl-C, and decodes the report.
func (in *invocation) interrupt() *report.Report {
	in.t.Helper()
	if err := in.Process.Signal(os.Interrupt); err != nil {
		in.t.Fatal(err)
	}
	return in.report()
}

func decode(t *testing.T, data []byte) *report.Report {
	t.Helper()
	var r report.Report
	if err := json.Unmarshal(data, &r); err != nil {
		t.Fatalf("%v in:\n%s", err, data)
	}
	return &r
}

func screen(r *report.Report) string {
	var b strings.Builder
	_ = report.Write(&b, r, report.Text) // a Builder does not fail
	return b.String()
}

func wantVerdict(t *testing.T, r *report.Report, status report.Status) {
	t.Helper()
	if r.Verdict.Status != status {
		t.Fatalf("the verdict is %s, want %s:\n%s", r.Verdict.Status, status, screen(r))
	}
}

func wantFirst(t *testing.T, r *report.Report, kind, function string) {
	t.Helper()
	if len(r.Findings) == 0 || string(r.Findings[0].Kind) != kind || r.Findings[0].Location.Function != function {
		t.Fatalf("the first finding is not %s in %s:\n%s", kind, function, screen(r))
	}
}

func wantText(t *testing.T, text string, parts ...string) {
	t.Helper()
	for _, part := range parts {
		if !strings.Contains(text, part) {
			t.Errorf("%q is missing from:\n%s", part, text)
		}
	}
}

func read(t *testing.T, path ...string) string {
	t.Helper()
	data, err := os.ReadFile(filepath.Join(path...))
	if err != nil {
		t.Fatal(err)
	}
	return string(data)
}

func write(t *testing.T, path, content string) string {
	t.Helper()
	if err := errors.Join(os.MkdirAll(filepath.Dir(path), 0o700), os.WriteFile(path, []byte(content), 0o700)); err != nil {
		t.Fatal(err)
	}
	return path
}

// commandOutput runs another program to its end.
func commandOutput(t *testing.T, dir string, env []string, command ...string) string {
	t.Helper()
	cmd := exec.CommandContext(t.Context(), command[0], command[1:]...)
	var stderr bytes.Buffer
	cmd.Dir, cmd.Env, cmd.Stderr = dir, append(os.Environ(), env...), &stderr
	out, err := cmd.Output()
	if err != nil {
		t.Fatalf("%v: %v\n%s", command, err, &stderr)
	}
	return string(out)
}

// binaries holds what built has built, since linking takes seconds.
var binaries struct {
	sync.Mutex
	dir string
}

// built returns a program that other tests share.
func built(t *testing.T, dir string, flags ...string) string {
	t.Helper()
	binaries.Lock()
	defer binaries.Unlock()
	binary := filepath.Join(binaries.dir, fmt.Sprintf("%x", sha256.Sum256(fmt.Append(nil, dir, flags))), "program")
	if _, err := os.Stat(binary); err != nil {
		commandOutput(t, dir, []string{"GOWORK=off"}, slices.Concat([]string{"go", "build", "-o", binary}, flags, []string{"."})...)
	}
	return binary
}

// samplesIn counts the shim's samples, ten a second. Waiting for a count gives a slow
// machine more time and not less evidence.
func samplesIn(dir string) int {
	data, _ := os.ReadFile(filepath.Join(dir, "bundle", "runtime.jsonl"))
	return bytes.Count(data, []byte("\n"))
}
