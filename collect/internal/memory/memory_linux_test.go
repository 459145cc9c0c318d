package memory_test

import (
	"bufio"
	"errors"
	"fmt"
	"io"
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"slices"
	"strconv"
	"strings"
	"testing"
	"time"

	"github.com/google/go-cmp/cmp"

	"github.com/hangreport/hangreport/collect/bundle"
	"github.com/hangreport/hangreport/collect/internal/memory"
	"github.com/hangreport/hangreport/internal/testenv"
)

// A build is one way to build testdata/target.
type build struct {
	name, toolchain string
	cgo             bool
	flags           []string
}

var stripped = []string{"-trimpath", "-ldflags=-s -w"}

func (b build) binary(t testing.TB) string {
	t.Helper()
	path, cgo := filepath.Join(t.TempDir(), "target"), "CGO_ENABLED=0"
	if b.cgo {
		testenv.Cgo(t)
		cgo = "CGO_ENABLED=1"
	}
	command := exec.CommandContext(t.Context(), "go", slices.Concat([]string{"build", "-o", path}, b.flags, []string{"."})...)
	command.Dir, command.Env = "testdata/target", append(os.Environ(), cgo, "GOWORK=off", "GOROOT=", "GOTOOLCHAIN="+b.toolchain)
	if out, err := command.CombinedOutput(); err != nil {
		t.Fatalf("%v\n%s", err, out)
	}
	return path
}

// A target is a running copy of testdata/target.
type target struct {
	*memory.Process
	command *exec.Cmd
	ask     io.Writer
	lines   *bufio.Scanner
	// said holds the numbers that it printed as it started, by name.
	said map[string]uint64
}

func start(t testing.TB, binary, mode string) *target {
	t.Helper()
	g := &target{command: exec.CommandContext(t.Context(), binary, mode), said: map[string]uint64{}}
	in, inErr := g.command.StdinPipe()
	out, outErr := g.command.StdoutPipe()
	if err := errors.Join(inErr, outErr, g.command.Start()); err != nil {
		t.Fatal(err)
	}
	t.Cleanup(func() { _ = g.command.Wait() })
	g.ask, g.lines = in, bufio.NewScanner(out)
	for ready := false; (!ready || mode == "every-way" && g.said["thread"] == 0) && g.lines.Scan(); {
		name, number, _ := strings.Cut(g.lines.Text(), " ")
		g.said[name], _ = strconv.ParseUint(number, 0, 64)
		ready = ready || name == "ready"
	}
	var err error
	if g.Process, err = memory.Open(bundle.ProcessID(g.command.Process.Pid)); err != nil {
		t.Fatal(err)
	}
	t.Cleanup(g.Close)
	return g
}

func (g *target) sample(t testing.TB) *bundle.MemorySample {
	t.Helper()
	s, err := g.Sample()
	if err != nil {
		t.Fatal(err)
	}
	return s
}

// settled returns a sample in which every goroutine is blocked.
func (g *target) settled(t testing.TB) (s *bundle.MemorySample) {
	t.Helper()
	var before []bundle.Goroutine
	testenv.Eventually(t, "every goroutine is blocked", func() bool {
		s = g.sample(t)
		same := slices.EqualFunc(before, s.Goroutines, func(a, b bundle.Goroutine) bool { return a.ID == b.ID && a.Turns == b.Turns })
		before = s.Goroutines
		return same && !slices.ContainsFunc(s.Stacks, func(stack bundle.Stack) bool { return strings.HasPrefix(stack.State, "run") })
	})
	return s
}

var (
	printedCall   = regexp.MustCompile(`^(.+)\(([^()]*)\)$`)
	printedOffset = regexp.MustCompile(` \+0x[0-9a-f]+$`)
)

// dump returns the goroutines that runtime.Stack prints, without the one that
// called it. It keeps of the arguments the exact pointers among the first four.
func (g *target) dump() (goroutines []string) {
	_, _ = fmt.Fprintln(g.ask)
	var text strings.Builder
	for g.lines.Scan() && g.lines.Text() != "end" {
		line := printedOffset.ReplaceAllString(g.lines.Text(), "")
		if call := printedCall.FindStringSubmatch(line); call != nil {
			line = call[1]
			for i, arg := range strings.Split(call[2], ", ") {
				if value, _ := strconv.ParseUint(strings.Trim(arg, "{}"), 0, 64); i < 4 && value >= 1<<32 {
					line += fmt.Sprintf(" %d=%#x", i, value)
				}
			}
		}
		if !strings.HasSuffix(line, "frames elided...") {
			text.WriteString(line + "\n")
		}
	}
	goroutines = strings.Split(strings.TrimSpace(text.String()), "\n\n")[1:]
	slices.Sort(goroutines)
	return goroutines
}

// printed words a sample as dump does.
func printed(s *bundle.MemorySample) (goroutines []string) {
	for _, g := range s.Goroutines[1:] {
		stack := s.Stacks[g.Stack]
		text := fmt.Sprintf("goroutine %d [%s%s]:", g.ID, stack.State, map[bool]string{true: ", locked to thread"}[g.Locked])
		for position, id := range stack.Frames {
			text += "\n" + s.Frames[id].Function
			for i, arg := range stack.Args {
				if arg.Frame == position && !arg.Stale && g.Args[i] >= 1<<32 {
					text += fmt.Sprintf(" %d=%#x", arg.Index, uint64(g.Args[i]))
				}
			}
			text += fmt.Sprintf("\n\t%s:%d", s.Frames[id].File, s.Frames[id].Line)
		}
		if stack.Creator != nil {
			f := s.Frames[*stack.Creator]
			text += "\ncreated by " + f.Function + strings.TrimSuffix(fmt.Sprintf(" in goroutine %d", g.Parent), " in goroutine 0")
			text += fmt.Sprintf("\n\t%s:%d", f.File, f.Line)
		}
		goroutines = append(goroutines, text)
	}
	slices.Sort(goroutines)
	return goroutines
}

func builds() []build {
	all := []build{
		{name: "stripped", toolchain: "local", flags: stripped},
		{name: "pie", toolchain: "local", flags: []string{"-buildmode=pie", "-ldflags=-s -w"}},
		{name: "cgo", toolchain: "local", cgo: true, flags: []string{"-buildmode=pie", "-ldflags=-s -w -linkmode=external"}},
		{name: "race", toolchain: "local", cgo: true, flags: []string{"-race"}},
		{name: "unoptimised", toolchain: "local", flags: []string{"-gcflags=-N -l"}},
	}
	for version := range strings.FieldsSeq(os.Getenv("HANGREPORT_TOOLCHAINS")) {
		all = append(all, build{name: version, toolchain: version, cgo: true, flags: []string{"-ldflags=-s -w"}})
	}
	return all
}

func TestEqualsTheRuntimesOwnDump(t *testing.T) {
	testenv.Long(t)
	for _, b := range builds() {
		t.Run(b.name, func(t *testing.T) {
			g := start(t, b.binary(t), "every-way")
			g.settled(t)
			want := g.dump()
			s := g.settled(t)
			if diff := cmp.Diff(want, printed(s)); diff != "" || len(want) < 20 {
				t.Errorf("of %d goroutines (-runtime +memory):\n%s", len(want), diff)
			}
			if s.MaxProcs < 1 {
				t.Error("GOMAXPROCS was not found")
			}
			g.wantObjects(t, s)
			g.wantReferences(t, s)
		})
	}
}

func (g *target) wantObjects(t *testing.T, s *bundle.MemorySample) {
	t.Helper()
	for _, want := range []bundle.Object{
		{Kind: bundle.Mutex, Locked: true}, {Kind: bundle.RWMutex, Locked: true, Readers: 2},
		{Kind: bundle.WaitGroup, Counter: 5}, {Kind: bundle.Channel, Length: 3, Capacity: 3},
	} {
		if want.Address = bundle.Address(g.said[string(want.Kind)]); !slices.Contains(s.Objects, want) {
			t.Errorf("%+v is not among %+v", want, s.Objects)
		}
	}
	if !slices.ContainsFunc(s.Objects, func(o bundle.Object) bool { return uint64(o.Address) == g.said["cond"] && o.Lock != 0 }) ||
		!slices.ContainsFunc(s.Objects, func(o bundle.Object) bool { return o.Timer }) {
		t.Errorf("the Cond or the timer's channel is not among %+v", s.Objects)
	}
	if !slices.ContainsFunc(s.Goroutines, func(r bundle.Goroutine) bool { return len(r.Awaits) == 3 }) {
		t.Error("no goroutine waits on the three channels of the select")
	}
	if !slices.ContainsFunc(s.Goroutines, func(r bundle.Goroutine) bool { return uint64(r.Thread) == g.said["thread"] && r.Locked }) {
		t.Errorf("no goroutine has thread %d", g.said["thread"])
	}
}

func (g *target) wantReferences(t *testing.T, s *bundle.MemorySample) {
	t.Helper()
	var got []string
	for _, goroutine := range s.Goroutines {
		for _, r := range goroutine.References {
			if r.Deferred {
				got = append(got, fmt.Sprintf("%s defers %s on %d", s.Frames[s.Stacks[goroutine.Stack].Frames[r.Frame]].Function, r.Call, r.Object))
			}
		}
	}
	slices.Sort(got)
	want := []string{
		fmt.Sprintf("main.(*account).hold defers sync.(*Mutex).Unlock on %d", g.said["mutex"]),
		fmt.Sprintf("main.(*account).read defers sync.(*RWMutex).RUnlock on %d", g.said["rwmutex"]),
		fmt.Sprintf("main.member defers sync.(*WaitGroup).Done on %d", g.said["waitgroup"]),
	}
	if diff := cmp.Diff(want, got); diff != "" {
		t.Errorf("the pending defers (-want +got):\n%s", diff)
	}
}

// TestNoTornStack reads a program whose goroutines start, end, grow and shrink all the time.
func TestNoTornStack(t *testing.T) {
	g := start(t, build{toolchain: "local", flags: stripped}.binary(t), "churn")
	possible := regexp.MustCompile(`^((main\.pong )*main\.churn\.func1 |(main\.ping )*|(main\.churn )?main\.main |main\.churn\.func1\.gowrap1 )$`)
	for stacks := 0; stacks < 20_000; {
		s := g.sample(t)
		for _, stack := range s.Stacks {
			calls := ""
			for _, id := range stack.Frames {
				if name := s.Frames[id].Function; strings.HasPrefix(name, "main.") {
					calls += name + " "
				}
			}
			if stacks++; !possible.MatchString(calls) {
				t.Fatalf("the program never has this stack: %s", calls)
			}
		}
	}
}

func TestReplacedBinaryAndEnd(t *testing.T) {
	binary := build{toolchain: "local", flags: stripped}.binary(t)
	g := start(t, binary, "10")
	if err := errors.Join(os.Remove(binary), os.WriteFile(binary, []byte("the next release"), 0o700)); err != nil {
		t.Fatal(err)
	}
	p, err := memory.Open(bundle.ProcessID(g.command.Process.Pid))
	if err != nil {
		t.Fatal(err)
	}
	defer p.Close()
	if s, err := p.Sample(); err != nil || len(s.Goroutines) != 11 {
		t.Errorf("got %+v and %v, want 11 goroutines", s, err)
	}
	_ = errors.Join(g.command.Process.Kill(), g.command.Wait())
	if _, err := p.Sample(); !errors.Is(err, memory.ErrGone) {
		t.Errorf("after the end: %v", err)
	}
}

// BenchmarkAgainstRuntimeStack reports the time to read 100,000 goroutines over that of the target's own runtime.Stack.
func BenchmarkAgainstRuntimeStack(b *testing.B) {
	g := start(b, build{toolchain: "local", flags: stripped}.binary(b), "100000")
	g.settled(b)
	var ours, theirs time.Duration
	for b.Loop() {
		began := time.Now()
		p, err := memory.Open(bundle.ProcessID(g.command.Process.Pid))
		if err != nil {
			b.Fatal(err)
		}
		if s, err := p.Sample(); err != nil || len(s.Goroutines) != 100_001 {
			b.Fatal("goroutines are missing: ", err)
		}
		p.Close()
		ours += time.Since(began)
		_, _ = fmt.Fprintln(g.ask, "time")
		g.lines.Scan()
		took, _ := strconv.ParseInt(g.lines.Text(), 10, 64)
		theirs += time.Duration(took)
	}
	b.ReportMetric(ours.Seconds()/float64(b.N), "s/read")
	b.ReportMetric(float64(ours)/float64(theirs), "x-runtime.Stack")
}
