package report_test

import (
	"bytes"
	"fmt"
	"io"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"pgregory.net/rapid"

	"github.com/hangreport/hangreport/internal/testenv"
	"github.com/hangreport/hangreport/report"
)

func TestMain(m *testing.M) { testenv.Seeded(m) }

// FuzzReport takes any input through the readers, the rules and every renderer.
func FuzzReport(f *testing.F) {
	paths, _ := filepath.Glob(filepath.Join("testdata", "forms", "*.*"))
	for _, path := range paths {
		data, err := os.ReadFile(path)
		if err != nil {
			f.Fatal(err)
		}
		f.Add(data)
	}
	source := shopSource(f)
	f.Fuzz(func(t *testing.T, data []byte) {
		r, err := report.Read(t.Context(), []string{"-"}, report.Options{Stdin: bytes.NewReader(data), Source: []string{source}})
		if err != nil {
			return
		}
		wantSound(t, r)
	})
}

func wantSound(t rapid.TB, r *report.Report) {
	if c := r.Census; c.Culprits+c.Blocked+c.Suspects+c.Active+c.Idle+c.Runtime != c.Total {
		t.Errorf("the census does not add up: %+v", c)
	}
	for _, format := range []report.Format{report.Text, report.HTML, report.JSON} {
		if err := report.Write(io.Discard, r, format); err != nil {
			t.Error(err)
		}
	}
}

// TestAnyStacks gives the rules well-formed dumps that no program would: frames in any order, or missing.
func TestAnyStacks(t *testing.T) {
	t.Parallel()
	states := strings.Split("running,runnable,syscall,sleep,IO wait,select,select (no cases),chan send,chan receive,chan send (nil chan),"+
		"semacquire,sync.Mutex.Lock,sync.Mutex.Lock,sync.RWMutex.Lock,sync.RWMutex.RLock,sync.WaitGroup.Wait,sync.Cond.Wait", ",")
	functions := strings.Fields(`internal/sync.(*Mutex).lockSlow sync.(*Mutex).Lock sync.(*RWMutex).Lock sync.(*RWMutex).RLock sync.(*Once).doSlow
		sync.(*Cond).Wait sync.(*WaitGroup).Wait syscall.read syscall.Flock runtime.cgocall main._Cfunc_f internal/poll.(*FD).Read internal/poll.(*fdMutex).rwlock
		os/exec.(*Cmd).Wait database/sql.(*DB).conn net/http.(*persistConn).roundTrip net/http.serverHandler.ServeHTTP testing.tRunner panic
		main.main main.main.gowrap1 main.(*Shop).Restock main.(*Shop).Checkout`)
	frame := rapid.Custom(func(t *rapid.T) string {
		function, file := rapid.SampledFrom(functions).Draw(t, "function"), "example.com/shop/main.go"
		if pkg, _, _ := strings.Cut(function, "."); pkg != "main" {
			file = "/go/src/" + pkg + "/file.go"
		}
		argument := rapid.SampledFrom([]string{"", "0xc000100000", "0xc000100008", "0xc000100000?"}).Draw(t, "argument")
		return fmt.Sprintf("%s(%s)\n\t%s:%d +0x1\n", function, argument, file, rapid.IntRange(15, 38).Draw(t, "line"))
	})
	goroutine := rapid.Custom(func(t *rapid.T) string {
		return "[" + rapid.SampledFrom(states).Draw(t, "state") + rapid.SampledFrom([]string{"", ", 9 minutes", " (leaked)"}).Draw(t, "age") + "]:\n" +
			strings.Join(rapid.SliceOfN(frame, 0, 4).Draw(t, "frames"), "") +
			rapid.SampledFrom([]string{"", "created by main.main in goroutine 1\n\texample.com/shop/main.go:32 +0x1\n"}).Draw(t, "creator")
	})
	source, diagnosed := shopSource(t), 0
	rapid.Check(t, func(rt *rapid.T) {
		dump := rapid.SampledFrom([]string{"", "fatal error: all goroutines are asleep - deadlock!\n\n", "panic: test timed out after 1s\n\n"}).Draw(rt, "cause")
		for i, text := range rapid.SliceOfN(goroutine, 1, 6).Draw(rt, "goroutines") {
			dump += fmt.Sprint("goroutine ", i+1, " ", text, "\n")
		}
		opts := report.Options{Stdin: strings.NewReader(strings.Repeat(dump, rapid.IntRange(1, 3).Draw(rt, "snapshots")))}
		if rapid.Bool().Draw(rt, "has source") {
			opts.Source = []string{source}
		}
		if r, err := report.Read(t.Context(), []string{"-"}, opts); err == nil {
			wantSound(rt, r)
			diagnosed += min(len(r.Findings), 1)
		}
	})
	if diagnosed < 20 {
		t.Errorf("only %d dumps had a finding", diagnosed)
	}
}
