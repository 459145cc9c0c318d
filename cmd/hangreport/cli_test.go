package main

import (
	"encoding/json"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/hangreport/hangreport/report"
)

const forms = "../../report/testdata/forms/"

func TestUsageErrors(t *testing.T) {
	t.Parallel()
	for _, args := range []string{
		"bogus", "report", "report --format xml x", "report --fail-on never x", "report --ignore ( x", "report --source nowhere x",
		"report --since noon x", "report --until -1s x",
		"run", "run . extra", "run --collect bpf .", "run --timeout -1s .", "run --timeout soon .",
		"scenarios", "scenarios run", "scenarios run unknown", "scenarios run --repeat 0 all", "demo extra",
	} {
		in := hangreport(t, strings.Fields(args)...).exits(exitUsage)
		wantText(t, in.stderr.String(), "--help")
		if in.stdout.Len() > 0 {
			t.Errorf("%s wrote to standard output: %s", args, &in.stdout)
		}
	}
}

func TestNothingRecognised(t *testing.T) {
	t.Parallel()
	in := hangreport(t, "report", "-", "missing\x1b[31m.txt")
	in.Stdin = strings.NewReader("all is well\n")
	message := in.exits(exitFailed).stderr.String()
	wantText(t, message, "nothing recognised", "standard input: 1 line of other text", `missing\x1b[31m.txt`, "debug=2")
	if strings.Contains(strings.ToLower(message+in.stdout.String()), "no hang") {
		t.Errorf("it claims no hang: %s", message)
	}
}

func TestFailOn(t *testing.T) {
	t.Parallel()
	hung, degraded, unsure := forms+"two-dumps.log", forms+"go127-labels.txt", forms+"plain.txt"
	hangreport(t, "report", hung).exits(exitReported)
	wantText(t, hangreport(t, "report", "--fail-on", "hung", hung).exits(exitTripped).stdout.String(), "HUNG")
	hangreport(t, "report", "--fail-on", "degraded", hung).exits(exitTripped)
	hangreport(t, "report", "--fail-on", "degraded", degraded).exits(exitTripped)
	hangreport(t, "report", "--fail-on", "hung", degraded).exits(exitReported)
	hangreport(t, "report", "--fail-on", "degraded", unsure).exits(exitReported)
}

func TestFilesAreWhatStandardOutputGets(t *testing.T) {
	t.Parallel()
	dir := filepath.Join(t.TempDir(), "new", "folder")
	for _, format := range []string{"md", "html", "json"} {
		in := hangreport(t, "report", "--format", format, "-o", dir, forms+"plain.txt").exits(0)
		if in.stdout.String() != read(t, dir, "report."+format) {
			t.Errorf("report.%s differs from standard output", format)
		}
	}
	if entries, _ := os.ReadDir(dir); len(entries) != 3 {
		t.Errorf("the folder has %v, want the three reports", entries)
	}
	// A report that lies beside its input must not be taken for more evidence.
	write(t, filepath.Join(dir, "dump.txt"), read(t, forms+"plain.txt"))
	if r := hangreport(t, "report", "--format", "json", dir).report(); len(r.Snapshots) != 1 {
		t.Errorf("%d snapshots, want 1", len(r.Snapshots))
	}
}

func TestIgnoreTakesNamesAsPrinted(t *testing.T) {
	t.Parallel()
	r := hangreport(t, "report", "--format", "json", "--ignore", "main.(*Shop).Restock", "--ignore", "Check(out|in)$", forms+"two-dumps.log").report()
	wantVerdict(t, r, report.NoHangFound)
}

func TestScenariosList(t *testing.T) {
	t.Parallel()
	var list []struct{ Name, Summary string }
	if err := json.Unmarshal(hangreport(t, "scenarios", "list", "--format", "json").exits(0).stdout.Bytes(), &list); err != nil || len(list) == 0 {
		t.Fatalf("%v, with %d scenarios", err, len(list))
	}
	text := hangreport(t, "scenarios", "list").exits(0).stdout.String()
	for _, s := range list {
		wantText(t, text, s.Name, s.Summary)
	}
}

func TestWithoutGo(t *testing.T) {
	t.Parallel()
	in := hangreport(t, "demo").with("PATH=")
	in.Dir = t.TempDir()
	wantText(t, in.exits(exitFailed).stderr.String(), "needs the go command")
	if left, _ := os.ReadDir(in.Dir); len(left) > 0 {
		t.Errorf("it left %v", left)
	}
	hangreport(t, "report", forms+"plain.txt").with("PATH=").exits(0)
}
