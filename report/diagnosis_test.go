package report_test

import (
	"fmt"
	"path/filepath"
	"regexp"
	"strings"
	"testing"

	"github.com/hangreport/hangreport/report"
)

func TestCycleWithAndWithoutSource(t *testing.T) {
	t.Parallel()
	plain := form(t, "plain.txt")
	sourced := fromText(t, plain, shopSource(t))
	if f := sourced.Findings; len(f) != 1 || f[0].Kind != "lock-cycle" || f[0].Confidence != "certain" || fmt.Sprint(f[0].Goroutines) != "[22 19 20 21]" {
		t.Fatal(written(t, sourced, report.Text))
	}
	wantText(t, written(t, sourced, report.Markdown), "Shop.stock", "Shop.orders", "locked at main.go:15", "s.stock.Lock()  // <- goroutine 19 took Shop.stock here")

	blind := fromText(t, plain)
	if f := blind.Findings[0]; blind.Verdict.Status != report.Inconclusive || f.Kind != "lock-cycle" || f.Confidence != "possible" {
		t.Fatal(written(t, blind, report.Text))
	}
	wantText(t, written(t, blind, report.Text), "inferred from addresses", "--source")
	if aged := fromText(t, strings.ReplaceAll(plain, "Lock]", "Lock, 8 minutes]")); aged.Verdict.Status != report.Hung || aged.Findings[0].AtLeast != 480 {
		t.Fatal(written(t, aged, report.Text))
	}
}

func TestSourceIsFound(t *testing.T) {
	plain, text := form(t, "plain.txt"), form(t, "shop.go.txt")
	root, cache := t.TempDir(), t.TempDir()
	t.Setenv("GOMODCACHE", cache)
	writeFile(t, filepath.Join(root, "main.go"), "package other\n\nfunc main() {}\n")
	writeFile(t, filepath.Join(root, "cmd", "shop", "main.go"), "\ufeff"+strings.ReplaceAll(text, "\n", "\r\n"))
	writeFile(t, filepath.Join(cache, "example.com", "!shop@v1.2.3", "main.go"), text)
	// It need not build: this has an unknown import, and a neighbour that does not parse.
	broken := writeFile(t, filepath.Join(t.TempDir(), "main.go"), strings.Replace(text, `"time"`, `"example.com/absent/time"`, 1))
	writeFile(t, filepath.Join(filepath.Dir(broken), "other.go"), "package main\nfunc {{{")
	for path, source := range map[string][]string{
		"/home/runner/work/shop/cmd/shop/main.go":      {root},
		"example.com/elsewhere/main.go":                {root},
		"example.com/Shop@v1.2.3/main.go":              nil,
		"/ci/pkg/mod/example.com/!shop@v1.2.3/main.go": nil,
		filepath.ToSlash(broken):                       nil,
	} {
		if r := fromText(t, strings.ReplaceAll(plain, "example.com/shop/main.go", path), source...); r.Verdict.Confidence != "certain" {
			t.Errorf("at %s:\n%s", path, written(t, r, report.Text))
		}
	}
}

func TestSourceThatDoesNotMatch(t *testing.T) {
	t.Parallel()
	text := form(t, "shop.go.txt")
	for name, edited := range map[string]string{
		"moved by a line": strings.Replace(text, "import", "// new\nimport", 1),
		"moved far":       strings.Replace(text, "import", strings.Repeat("\n", 40)+"import", 1),
		"edited within":   strings.Replace(text, "\ttime.Sleep(20 * time.Millisecond)\n\ts.orders.Lock()\n", "\ts.orders.Lock()\n\ttime.Sleep(20 * time.Millisecond)\n", 1),
	} {
		r := fromText(t, form(t, "plain.txt"), filepath.Dir(writeFile(t, filepath.Join(t.TempDir(), "main.go"), edited)))
		if !strings.Contains(strings.Join(r.Warnings, ""), "does not match") || r.Verdict.Confidence != "possible" || len(r.Findings[0].Source) > 0 {
			t.Errorf("%s:\n%s", name, written(t, r, report.Text))
		}
	}
}

func TestOnlyGoSourceIsShown(t *testing.T) {
	t.Parallel()
	secret := writeFile(t, filepath.Join(t.TempDir(), "notes.c"), form(t, "shop.go.txt"))
	r := fromText(t, strings.ReplaceAll(form(t, "plain.txt"), "example.com/shop/main.go", filepath.ToSlash(secret)))
	if strings.Contains(written(t, r, report.JSON), "s.stock.Lock") {
		t.Error("a file that is not Go's was read")
	}
}

// senders writes a dump in which main and some requests have been sending for minutes.
func senders(n int) string {
	dump := "goroutine 1 [select (no cases), 9 minutes]:\nmain.main()\n\t/app/main.go:9 +0x1\n\n"
	for i := range n {
		dump += fmt.Sprintf("goroutine %d [chan send, 9 minutes]:\nmain.publish()\n\t/app/main.go:20 +0x1\ncreated by main.main in goroutine 1\n\t/app/main.go:8 +0x1\n\n", i+2)
	}
	return dump
}

func TestIgnoreAndBaseline(t *testing.T) {
	t.Parallel()
	dir := t.TempDir()
	few, many := writeFile(t, filepath.Join(dir, "few"), senders(3)), writeFile(t, filepath.Join(dir, "many"), senders(50))
	// The healthy dump is of another build, whose lines differ.
	healthy := []string{writeFile(t, filepath.Join(dir, "healthy"), strings.ReplaceAll(senders(2), ":20 ", ":25 "))}
	for name, c := range map[string]struct {
		opts  report.Options
		input string
		want  report.Status
	}{
		"as it is":              {report.Options{}, few, report.Hung},
		"ignored":               {report.Options{Ignore: []*regexp.Regexp{regexp.MustCompile("publish")}}, few, report.NoHangFound},
		"as in the baseline":    {report.Options{Baseline: healthy}, few, report.NoHangFound},
		"far over the baseline": {report.Options{Baseline: healthy}, many, report.Hung},
	} {
		if r := fromPaths(t, c.opts, c.input); r.Verdict.Status != c.want {
			t.Errorf("%s:\n%s", name, written(t, r, report.Text))
		}
	}
}

func TestManyCopiesAreOneFinding(t *testing.T) {
	t.Parallel()
	const copies = 3000
	parts := strings.Split(strings.TrimSpace(form(t, "plain.txt")), "\n\n")
	var dump strings.Builder
	dump.WriteString(parts[0] + "\n\n")
	for i := range copies {
		dump.WriteString(strings.NewReplacer("goroutine 19 ", fmt.Sprintf("goroutine %d ", 2*i+2), "goroutine 22 ", fmt.Sprintf("goroutine %d ", 2*i+3),
			"0x3b4f6ab960", fmt.Sprintf("0x3b4f%06x", i)).Replace(parts[1]+"\n\n"+parts[4]) + "\n\n")
	}
	for _, source := range [][]string{{shopSource(t)}, nil} {
		r := fromText(t, dump.String(), source...)
		if f := r.Findings; len(f) != 1 || f[0].Kind != "lock-cycle" || f[0].Count != 2*copies || len(f[0].Goroutines)+r.Omitted["findings.0.goroutines"] != 2*copies {
			t.Errorf("%v\n%s", r.Omitted, written(t, r, report.Text))
		}
	}
}

func TestRestartsAreOtherProcesses(t *testing.T) {
	t.Parallel()
	quit := "SIGQUIT: quit\nPC=0x1 m=0 sigcode=0\n\n" + form(t, "plain.txt") + "\nrax    0xca\n"
	if r := fromText(t, quit+quit); len(r.Snapshots) != 2 || r.Snapshots[0].Process == r.Snapshots[1].Process || r.Verdict.Status == report.Hung {
		t.Errorf("%+v\n%s", r.Snapshots, written(t, r, report.Text))
	}
}

func TestLogAlone(t *testing.T) {
	t.Parallel()
	r := fromText(t, "openat(AT_FDCWD, \"/var/lock/shop\", O_RDWR) = 3\nwrite(1, \"private\", 7) = 7\nflock(3, LOCK_EX")
	if r.Verdict.Status != report.Inconclusive || r.Syscalls.Total != 3 || strings.Contains(written(t, r, report.JSON), "private") {
		t.Error(written(t, r, report.JSON))
	}
	wantText(t, written(t, r, report.Text), "flock on /var/lock/shop", "strace -f -ttt")
}

func TestLogOfAttachingToAStuckThread(t *testing.T) {
	t.Parallel()
	for _, ending := range []string{"", "^Cstrace: Process 7 detached\n <detached ...>\n"} {
		r := fromText(t, "$ strace -p 7\nstrace: Process 7 attached\nfutex(0x558478, FUTEX_WAIT_PRIVATE, 0, NULL"+ending)
		if r.Syscalls.Total != 1 || len(r.Findings) > 0 || r.Syscalls.Better == "" {
			t.Errorf("futex is blamed, or not counted:\n%s", written(t, r, report.Text))
		}
	}
}

// Two replicas have the same goroutines, but since Go 1.26 not the same addresses.
func TestReplicasAreOtherProcesses(t *testing.T) {
	t.Parallel()
	plain := form(t, "plain.txt")
	r := fromText(t, plain+strings.ReplaceAll(plain, "0x3b4f", "0x1c2e"))
	if r.Snapshots[0].Process == r.Snapshots[1].Process || len(r.Findings) != 2 {
		t.Errorf("%+v\n%s", r.Snapshots, written(t, r, report.Text))
	}
}

func TestSchedtraceAlone(t *testing.T) {
	t.Parallel()
	line := "app | SCHED %dms: gomaxprocs=2 idleprocs=0 threads=5 spinningthreads=0 idlethreads=1 runqueue=40 [3 4]\n"
	r := fromText(t, fmt.Sprintf(line+line+line, 0, 1000, 2000))
	wantText(t, written(t, r, report.Text), "DEGRADED", "47 goroutines are ready")
}

// A crash prints the wrapper of a go statement, at a line where its parent held the lock.
func TestWrapperOfAGoStatementHoldsNothing(t *testing.T) {
	t.Parallel()
	source := writeFile(t, filepath.Join(t.TempDir(), "main.go"), `package main

import ("sync"; "time")

var mu sync.Mutex

func start() {
	mu.Lock()
	go time.Sleep(time.Hour)
	mu.Unlock()
}

func leak(early bool) {
	mu.Lock()
	if early {
		return
	}
	mu.Unlock()
}

func main() {
	start()
	leak(true)
	time.AfterFunc(500*time.Millisecond, func() { panic("enough") })
	leak(false)
}
`)
	r := fromText(t, printed(t, filepath.Dir(source), []string{"GOTRACEBACK=system"}, "go", "run", "main.go"))
	if wantText(t, written(t, r, report.JSON), "start.gowrap1"); r.Findings[0].Kind != "lock-abandoned" {
		t.Error(written(t, r, report.Text))
	}
}

// One handler takes two locks in order, and the second is stuck. That is no cycle.
func TestWaiterAtAnEarlierLockIsNoHolder(t *testing.T) {
	t.Parallel()
	var dump string
	for i, line := range []int{10, 13} {
		dump += fmt.Sprintf("goroutine %d [sync.Mutex.Lock, 5 minutes]:\ninternal/sync.(*Mutex).lockSlow(0xc0001000%d0)\n\t/go/src/internal/sync/mutex.go:149 +0x1\n"+
			"main.(*Server).Stats(0xc000100000)\n\t/app/stats.go:%d +0x1\ncreated by main.main\n\t/app/main.go:3 +0x1\n\n", i+1, i+1, line)
	}
	if r := fromText(t, dump); len(r.Findings) != 1 || r.Findings[0].Kind == "lock-cycle" || r.Findings[0].Location.Line != 13 {
		t.Error(written(t, r, report.Text))
	}
}
