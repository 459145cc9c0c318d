package scenario

import (
	"encoding/json"
	"os"
	"path/filepath"
	"testing"

	"github.com/hangreport/hangreport/collect/bundle"
	"github.com/hangreport/hangreport/report"
)

func TestChecks(t *testing.T) {
	dir := t.TempDir()
	if err := os.WriteFile(filepath.Join(dir, "stderr.log"), []byte("fatal: one\r\nfine\nfatal: two"), 0o600); err != nil {
		t.Fatal(err)
	}
	run := func(arm string, pass Pass, threads float64) *Run {
		return &Run{
			Arm: arm, Pass: pass, Bundle: dir, Output: []string{"n=1", "n=5", "word=five"},
			Report: &report.Report{Metrics: map[string]float64{"threads.max": threads}},
			Manifest: &bundle.Manifest{
				Files: []bundle.File{{Path: "stderr.log", Kind: bundle.KindStderr}},
				Collectors: []bundle.Collector{
					{Name: bundle.Proc, Status: bundle.Complete}, {Name: bundle.Strace, Status: bundle.Complete}, {Name: bundle.Trace, Status: bundle.Unavailable},
				},
			},
		}
	}
	runs := []*Run{run("a", Timing, 4), run("a", Kernel, 9), run("b", Timing, 50), run("b", Kernel, 9)}
	for definition, want := range map[string]Status{
		`{"metric": "threads.max", "min": 4, "max": 9}`:                 Passed,
		`{"metric": "threads.max", "max": 8}`:                           Failed,
		`{"metric": "threads.max", "max": 8, "pass": "timing"}`:         Passed,
		`{"metric": "threads.max", "below_arm": "b", "pass": "timing"}`: Passed,
		`{"metric": "threads.max", "above_arm": "b", "pass": "timing"}`: Failed,
		`{"metric": "threads.max", "below_arm": "b"}`:                   Failed, // equal under strace
		`{"metric": "threads.mxa", "max": 8}`:                           Failed,
		`{"metric": "syscalls.read.calls", "equals": 0}`:                Skipped,
		`{"metric": "trace.preempted", "equals": 0}`:                    Skipped,
		`{"verdict": "hung"}`:                                           Skipped,
		`{"value": "n", "equals": 5}`:                                   Passed,
		`{"value": "word", "min": 0}`:                                   Failed,
		`{"value": "absent", "max": 1}`:                                 Failed,
		`{"output": "n=1"}`:                                             Passed,
		`{"output": "n="}`:                                              Failed,
		`{"log": "stderr", "matching": "^fatal: \\w+$", "equals": 2}`:   Passed,
		`{"log": "stderr", "matching": "fatal", "equals": 0}`:           Failed,
	} {
		var check Check
		if err := json.Unmarshal([]byte(definition), &check); err != nil {
			t.Fatal(err)
		}
		if result := check.apply(Arm{Name: "a"}, runs); result.Status != want {
			t.Errorf("%s: %s (%s), want %s", definition, result.Status, result.Detail, want)
		}
	}
	if result := (Check{Output: "n=1"}).apply(Arm{Name: "a", Setup: Setup{Until: "ready"}}, runs); result.Status != Failed {
		t.Errorf("in a run that never got to its line, a check %s", result.Status)
	}

	noCalls := Check{Metric: "syscalls.read.calls", Equals: new(0.0)}
	runs[1].Manifest.Collectors[2].Status = bundle.Complete
	for join, want := range map[string]Status{"Joined by the clock.": Passed, "Not joined: no thread in common.": Failed} {
		runs[1].Report.Syscalls.Join = join
		if result := noCalls.apply(Arm{Name: "a"}, runs); result.Status != want {
			t.Errorf("%s A count of no calls %s, want %s", join, result.Status, want)
		}
	}
	if result := noCalls.apply(Arm{Name: "a"}, runs[:1]); result.Status != Skipped {
		t.Errorf("without strace, a count of no calls is %s", result.Status)
	}
}
