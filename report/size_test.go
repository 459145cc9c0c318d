//go:build unix

package report_test

import (
	"context"
	"errors"
	"fmt"
	"path/filepath"
	"regexp"
	"strings"
	"testing"
	"time"

	"github.com/hangreport/hangreport/internal/testenv"
	"github.com/hangreport/hangreport/report"
)

func TestLargeDumps(t *testing.T) {
	t.Parallel()
	testenv.Long(t)
	program := filepath.Join(t.TempDir(), "subject")
	t.Log(printed(t, "", nil, "go", "build", "-o", program, "../benchmarks/subject"))
	for job, want := range map[string]string{"dump-waiters": "lock-held 99999", "dump-cycles": "lock-cycle 100000"} {
		r := fromText(t, printed(t, "", nil, program, job, "100000"))
		if got := fmt.Sprint(r.Findings[0].Kind, " ", r.Findings[0].Count); got != want || r.Census.Total < 100_000 {
			t.Errorf("%s gives %s, want %s:\n%s", job, got, want, written(t, r, report.Text))
		}
		if exact := regexp.MustCompile(`are ([\d,]+) copies`).FindStringSubmatch(r.Verdict.Summary); exact != nil && exact[1] != "50,000" {
			t.Errorf("%s: %s", job, r.Verdict.Summary)
		}
		if kept := len(r.Findings[0].Goroutines); kept < 1000 || kept+r.Omitted["findings.0.goroutines"] != r.Findings[0].Count {
			t.Errorf("%s: %d ids are kept, and %v omitted", job, kept, r.Omitted)
		}
	}
}

func TestOutputStaysSmall(t *testing.T) {
	t.Parallel()
	testenv.Long(t)
	var dump strings.Builder
	for id := range 3000 {
		fmt.Fprintf(&dump, "goroutine %d [chan send, 9 minutes]:\n", id+1)
		for depth := range 60 {
			fmt.Fprintf(&dump, "main.f%d_%d%s()\n\t/%s.go:1 +0x1\n", id, depth, strings.Repeat("x", 200), strings.Repeat("<", 100))
		}
		dump.WriteString("created by main.main\n\t/main.go:1 +0x1\n\n")
	}
	page := written(t, fromText(t, dump.String()), report.HTML)
	if wantText(t, page, "2,950 more stacks", "20 frames left out"); len(page) > 2e6 {
		t.Errorf("the page has %d bytes", len(page))
	}
}

func TestProgressAndCancelling(t *testing.T) {
	t.Parallel()
	path := writeFile(t, filepath.Join(t.TempDir(), "log"), strings.Repeat(form(t, "plain.txt"), 500))
	var last, size int64
	fromPaths(t, report.Options{Progress: func(done, total int64) { last, size = done, total }}, path)
	if last != size || size != int64(len(readFile(t, path))) {
		t.Errorf("it got to %d of %d", last, size)
	}
	ctx, cancel := context.WithCancel(t.Context())
	defer cancel()
	_, err := report.Read(ctx, []string{path}, report.Options{Progress: func(done, total int64) {
		if last = done; done > total/10 {
			cancel()
		}
	}})
	if !errors.Is(err, context.Canceled) || last > size/5 {
		t.Errorf("%v, after %d of %d bytes", err, last, size)
	}
}

func TestWindow(t *testing.T) {
	t.Parallel()
	bundle := filepath.Join("testdata", "format-1.tar.gz")
	whole := fromPaths(t, report.Options{}, bundle)
	length := time.Duration(whole.Metrics["trace.seconds"] * 1e9)
	late := fromPaths(t, report.Options{Since: report.Moment{After: length / 4}}, bundle)
	early := fromPaths(t, report.Options{Until: report.Moment{At: whole.Snapshots[0].Time.Add(length * 3 / 4)}}, bundle)
	for _, r := range []*report.Report{late, early} {
		f, text := r.Findings[0], written(t, r, report.Text)
		if f.Kind != "syscall-block" || f.Location != whole.Findings[0].Location || r.Syscalls.Total >= whole.Syscalls.Total || len(r.Syscalls.Open) == 0 ||
			r.Metrics["trace.seconds"] > 0.8*length.Seconds() || len(r.Snapshots) >= len(whole.Snapshots) || len(r.Warnings) > 0 {
			t.Errorf("%d of %d calls:\n%s", r.Syscalls.Total, whole.Syscalls.Total, text)
		}
		wantText(t, text+r.Read, "read on pipe:[", "a window of the trace")
	}
	for want, opts := range map[string]report.Options{
		"ends before the window begins": {Since: report.Moment{After: time.Hour}},
		"has nothing of the trace":      {Until: report.Moment{At: time.Unix(5, 0)}},
		"it ends before it begins":      {Since: report.Moment{After: length / 2}, Until: report.Moment{After: length / 4}},
	} {
		_, err := report.Read(t.Context(), []string{bundle}, opts)
		wantText(t, fmt.Sprint(err), want)
	}
	_, err := report.Read(t.Context(), []string{"testdata/forms/plain.txt"}, report.Options{Since: report.Moment{After: 1}})
	wantText(t, fmt.Sprint(err), "and there is none")
}
