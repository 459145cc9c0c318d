//go:build linux

package main

import (
	"encoding/json"
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"golang.org/x/perf/benchfmt"

	"github.com/hangreport/hangreport/collect"
	"github.com/hangreport/hangreport/collect/bundle"
	"github.com/hangreport/hangreport/internal/testenv"
	"github.com/hangreport/hangreport/report"
)

const callsProgram = "./testdata/programs/calls"

// A recorder runs testdata/programs/calls into the folders of sides.
type recorder struct {
	t      *testing.T
	builds collect.BuildCache
}

func newRecorder(t *testing.T) *recorder {
	testenv.Strace(t)
	r := &recorder{t: t}
	t.Cleanup(r.builds.Clear)
	return r
}

func (r *recorder) side(name string, runs int, collectors collectors, env []string, args ...string) string {
	r.t.Helper()
	dir := filepath.Join(r.t.TempDir(), name)
	for run := range runs {
		opts := collect.RunOptions{Target: callsProgram, Args: args, Env: append(env, "GOWORK=off", "CGO_ENABLED=0"), Collectors: collectors, Builds: &r.builds}
		if err := collect.Run(r.t.Context(), filepath.Join(dir, fmt.Sprint("run", run)), opts); err != nil {
			r.t.Fatal(err)
		}
	}
	return dir
}

func comparisons(t *testing.T, in *invocation, status int) (all []*report.Comparison) {
	t.Helper()
	for decoder := json.NewDecoder(&in.exits(status).stdout); decoder.More(); {
		if all = append(all, &report.Comparison{}); decoder.Decode(all[len(all)-1]) != nil {
			t.Fatalf("the output is not JSON:\n%s", &in.stderr)
		}
	}
	return all
}

func compared(t *testing.T, status int, args ...string) *report.Comparison {
	t.Helper()
	return comparisons(t, hangreport(t, append([]string{"compare", "--format", "json", "--fail-on", "regression"}, args...)...), status)[0]
}

func significant(c *report.Comparison) (names []string) {
	for _, m := range c.Metrics {
		if m.Significant {
			names = append(names, m.Name)
		}
	}
	return names
}

func TestCompare(t *testing.T) {
	t.Parallel()
	r, all := newRecorder(t), defaultCollectors()
	base, triple := r.side("base", 8, all, nil, "300", ""), r.side("triple", 8, all, nil, "900", "")

	t.Run("three times the calls", func(t *testing.T) {
		dir := t.TempDir()
		c := compared(t, 3, "-o", dir, base, triple)
		if found := significant(c); !slices.Contains(found, "syscalls.total") || !slices.Contains(found, "syscalls.write.calls") || len(c.Metrics) > 40 {
			t.Errorf("of %d metrics, these are significant: %v", len(c.Metrics), found)
		}
		if s := c.Sides[1]; s.Name != "triple" || s.Runs != 8 || s.Kernel == "" || s.Go == "" || c.RunsNeeded != 0 || len(c.Environment)+len(c.Warnings) > 0 {
			t.Errorf("got %+v", c)
		}
		wantText(t, c.Summary, "triple rises from", "system calls")
		wantText(t, read(t, dir, "report.md"), "p=0.00016, n=8+8", "stateDiagram", "CHANGED", "xychart")
		wantText(t, read(t, dir, "report.html"), `class="edge changed"`, `class="run"`)
	})
	t.Run("a side against itself", func(t *testing.T) {
		if c := compared(t, 0, base, base); len(significant(c))+len(c.Behaviour) > 0 || c.Sides[0].Name == c.Sides[1].Name {
			t.Errorf("got %+v", c)
		}
	})
	t.Run("too few runs", func(t *testing.T) {
		c := compared(t, 0, filepath.Join(base, "run0"), filepath.Join(triple, "run1"))
		if wantText(t, c.Summary, "too few runs", "8 a side"); len(significant(c)) > 0 || c.RunsNeeded != 8 {
			t.Errorf("one run each gave %v", significant(c))
		}
	})
	t.Run("benchstat's format", func(t *testing.T) {
		values := map[string]int{}
		for lines := benchfmt.NewReader(&hangreport(t, "compare", "--format", "bench", base, triple).exits(0).stdout, ""); lines.Scan(); {
			if result, ok := lines.Result().(*benchfmt.Result); !ok {
				t.Error(lines.Result())
			} else if result.Name.String() == "Run/syscalls.write.calls" {
				values[fmt.Sprint(result.GetConfig("side"), " ", int(result.Values[0].Value)/100*100)]++ // the runtime writes to wake its poller
			}
		}
		if values["base 300"] != 8 || values["triple 900"] != 8 {
			t.Errorf("the writes are %v", values)
		}
	})
	t.Run("archives", func(t *testing.T) {
		dir := t.TempDir()
		for run := range 3 {
			var archive strings.Builder
			if err := bundle.Pack(&archive, os.DirFS(filepath.Join(base, fmt.Sprint("run", run)))); err != nil {
				t.Fatal(err)
			}
			write(t, filepath.Join(dir, fmt.Sprint(run, ".tar.gz")), archive.String())
		}
		write(t, filepath.Join(dir, "empty", "notes.txt"), "nothing")
		if c := compared(t, 0, base, dir); c.Sides[1].Runs != 3 || !strings.Contains(fmt.Sprint(c.Warnings), "does not count as a run") {
			t.Errorf("got %+v and %v", c.Sides, c.Warnings)
		}
		wantText(t, hangreport(t, "compare", base, filepath.Join(dir, "empty")).exits(1).stderr.String(), "nothing recognised")
		hangreport(t, "compare", base).exits(2)
	})
	t.Run("behaviour", func(t *testing.T) {
		c := compared(t, 3, base, r.side("crowd", 2, all, nil, "300", "crowd"), r.side("stuck", 1, all, nil, "300", "deadlock"))
		wantText(t, fmt.Sprint(c.Behaviour), "{verdict hung [0 of 8 0 of 2 1 of 1]}", "self-deadlock in main.main",
			"{error openat fails with ENOTDIR [0 of 8 2 of 2 0 of 1]}", "{goroutines main.crowd [0 50 0]}")
		wantText(t, c.Summary, "stuck is hung in 1 of 1 runs")
	})
	t.Run("confounders", func(t *testing.T) {
		other := r.side("other", 1, collectors{bundle.Profiles, bundle.Trace, bundle.Proc}, []string{"GOGC=731"}, "300", "")
		c := compared(t, 0, base, other)
		wantText(t, fmt.Sprint(c.Warnings), "more than one thing differs", "GOGC", "only base ran under strace")
		if text := fmt.Sprint(c.Behaviour, c.Environment); strings.Contains(text, "write") || strings.Contains(text, "731") {
			t.Errorf("it shows a variable's value, or a call that one side could not see: %s", text)
		}
	})
}

// TestCompareDumps matches groups across two builds whose lines and literals have moved.
func TestCompareDumps(t *testing.T) {
	dump := func(name string, n, line int) string {
		text := "goroutine 1 [running]:\nmain.main()\n\t/app/main.go:5 +0x1\n\n"
		for id := range n {
			text += fmt.Sprintf("goroutine %d [select]:\nmain.serve.func%d()\n\t/app/main.go:%d +0x1\ncreated by main.main in goroutine 1\n\t/app/main.go:4 +0x1\n\n", id+2, line, line)
		}
		return write(t, filepath.Join(t.TempDir(), name), text)
	}
	wantText(t, compared(t, 0, dump("old.txt", 10, 1), dump("new.txt", 400, 2)).Summary, "has 400 goroutines in main.serve.func, against 10")
}

// TestLikeRunsCompareAsAlike is a matter of chance, and so is run only when asked for.
func TestLikeRunsCompareAsAlike(t *testing.T) {
	if os.Getenv("HANGREPORT_SOAK") == "" {
		t.Skip("HANGREPORT_SOAK=1 runs this test")
	}
	const tries = 20
	r, falseAlarms := newRecorder(t), 0
	for range tries {
		base := r.side("base", 8, defaultCollectors(), nil, "1000", "crowd")
		if c := comparisons(t, hangreport(t, "compare", "--format", "json", base, r.side("like", 8, defaultCollectors(), nil, "1000", "crowd")), 0)[0]; len(significant(c))+len(c.Behaviour) > 0 {
			falseAlarms++
			t.Log(c.Summary)
		}
		if found := significant(compared(t, 3, base, r.side("triple", 8, defaultCollectors(), nil, "3000", "crowd"))); !slices.Contains(found, "syscalls.total") {
			t.Errorf("three times the calls gave %v", found)
		}
	}
	if t.Logf("%d of %d like comparisons showed a change", falseAlarms, tries); falseAlarms > 1 {
		t.Fail()
	}
}
