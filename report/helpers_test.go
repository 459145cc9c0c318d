package report_test

import (
	"encoding/json"
	"errors"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"github.com/hangreport/hangreport/report"
)

func form(t testing.TB, name string) string {
	return readFile(t, filepath.Join("testdata", "forms", name))
}

func readFile(t testing.TB, path string) string {
	t.Helper()
	data, err := os.ReadFile(path)
	if err != nil {
		t.Fatal(err)
	}
	return string(data)
}

func writeFile(t testing.TB, path, content string) string {
	t.Helper()
	if err := errors.Join(os.MkdirAll(filepath.Dir(path), 0o700), os.WriteFile(path, []byte(content), 0o600)); err != nil {
		t.Fatal(err)
	}
	return path
}

func fromPaths(t testing.TB, opts report.Options, paths ...string) *report.Report {
	t.Helper()
	r, err := report.Read(t.Context(), paths, opts)
	if err != nil {
		t.Fatal(err)
	}
	return r
}

func fromText(t testing.TB, text string, source ...string) *report.Report {
	t.Helper()
	return fromPaths(t, report.Options{Stdin: strings.NewReader(text), Source: source}, "-")
}

func written(t testing.TB, r *report.Report, format report.Format) string {
	t.Helper()
	var b strings.Builder
	if err := report.Write(&b, r, format); err != nil {
		t.Fatal(err)
	}
	return b.String()
}

func counts(r *report.Report) (goroutines []int) {
	for _, s := range r.Snapshots {
		goroutines = append(goroutines, s.Goroutines)
	}
	return goroutines
}

// meaning is all of a report that must not depend on how its input was saved.
func meaning(t testing.TB, r *report.Report) string {
	t.Helper()
	data, err := json.MarshalIndent(report.Report{Verdict: r.Verdict, Findings: r.Findings, Census: r.Census, Stacks: r.Stacks, Warnings: r.Warnings}, "", " ")
	if err != nil {
		t.Fatal(err)
	}
	return string(data)
}

func wantText(t testing.TB, text string, parts ...string) {
	t.Helper()
	for _, part := range parts {
		if !strings.Contains(text, part) {
			t.Errorf("%q is missing from:\n%s", part, text)
		}
	}
}

func shopSource(t testing.TB) string {
	t.Helper()
	return filepath.Dir(writeFile(t, filepath.Join(t.TempDir(), "main.go"), form(t, "shop.go.txt")))
}

// printed runs a command that may fail, and returns all that it prints.
func printed(t *testing.T, dir string, env []string, command ...string) string {
	t.Helper()
	cmd := exec.CommandContext(t.Context(), command[0], command[1:]...)
	cmd.Dir, cmd.Env = dir, slices.Concat(os.Environ(), []string{"GOWORK=off"}, env)
	out, _ := cmd.CombinedOutput()
	return string(out)
}
