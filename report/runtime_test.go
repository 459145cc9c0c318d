//go:build unix

package report_test

import (
	"bytes"
	"os"
	"path/filepath"
	"regexp"
	"runtime/trace"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/hangreport/hangreport/report"
)

// TestWhatTheRuntimePrints reads each kind of dump from this Go, and from those in HANGREPORT_TOOLCHAINS.
func TestWhatTheRuntimePrints(t *testing.T) {
	t.Parallel()
	for _, version := range append([]string{"local"}, strings.Fields(os.Getenv("HANGREPORT_TOOLCHAINS"))...) {
		t.Run(version, func(t *testing.T) {
			dir := t.TempDir()
			program := filepath.Join(dir, "stuck")
			built := printed(t, "testdata/stuck", []string{"GOROOT=", "GOTOOLCHAIN=" + version}, "go", "build", "-o", program, ".")
			if _, err := os.Stat(program); err != nil {
				t.Fatal(built)
			}
			testCrashes(t, program)
			testProfiles(t, program)
		})
	}
}

func wantHolder(t *testing.T, name string, r *report.Report) {
	t.Helper()
	if len(r.Findings) == 0 || r.Findings[0].Kind != "lock-held" || !strings.HasSuffix(r.Findings[0].Location.Function, ".Fill") || r.Findings[0].Count != 4 || len(r.Warnings) > 0 {
		t.Errorf("%s:\n%s", name, written(t, r, report.Text))
	}
	if strings.Contains(written(t, r, report.JSON), "private]") || strings.Contains(written(t, r, report.JSON), "private panic") {
		t.Errorf("%s: a label or a panic's value is in the report", name)
	}
}

func testCrashes(t *testing.T, program string) {
	header := regexp.MustCompile(`(?m)^goroutine ([1-9]\d*) `)
	for _, c := range []struct{ how, env, cause string }{
		{"panic", "GOTRACEBACK=all", "crash"},
		{"panic", "GOTRACEBACK=system", "crash"},
		{"deadlock", "GODEBUG=tracebackancestors=5,tracebacklabels=1", "runtime deadlock"},
		{"quit", "GODEBUG=tracebacklabels=1", "signal"},
		{"quit", "GOTRACEBACK=crash", "signal"},
		{"abort", "GOTRACEBACK=single", "signal"},
	} {
		text := printed(t, t.TempDir(), []string{c.env}, "sh", "-c", `ulimit -c 0; exec "$0" "$1"`, program, c.how)
		ids := map[string]bool{}
		for _, m := range header.FindAllStringSubmatch(text, -1) {
			ids[m[1]] = true
		}
		r := fromText(t, text)
		if !slices.Equal(counts(r), []int{len(ids)}) || string(r.Snapshots[0].Cause) != c.cause {
			t.Fatalf("%v: %+v, want %d goroutines, from:\n%s", c, r.Snapshots, len(ids), text)
		}
		wantHolder(t, c.how+" with "+c.env, r)
		windows := strings.NewReplacer("\t/", "\tC:/Program Files/", "\n", "\r\n").Replace(text)
		if moved := fromText(t, windows, "testdata/stuck"); moved.Findings[0].Location.Line != r.Findings[0].Location.Line || len(moved.Findings[0].Source) == 0 {
			t.Errorf("%v, with Windows's paths:\n%s", c, written(t, moved, report.Text))
		}
	}
	wantText(t, fromText(t, printed(t, "", []string{"GOTRACEBACK=single"}, program, "panic")).Verdict.Next, "GOTRACEBACK=all")
}

func testProfiles(t *testing.T, program string) {
	dir, kinds := t.TempDir(), []string{"goroutine=0", "goroutine=1", "goroutine=2"}
	printed(t, dir, nil, append([]string{program}, kinds...)...)
	for _, kind := range kinds {
		r := fromPaths(t, report.Options{}, filepath.Join(dir, kind))
		if wantHolder(t, kind, r); !slices.Equal(counts(r), []int{6}) {
			t.Errorf("%s: %v goroutines, want 6", kind, counts(r))
		}
	}
	if together := fromPaths(t, report.Options{}, dir); len(together.Snapshots) != 1 || len(together.Findings[0].Goroutines) != 4 {
		t.Errorf("a dump and its profiles are %+v", together.Snapshots)
	}
}

func TestLeakProfiles(t *testing.T) {
	t.Parallel()
	dir := t.TempDir()
	program, kinds := filepath.Join(dir, "stuck"), []string{"goroutineleak=0", "goroutineleak=1", "goroutineleak=2"}
	t.Log(printed(t, "testdata/stuck", leakProfileEnv(), "go", "build", "-o", program, "."))
	printed(t, dir, nil, append([]string{program}, kinds...)...)
	for _, kind := range kinds {
		r := fromPaths(t, report.Options{}, filepath.Join(dir, kind))
		if wantHolder(t, kind, r); r.Findings[0].Confidence == "possible" {
			t.Errorf("%s: the runtime's proof was not used:\n%s", kind, written(t, r, report.Text))
		}
	}
}

func TestTestTimeoutNamesTheStuckTest(t *testing.T) {
	t.Parallel()
	for _, flag := range []string{"-v", "-json"} {
		r := fromText(t, printed(t, "testdata/stuck", nil, "go", "test", "-timeout=1s", flag))
		if len(r.Findings) != 1 || r.Findings[0].Test != "TestOrders/refund" || len(r.Findings[0].Goroutines) != 1 || r.Verdict.Status != report.Hung {
			t.Errorf("with %s:\n%s", flag, written(t, r, report.Text))
		}
	}
}

func TestTraces(t *testing.T) {
	recorder := trace.NewFlightRecorder(trace.FlightRecorderConfig{MinAge: time.Minute})
	if err := recorder.Start(); err != nil {
		t.Fatal(err)
	}
	defer recorder.Stop()
	release := make(chan bool)
	defer close(release)
	go waitForRelease(release)
	var recorded bytes.Buffer
	for range 3 { // each ends a generation
		awaitAnswers(10)
		recorded.Reset()
		if _, err := recorder.WriteTo(&recorded); err != nil {
			t.Fatal(err)
		}
	}
	whole := fromText(t, recorded.String())
	found := false
	for _, g := range whole.Groups {
		found = found || strings.Contains(g.Name, "TestTraces") && g.Blocked.Open || strings.HasSuffix(g.Name, ".waitForRelease") && g.Blocked.Open
	}
	if !found || len(whole.Warnings) > 0 {
		t.Errorf("the wait that is open at the end is not counted: %+v %v", whole.Groups, whole.Warnings)
	}
	cut := fromText(t, recorded.String()[:recorded.Len()-10])
	wantText(t, strings.Join(cut.Warnings, ""), "its tail is lost")
	if events := cut.Metrics["trace.events"]; events == 0 || events >= whole.Metrics["trace.events"] {
		t.Errorf("the cut trace has %v events, and the whole one %v", events, whole.Metrics["trace.events"])
	}
	for i := 16; i < recorded.Len(); i += recorded.Len()/200 + 1 {
		damaged := bytes.Clone(recorded.Bytes())
		damaged[i] ^= 0x55
		if r, err := report.Read(t.Context(), []string{"-"}, report.Options{Stdin: bytes.NewReader(damaged)}); err == nil {
			written(t, r, report.HTML)
		}
	}
}

func waitForRelease(release chan bool) { <-release }
