package report_test

import (
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"github.com/google/go-cmp/cmp"

	"github.com/hangreport/hangreport/report"
)

// checkExpected holds each file in a folder to its row of expected.tsv, and returns the reports.
func checkExpected(t *testing.T, dir string) (reports map[string]*report.Report, notes map[string]string) {
	t.Helper()
	reports, notes = map[string]*report.Report{}, map[string]string{}
	for _, row := range slices.Collect(strings.Lines(readFile(t, filepath.Join(dir, "expected.tsv"))))[1:] {
		columns := strings.Split(strings.TrimRight(row, "\r\n"), "\t")
		r := fromPaths(t, report.Options{}, filepath.Join(dir, columns[0]))
		reports[columns[0]], notes[columns[0]] = r, columns[3]
		if got := strings.ReplaceAll(strings.Trim(fmt.Sprint(counts(r)), "[]"), " ", ","); got != columns[1] {
			t.Errorf("%s: goroutines %q, want %q", columns[0], got, columns[1])
		}
		var byName int64
		for _, call := range r.Syscalls.ByName {
			byName += call.Calls
		}
		if got := strings.TrimPrefix(fmt.Sprint(r.Syscalls.Total), "0"); got != columns[2] || byName != r.Syscalls.Total {
			t.Errorf("%s: calls %q, and %d by name, want %q", columns[0], got, byName, columns[2])
		}
	}
	return reports, notes
}

func TestForms(t *testing.T) {
	t.Parallel()
	reports, notes := checkExpected(t, filepath.Join("testdata", "forms"))
	for name, note := range notes {
		if diff := cmp.Diff(meaning(t, reports["plain.txt"]), meaning(t, reports[name])); note == "the same report as plain.txt" && diff != "" {
			t.Errorf("%s differs from plain.txt:\n%s", name, diff)
		}
	}
	wantText(t, strings.Join(reports["cut.txt"].Warnings, ""), "cut.txt:1: the dump is cut")

	leak := reports["go127-labels.txt"]
	if f := leak.Findings[0]; f.Kind != "goroutine-leak" || f.Confidence != "certain" || f.Goroutines[0] != 7 {
		t.Errorf("the leak is %+v", f)
	}
	if strings.Contains(written(t, leak, report.JSON), "a]: b") {
		t.Error("a label's value is in the report")
	}
	wantText(t, written(t, reports["strace-k.log"], report.Text), "strace -f -ttt -T")
}

// TestPublicCorpus reads files from other projects, which are not ours to copy.
func TestPublicCorpus(t *testing.T) {
	t.Parallel()
	dir := os.Getenv("HANGREPORT_CORPUS")
	if dir == "" {
		t.Skip("this test needs HANGREPORT_CORPUS, a folder of real evidence with an expected.tsv")
	}
	reports, notes := checkExpected(t, dir)
	for name, note := range notes {
		r := reports[name]
		switch {
		case strings.HasPrefix(note, "not hung"):
			if len(r.Findings) > 0 && r.Findings[0].Confidence != "possible" {
				t.Errorf("%s is healthy:\n%s", name, written(t, r, report.Text))
			}
		case strings.HasPrefix(note, "cgo-block, goroutine 38"):
			if f := r.Findings[0]; r.Verdict.Status != report.Hung || f.Kind != "cgo-block" || fmt.Sprint(f.Goroutines) != "[38 54]" {
				t.Errorf("%s:\n%s", name, written(t, r, report.Text))
			}
		case strings.HasPrefix(note, "names "):
			test, _, _ := strings.Cut(strings.TrimPrefix(note, "names "), ",")
			wantText(t, r.Verdict.Summary, test, "round trip")
		case strings.Contains(note, "the second cut off"):
			if s := r.Snapshots; s[0].Cut || !s[1].Cut || s[0].Process == s[1].Process {
				t.Errorf("%s: %+v", name, s)
			}
		}
	}
}
