//go:build linux

package main

import (
	"os"
	"path/filepath"
	"regexp"
	"strings"
	"testing"

	"github.com/hangreport/hangreport/internal/testenv"
	"github.com/hangreport/hangreport/report"
)

// suite runs hangreport test in a copy of testdata/suite.
func suite(t *testing.T, args ...string) *invocation {
	t.Helper()
	in := hangreport(t, append([]string{"test"}, args...)...).with("GITHUB_ACTIONS=")
	in.Dir, _ = filepath.EvalSymlinks(t.TempDir())
	if err := os.CopyFS(in.Dir, os.DirFS("testdata/suite")); err != nil {
		t.Fatal(err)
	}
	return in
}

var timings = regexp.MustCompile(`\d+\.\d+s`)

func TestStandsInForGoTest(t *testing.T) {
	t.Parallel()
	testenv.Long(t)
	testenv.Cgo(t)
	for _, flags := range [][]string{{"-v"}, {"-race", "-cover"}} {
		flags = append(flags, "-count=1")
		in := suite(t, append([]string{"./healthy", "--"}, flags...)...).exits(0)
		want := commandOutput(t, in.Dir, []string{"GOWORK=off"}, append([]string{"go", "test", "./healthy"}, flags...)...)
		if got := in.stdout.String() + in.stderr.String(); timings.ReplaceAllString(got, "") != timings.ReplaceAllString(want, "") {
			t.Errorf("with %v it printed\n%s\nand go test\n%s", flags, got, want)
		}
	}
	for _, in := range []*invocation{suite(t, "./failing").exits(1), suite(t, "--timeout", "8s", "./slow", "--", "-run", "JustInTime").exits(0)} {
		if left, _ := filepath.Glob(filepath.Join(in.Dir, "hangreport*")); len(left) > 0 || strings.Contains(in.stdout.String()+in.stderr.String(), "hangreport") {
			t.Errorf("%v left %v, and printed:\n%s%s", in.Args[1:], left, &in.stdout, &in.stderr)
		}
	}
	wantVerdict(t, suite(t, "--format", "json", "./healthy").report(), report.NoHangFound)
	wantText(t, suite(t, "-race", "./healthy").exits(2).stderr.String(), "go after --")
}

func TestReportsEachHungPackage(t *testing.T) {
	t.Parallel()
	testenv.Long(t)
	testenv.Cgo(t)
	for _, flags := range [][]string{{}, {"-json"}, {"-race", "-cover"}} {
		t.Run(strings.Join(flags, " "), func(t *testing.T) {
			dir := t.TempDir()
			in := suite(t, append([]string{"--timeout", "8s", "--format", "json", "-o", dir, "./healthy", "./locked", "./piped", "--"}, flags...)...)
			r := decode(t, in.exits(1).stdout.Bytes())
			wantVerdict(t, r, report.Hung)
			if len(r.Findings) != 2 {
				t.Fatalf("want a finding for each of two packages:\n%s", screen(r))
			}
			for i, want := range []string{
				"example.com/suite/locked TestOutbox/unread lock-held example.com/suite/locked.(*Outbox).Send",
				"example.com/suite/piped TestFlood network-wait example.com/suite/piped_test.TestFlood",
			} {
				if f := r.Findings[i]; f.Package+" "+f.Test+" "+string(f.Kind)+" "+f.Location.Function != want {
					t.Errorf("finding %d is %+v, want %s", i, f, want)
				}
			}
			wantText(t, read(t, dir, "example.com_suite_piped", "report.md"), "memory snapshots", "only in this same process")
			wantText(t, in.stderr.String(), "test timed out")
		})
	}
}

func TestOtherWaysNotToFinish(t *testing.T) {
	t.Parallel()
	testenv.Long(t)
	r := decode(t, suite(t, "--format", "json", "--timeout", "3s", "./slow", "--", "-run", "Polls").exits(1).stdout.Bytes())
	wantVerdict(t, r, report.Inconclusive)
	wantText(t, r.Verdict.Summary, "TestPolls")

	r = decode(t, suite(t, "--format", "json", "./early").with("CGO_ENABLED=0").exits(1).stdout.Bytes())
	wantFirst(t, r, "channel-stuck", "example.com/suite/early.awaitDatabase")

	// This is all that there is outside Linux.
	r = decode(t, suite(t, "--format", "json", "--collect", "none", "--timeout", "1s", "./locked").exits(1).stdout.Bytes())
	wantFirst(t, r, "lock-held", "example.com/suite/locked.(*Outbox).Send")

	in := suite(t, "--format", "json", "./locked", "--", "-v")
	in.until("settled")
	if err := in.Process.Signal(os.Interrupt); err != nil {
		t.Fatal(err)
	}
	wantFirst(t, decode(t, in.exits(1).stdout.Bytes()), "lock-held", "example.com/suite/locked.(*Outbox).Send")
}

func TestOnGitHubActions(t *testing.T) {
	t.Parallel()
	in, summary := suite(t, "--timeout", "3s", "-o", "hangs", "./locked"), write(t, filepath.Join(t.TempDir(), "summary.md"), "Earlier\n")
	in.with("GITHUB_ACTIONS=true", "GITHUB_WORKSPACE="+in.Dir, "GITHUB_STEP_SUMMARY="+summary).exits(1)
	wantText(t, in.stdout.String(), "\nHUNG", "\n::error file=locked/locked.go,line=14,title=example.com/suite/locked%3A hung::TestOutbox/unread is stuck")
	wantText(t, read(t, summary), "Earlier\n#", "```mermaid")
	wantFirst(t, hangreport(t, "report", "--format", "json", filepath.Join(in.Dir, "hangs", "bundle")).report(), "lock-held", "example.com/suite/locked.(*Outbox).Send")
}
