//go:build linux

package main

import (
	"bufio"
	"errors"
	"fmt"
	"io"
	"net/http"
	"os/exec"
	"path/filepath"
	"strings"
	"syscall"
	"testing"
	"time"

	"github.com/hangreport/hangreport/internal/testenv"
	"github.com/hangreport/hangreport/report"
)

// firstLine starts a command, and returns its first line and a reader of the rest.
func firstLine(t *testing.T, command *exec.Cmd) (string, io.Reader) {
	t.Helper()
	out, err := command.StdoutPipe()
	if err = errors.Join(err, command.Start()); err != nil {
		t.Fatal(err)
	}
	t.Cleanup(func() { _ = command.Wait() })
	rest := bufio.NewReader(out)
	line, _ := rest.ReadString('\n')
	return strings.TrimSpace(line), rest
}

func fetched(t *testing.T, method, url string) string {
	request, _ := http.NewRequestWithContext(t.Context(), method, url, nil)
	response, err := http.DefaultClient.Do(request)
	if err != nil {
		t.Error(err)
		return ""
	}
	defer response.Body.Close()
	body, _ := io.ReadAll(response.Body)
	return string(body)
}

// These are not run in parallel: their deadlines are real, and a starved process is rightly given more time.
func TestWatchdogInTheExampleService(t *testing.T) {
	dir := t.TempDir()
	url, _ := firstLine(t, exec.CommandContext(t.Context(), built(t, "../../examples/watchdog"), "-listen", "127.0.0.1:0", "-dir", dir))
	testenv.Eventually(t, "a stall is captured and over", func() bool {
		reloaded := make(chan bool)
		go func() {
			fetched(t, http.MethodPost, url+"/reload")
			close(reloaded)
		}()
		for done := false; !done; {
			select {
			case <-reloaded:
				done = true
			default:
				fetched(t, http.MethodGet, url+"/prices")
			}
		}
		manifests, _ := filepath.Glob(filepath.Join(dir, "*", "manifest.json"))
		return len(manifests) > 0 && strings.Contains(read(t, manifests[0]), `"ended"`)
	})
	r := hangreport(t, "report", "--format", "json", dir).report()
	wantFirst(t, r, "lock-held", "main.(*catalogue).reload")
	if wantText(t, r.Verdict.Summary, `The operation "prices" missed its deadline of 500 ms, and went on after`); r.Stall.Goroutine != r.Findings[0].Goroutines[1] || len(r.Warnings) > 0 {
		t.Errorf("%+v\n%s", r.Stall, screen(r))
	}
	wantText(t, r.Stall.Before, "had been in Mutex.Lock for", "before that")

	for range 2 { // the second meets the rate limit
		now := attach(t, "--duration", "1s", url).report()
		if wantText(t, now.Verdict.Next+now.Read, "caught a stall at", "2 dumps, trace", "/proc"); len(now.Findings)+len(now.Warnings) > 0 {
			t.Error(screen(now))
		}
	}
	last := write(t, filepath.Join(t.TempDir(), "last"), fetched(t, http.MethodGet, url+"/debug/hangreport?last"))
	wantFirst(t, hangreport(t, "report", "--format", "json", last).report(), "lock-held", "main.(*catalogue).reload")
}

func TestWatchdogReports(t *testing.T) {
	testenv.Long(t)
	program := built(t, "testdata/stalls")
	for _, c := range []struct {
		stall  string
		status report.Status
		says   []string
	}{
		{"heartbeat", report.Hung, []string{`The heartbeat "indexer" missed its deadline of 400 ms.`, "lock-held", "in sleep", "main.take"}},
		{"returned", report.Degraded, []string{"the last known to beat, has ended"}},
		{"sleep", report.Degraded, []string{"was asleep in time.Sleep, at main.go"}},
		{"brief", report.Hung, []string{"and went on after", "lock-held", "waits for mu"}},
		{"crowd", report.Hung, []string{"lock-held", "inferred: the longest waiter", "no dump was taken"}},
		{"peer", report.Hung, []string{"network-wait", "tcp 127.0.0.1:"}},
		{"pipe", report.Hung, []string{"syscall-block", "read on pipe:["}},
	} {
		t.Run(c.stall, func(t *testing.T) {
			dir := t.TempDir()
			commandOutput(t, "", nil, program, c.stall, dir)
			r := hangreport(t, "report", "--format", "json", dir).report()
			wantVerdict(t, r, c.status)
			wantText(t, r.Verdict.Summary+r.Stall.Before+screen(r), c.says...)
		})
	}

	t.Run("a suspended process has not stalled", func(t *testing.T) {
		command := exec.CommandContext(t.Context(), program, "suspended", t.TempDir())
		input, _ := command.StdinPipe()
		_, rest := firstLine(t, command)
		_ = command.Process.Signal(syscall.SIGSTOP)
		time.Sleep(4 * time.Second)
		_, _ = fmt.Fprintln(input)
		_ = command.Process.Signal(syscall.SIGCONT)
		if captured, _ := io.ReadAll(rest); string(captured) != "control <nil>\n" {
			t.Errorf("it captured %s", captured)
		}
	})
	t.Run("a full disk", func(t *testing.T) {
		testenv.Command(t, "permission to make namespaces", "unshare", "-rm", "true")
		disk, kept := t.TempDir(), t.TempDir()
		const script = `mount -t tmpfs -o size=256k none "$1" && "$0" full "$1" && cp -r "$1"/* "$2" && { cat /dev/zero >"$1/filler"; "$0" full "$1"; }`
		wantText(t, commandOutput(t, "", nil, "unshare", "-rm", "sh", "-c", script, program, disk, kept), "take trace.out: ", "manifest.json.new: no space left")
		r := hangreport(t, "report", "--format", "json", kept).report()
		wantFirst(t, r, "lock-held", "main.sleepForAnHour")
		wantText(t, fmt.Sprint(r.Warnings), "trace.out was not written: no space left")
	})
}
