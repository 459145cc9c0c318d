package exectrace

import (
	"bytes"
	"io"
	"os"
	"reflect"
	"runtime"
	"runtime/trace"
	"sync"
	"testing"
	"time"

	"pgregory.net/rapid"

	"github.com/hangreport/hangreport/internal/testenv"
	"github.com/hangreport/hangreport/report/internal/evidence"
)

func TestMain(m *testing.M) { testenv.Seeded(m) }

// record returns a trace with sleeps, calls and waits that span its generations.
func record(t *testing.T) []byte {
	recorder := trace.NewFlightRecorder(trace.FlightRecorderConfig{MinAge: time.Hour})
	r, w, err := os.Pipe()
	if err == nil {
		err = recorder.Start()
	}
	if err != nil {
		t.Fatal(err)
	}
	defer recorder.Stop()
	r.Fd() // which makes its reads block a thread
	var all sync.WaitGroup
	jobs := make(chan int)
	all.Go(func() { _, _ = io.Copy(io.Discard, r) })
	for range 5 {
		all.Go(func() {
			for range jobs {
				trace.Log(t.Context(), SleepCategory, "100us")
				time.Sleep(100 * time.Microsecond)
				all.Go(func() { _, _ = w.WriteString("x") })
			}
		})
	}
	var recorded bytes.Buffer
	for range 7 { // each ends a generation
		for job := range 30 {
			jobs <- job
		}
		runtime.GC()
		recorded.Reset()
		if _, err := recorder.WriteTo(&recorded); err != nil {
			t.Fatal(err)
		}
	}
	close(jobs)
	_ = w.Close()
	all.Wait()
	return recorded.Bytes()
}

type memoryFile struct{ *bytes.Reader }

func (memoryFile) Close() error { return nil }

func reader(t *testing.T, data []byte, window evidence.Window) *Reader {
	open := func() (io.ReadCloser, error) { return memoryFile{bytes.NewReader(data)}, nil }
	return NewReader(t.Context(), &evidence.Set{Window: window, TraceParts: []evidence.Source{{Size: int64(len(data)), Open: open}}}, &evidence.Warnings{})
}

// inSequence folds each event as it is decoded, with no other goroutine and no packing.
func inSequence(data []byte, window evidence.Window, onCall func(*evidence.Interval)) *evidence.Trace {
	version, _ := Version(data)
	s, f := &splitter{file: bytes.NewReader(data), at: headerSize, size: int64(len(data)), version: version}, newFolder(&evidence.Stacks{}, window, onCall)
	for f.beginPart(); !f.window.passed; {
		generation, _, err := s.next()
		r := &reducer{numbers: map[sightKey]int{}}
		if f.beginGeneration(); err != nil || eachEvent(generation, r, func(e *event) bool {
			f.learn(r.fresh)
			r.fresh = nil
			f.add(e)
			return true
		}) != nil {
			break
		}
	}
	return f.finish()
}

func TestParallelEqualsSequential(t *testing.T) {
	whole := record(t)
	all := reader(t, whole, evidence.Window{}).Finish()
	if all.Generations < 7 || all.SleepLateness.Count == 0 || all.GCPauses.Count == 0 {
		t.Fatalf("the trace lacks something: %+v", all)
	}
	rapid.Check(t, func(rt *rapid.T) {
		share := func(name string) float64 { return float64(rapid.IntRange(0, 1000).Draw(rt, name)) / 1000 }
		data, window := whole, evidence.Window{}
		if rapid.Bool().Draw(rt, "is cut") {
			data = whole[:headerSize+int(share("cut")*float64(len(whole)-headerSize))]
		}
		if rapid.Bool().Draw(rt, "has a window") {
			window.Since.After = time.Duration(share("since") * float64(all.Duration()))
			window.Until.After = window.Since.After + time.Duration(share("length")*float64(all.Duration()))
		}
		var gotCalls, wantCalls []*evidence.Interval
		r := reader(t, data, window)
		r.OnCall = func(call *evidence.Interval) { gotCalls = append(gotCalls, call) }
		r.pace = pace{
			generations: rapid.IntRange(1, 8).Draw(rt, "generations"), rawBytes: rapid.Int64Range(1, 1<<20).Draw(rt, "bytes"),
			batches: rapid.IntRange(0, 50).Draw(rt, "batches"), batchBytes: rapid.IntRange(1, 4000).Draw(rt, "batch"),
		}
		got, want := r.Finish(), inSequence(data, window, func(call *evidence.Interval) { wantCalls = append(wantCalls, call) })
		if !reflect.DeepEqual(got, want) || !reflect.DeepEqual(gotCalls, wantCalls) {
			rt.Fatalf("got %+v\nwant %+v", got, want)
		}
	})
}

// Two windows that meet hold every transition once, and no wait in one is longer than it is.
func TestWindowsAddUp(t *testing.T) {
	data := record(t)
	transitions := func(tr *evidence.Trace) (n int64) {
		for _, g := range tr.Groups {
			for _, edge := range g.Edges {
				n += edge.Count
			}
		}
		return n
	}
	all := reader(t, data, evidence.Window{}).Finish()
	for tenth := 1; tenth < 10; tenth++ {
		middle := evidence.Moment{After: all.Duration() * time.Duration(tenth) / 10}
		before := reader(t, data, evidence.Window{Until: middle}).Finish()
		after := reader(t, data, evidence.Window{Since: middle}).Finish()
		if before.Duration() != middle.After || after.End != all.End || transitions(before)+transitions(after) != transitions(all) {
			t.Errorf("at %v: %d and %d transitions in %v and %v, of %d", middle.After, transitions(before), transitions(after), before.Duration(), after.Duration(), transitions(all))
		}
		for _, life := range after.Alive {
			if life.Open[evidence.Waiting] > after.Duration() {
				t.Errorf("goroutine %d has time from before the window: %+v", life.ID, life)
			}
		}
	}
}
