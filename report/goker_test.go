package report_test

import (
	"context"
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"runtime"
	"slices"
	"strconv"
	"strings"
	"testing"
	"time"

	"github.com/hangreport/hangreport/internal/testenv"
	"github.com/hangreport/hangreport/report"
)

// leakProfileEnv builds a program with the goroutineleak profile, which is standard after Go 1.26.
func leakProfileEnv() []string {
	if strings.HasPrefix(runtime.Version(), "go1.26") {
		return []string{"GOEXPERIMENT=goroutineleakprofile"}
	}
	return nil
}

// kindsFor gives the findings that agree with a label of GoKer's authors.
func kindsFor(label string) []string {
	switch label = strings.ToLower(label); {
	case strings.Contains(label, "ab-ba"):
		return []string{"lock-cycle"}
	case strings.Contains(label, "rwr"):
		return []string{"rwmutex-reentry", "lock-cycle"}
	case strings.Contains(label, "double lock"), strings.Contains(label, "unlock"):
		return []string{"self-deadlock", "lock-abandoned", "rwmutex-reentry"}
	case strings.Contains(label, "channel & lock"):
		return []string{"lock-held", "lock-cycle"}
	}
	return []string{"channel-stuck", "waitgroup-stuck", "cond-stuck", "goroutine-leak"}
}

// TestGoKer diagnoses real bugs of CockroachDB and etcd, as GoKer reduced them,
// from one dump each. The runtime's marks say which goroutines leaked, and are
// taken out first. GoKer's other projects are left unopened, as a test set.
func TestGoKer(t *testing.T) {
	testenv.Long(t)
	goroot, err := exec.CommandContext(t.Context(), "go", "env", "GOROOT").Output()
	if err != nil {
		t.Fatal(err)
	}
	dir := filepath.Join(strings.TrimSpace(string(goroot)), "src/runtime/testdata/testgoroutineleakprofile/goker")
	cockroach, _ := filepath.Glob(filepath.Join(dir, "cockroach*.go"))
	etcd, _ := filepath.Glob(filepath.Join(dir, "etcd*.go"))
	if len(cockroach) == 0 {
		t.Skip("this toolchain has no testdata, with GoKer in it")
	}
	program := filepath.Join(t.TempDir(), "goker.exe")
	build := exec.CommandContext(t.Context(), "go", slices.Concat([]string{"build", "-o", program, filepath.Join(dir, "main.go")}, cockroach, etcd)...)
	build.Env = append(os.Environ(), leakProfileEnv()...)
	if out, err := build.CombinedOutput(); err != nil {
		t.Fatalf("%v\n%s", err, out)
	}

	labelled := regexp.MustCompile(`(?ms)^## (Cockroach|Etcd)/(\d+).*?^\|\[[^\n]*\|([^|\n]+)\|\s*$`)
	tried, right := 0, 0
	for _, m := range labelled.FindAllStringSubmatch(readFile(t, filepath.Join(dir, "README.md")), -1) {
		name, label := m[1]+m[2], strings.TrimSpace(m[3])
		dump := leakingDump(t, program, name)
		if dump == "" {
			t.Logf("%-15s did not leak", name)
			continue
		}
		r := fromText(t, strings.ReplaceAll(dump, " (leaked)", ""))
		tried++
		if len(r.Findings) == 0 {
			t.Logf("%-15s %-20s no finding: WRONG", name, label)
			continue
		}
		first, verdict := r.Findings[0], "WRONG"
		if slices.Contains(kindsFor(label), string(first.Kind)) && hasLeaked(dump, r) {
			right, verdict = right+1, "right"
		}
		t.Logf("%-15s %-20s %s (%s): %s", name, label, first.Kind, first.Confidence, verdict)
	}
	if t.Logf("%d of %d are right", right, tried); tried < 20 || 10*right < 9*tried {
		t.Error("that is under 90%, or too few")
	}
}

// leakingDump runs a bug until it strikes, since most depend on the schedule.
func leakingDump(t *testing.T, program, name string) string {
	for range 30 {
		ctx, cancel := context.WithTimeout(t.Context(), time.Minute)
		out, _ := exec.CommandContext(ctx, program, name).Output()
		if cancel(); strings.Contains(string(out), " (leaked)") {
			return string(out)
		}
	}
	return ""
}

func hasLeaked(dump string, r *report.Report) bool {
	leaked := map[string]bool{}
	for _, m := range regexp.MustCompile(`(?m)^goroutine (\d+) .*\(leaked\)`).FindAllStringSubmatch(dump, -1) {
		leaked[m[1]] = true
	}
	for _, id := range r.Findings[0].Goroutines {
		if leaked[strconv.FormatInt(int64(id), 10)] {
			return true
		}
	}
	return false
}
