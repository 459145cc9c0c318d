package agent_test

import (
	"bytes"
	"fmt"
	"io/fs"
	"net/http"
	"net/http/httptest"
	"os"
	"os/exec"
	"path/filepath"
	"runtime"
	"runtime/trace"
	"slices"
	"strings"
	"sync"
	"testing"
	"time"

	"github.com/hangreport/hangreport/collect/agent"
	"github.com/hangreport/hangreport/collect/bundle"
	"github.com/hangreport/hangreport/internal/testenv"
)

const brief = 10 * time.Millisecond

// A watched is a watchdog whose captures can be awaited.
type watched struct {
	*agent.Watchdog
	t        *testing.T
	dir      string
	captures chan agent.Capture
}

func start(t *testing.T, opts agent.Options) *watched {
	t.Helper()
	w := &watched{t: t, dir: t.TempDir(), captures: make(chan agent.Capture, 1000)}
	opts.Dir, opts.MinInterval = w.dir, max(opts.MinInterval, 1)
	opts.OnCapture = func(c agent.Capture) {
		w.captures <- c
		panic("a callback must not take the service down")
	}
	var err error
	if w.Watchdog, err = agent.Start(opts); err != nil {
		t.Fatal(err)
	}
	t.Cleanup(w.Stop)
	return w
}

func (w *watched) stall(name string) (c agent.Capture) {
	w.Do(name, brief, func() { c = <-w.captures })
	return c
}

func (w *watched) get(query string) *httptest.ResponseRecorder {
	answer := httptest.NewRecorder()
	w.ServeHTTP(answer, httptest.NewRequest(http.MethodGet, agent.Path+query, nil))
	return answer
}

func manifestIn(t *testing.T, dir string) *bundle.Manifest {
	t.Helper()
	data, _ := os.ReadFile(filepath.Join(dir, bundle.ManifestName))
	m, err := bundle.ReadManifest(bytes.NewReader(data))
	if err != nil {
		t.Fatal(err)
	}
	return m
}

// contents lists a bundle's kinds of file, which must exist, and what its collectors lack.
func contents(t *testing.T, dir string) (list string) {
	t.Helper()
	m := manifestIn(t, dir)
	for _, f := range m.Files {
		if _, err := os.Stat(filepath.Join(dir, f.Path)); err != nil {
			t.Error(err)
		} else if f.Kind != bundle.KindProcSamples {
			list += string(f.Kind) + " "
		}
	}
	for _, c := range m.Collectors {
		list += c.Detail
	}
	return list
}

func wantPrefix(t *testing.T, got, want string) {
	t.Helper()
	if !strings.HasPrefix(got, want) {
		t.Errorf("got %q, want %q", got, want)
	}
}

func ownID() (id bundle.GoroutineID) {
	stack := make([]byte, 64)
	_, _ = fmt.Sscanf(string(stack[:runtime.Stack(stack, false)]), "goroutine %d", &id)
	return id
}

func TestCaptureNamesWhatWasMissed(t *testing.T) {
	w := start(t, agent.Options{})
	var operation agent.Capture
	w.Do("outer", time.Hour, func() { operation = w.stall("inner") })
	heartbeat := w.Heartbeat("pulse", brief)
	beat := <-w.captures
	if ended := manifestIn(t, beat.Dir).Stall.Ended; !ended.IsZero() {
		t.Errorf("it is said to have ended at %v", ended)
	}
	heartbeat.Stop()
	heartbeat.Stop()
	w.Stop()
	for want, c := range map[string]agent.Capture{"operation inner": operation, "heartbeat pulse": beat} {
		m := manifestIn(t, c.Dir)
		miss := m.Stall.Misses[0]
		if string(miss.Kind)+" "+miss.Name != want || c.Name != miss.Name || miss.Goroutine != ownID() || m.Stall.Overdue != 1 ||
			m.Stall.Ended.Before(m.Ending.Time) || c.Err != nil || strings.Join(m.Command[1:], "") != "" {
			t.Errorf("%s: %+v, %+v", want, c, m.Stall)
		}
		wantPrefix(t, contents(t, c.Dir), "goroutine-dump goroutine-dump trace ")
	}
}

func TestRateLimits(t *testing.T) {
	w := start(t, agent.Options{MinInterval: time.Hour})
	w.stall("first")
	w.Do("second", brief, func() { time.Sleep(20 * brief) })
	if w.Stop(); len(w.captures) > 0 {
		t.Errorf("within the interval it captured %v", <-w.captures)
	}

	// While a hang lasts, more of the same add nothing. Something else does.
	w = start(t, agent.Options{})
	defer w.Heartbeat("stuck", brief).Stop()
	<-w.captures
	defer w.Heartbeat("stuck", brief).Stop()
	if c := w.stall("other"); c.Name != "other" {
		t.Errorf("it captured %v", c)
	}
}

func TestDiskIsBounded(t *testing.T) {
	w := start(t, agent.Options{MaxBundles: 3, NoTrace: true})
	foreign := filepath.Join(w.dir, "stall-notes")
	if err := os.Mkdir(foreign, 0o700); err != nil {
		t.Fatal(err)
	}
	var made []string
	for range 5 {
		made = append(made, w.stall("again").Dir)
	}
	w.Stop()
	if left, _ := filepath.Glob(filepath.Join(w.dir, "*")); !slices.Equal(left, append(made[2:], foreign)) {
		t.Errorf("of %v, it left %v", made, left)
	}

	const limit = 200_000
	w = start(t, agent.Options{MaxBytes: limit})
	for i := range limit / 1000 {
		trace.Log(t.Context(), "filler", fmt.Sprintf("%01000d", i))
	}
	var last agent.Capture
	for range 3 {
		last = w.stall("again")
	}
	w.Stop()
	var size int64
	_ = filepath.WalkDir(w.dir, func(_ string, entry fs.DirEntry, _ error) error {
		if info, err := entry.Info(); err == nil && !entry.IsDir() {
			size += info.Size()
		}
		return nil
	})
	if wantPrefix(t, contents(t, last.Dir), "goroutine-dump goroutine-dump trace.out was not written"); size > limit || last.Err == nil {
		t.Errorf("it keeps %d bytes, and says %v", size, last.Err)
	}
}

func TestOneKindOfEvidenceIsLost(t *testing.T) {
	w := start(t, agent.Options{DumpLimit: 1})
	wantPrefix(t, contents(t, w.stall("crowded").Dir), "goroutine-profile goroutine-profile trace no dump was taken")
	second := start(t, agent.Options{})
	wantPrefix(t, contents(t, second.stall("recorder in use").Dir), "goroutine-dump goroutine-dump the flight recorder could not start")
	second.Stop()
	wantPrefix(t, contents(t, w.stall("the first keeps its recorder").Dir), "goroutine-profile goroutine-profile trace ")
}

func TestHandler(t *testing.T) {
	w := start(t, agent.Options{})
	unpacked := func(answer *httptest.ResponseRecorder) string {
		dir := filepath.Join(t.TempDir(), "bundle")
		if err := bundle.Unpack(dir, answer.Body); err != nil {
			t.Fatal(answer.Code, err)
		}
		return dir
	}
	for query, want := range map[string]int{"?last": 404, "?seconds=-1": 400, "?seconds=NaN": 400, "?hello": 200} {
		if got := w.get(query).Code; got != want {
			t.Errorf("%s gives %d, want %d", query, got, want)
		}
	}
	kept := w.stall("slow").Dir
	testenv.Eventually(t, "the stall's end is noted", func() bool { return !manifestIn(t, kept).Stall.Ended.IsZero() })
	if m := manifestIn(t, unpacked(w.get("?last"))); m.Stall.Misses[0].Name != "slow" {
		t.Errorf("the last stall is %+v", m.Stall)
	}
	answers := make(chan *httptest.ResponseRecorder)
	for range 2 {
		go func() { answers <- w.get("?seconds=30") }()
	}
	if refused := <-answers; refused.Code != http.StatusTooManyRequests || refused.Header().Get("Retry-After") == "" {
		t.Errorf("one of two requests at once gives %d", refused.Code)
	}
	w.Stop()
	if made := unpacked(<-answers); manifestIn(t, made).LastStall.IsZero() {
		t.Errorf("%+v", manifestIn(t, made))
	}
	if code := w.get("").Code; code != http.StatusServiceUnavailable {
		t.Errorf("after Stop it gives %d", code)
	}
}

func TestRepeatedStartCaptureStop(t *testing.T) {
	for round := range 12 {
		w := start(t, agent.Options{})
		heartbeat, done := w.Heartbeat("busy", time.Hour), make(chan struct{})
		var users sync.WaitGroup
		for range 4 {
			users.Go(func() {
				for {
					select {
					case <-done:
						return
					case <-time.After(100 * time.Microsecond):
						w.Do("quick", time.Hour, heartbeat.Beat)
					}
				}
			})
		}
		users.Go(func() { w.get("?seconds=0") })
		if round%2 == 0 {
			wantPrefix(t, contents(t, w.stall("slow").Dir), "goroutine-dump goroutine-dump trace ")
		}
		users.Go(w.Stop)
		w.Stop()
		close(done)
		users.Wait()
		heartbeat.Stop()
		testenv.Eventually(t, "no goroutine is left", func() bool {
			stacks := make([]byte, 1<<20)
			stacks = stacks[:runtime.Stack(stacks, true)]
			return !bytes.Contains(stacks, []byte("/agent.")) && !bytes.Contains(stacks, []byte("runtime/trace.")) && !trace.IsEnabled()
		})
	}
}

func TestNilAndBadOptions(t *testing.T) {
	for _, opts := range []agent.Options{{}, {Dir: t.TempDir(), MaxBytes: -1}, {Dir: filepath.Join(os.Args[0], "below a file")}} {
		w, err := agent.Start(opts)
		ran := false
		w.Do("work", brief, func() { ran = true })
		w.Heartbeat("pulse", brief).Beat()
		if w.Stop(); err == nil || !ran {
			t.Errorf("%+v: %v, ran: %v", opts, err, ran)
		}
	}
}

func TestImportingCostsNothing(t *testing.T) {
	out, err := exec.CommandContext(t.Context(), "go", "list", "-deps", "-f", `{{if not .Standard}}{{.Name}} {{end}}`).Output()
	if got := strings.Fields(string(out)); err != nil || !slices.Equal(got, []string{"bundle", "agent"}) {
		t.Errorf("it depends on %v (%v)", got, err)
	}
	for _, path := range []string{agent.Path, "/debug/pprof/"} {
		if _, pattern := http.DefaultServeMux.Handler(httptest.NewRequest(http.MethodGet, path, nil)); pattern != "" {
			t.Errorf("%s is registered", pattern)
		}
	}
}

func BenchmarkOverhead(b *testing.B) {
	w, err := agent.Start(agent.Options{Dir: b.TempDir()})
	if err != nil {
		b.Fatal(err)
	}
	defer w.Stop()
	heartbeat := w.Heartbeat("pulse", time.Hour)
	for name, step := range map[string]func(){"Do": func() { w.Do("work", time.Hour, func() {}) }, "Beat": heartbeat.Beat, "time.Now": func() { _ = time.Now() }} {
		b.Run(name, func(b *testing.B) {
			for b.Loop() {
				step()
			}
		})
	}
}
