package shim

import (
	"bytes"
	"os/exec"
	"path/filepath"
	"runtime/trace"
	"testing"

	"github.com/hangreport/hangreport/collect/bundle"
	"github.com/hangreport/hangreport/collect/internal/store"
)

type batchWriter struct{ *traceFile }

func (w batchWriter) Write(batch []byte) (int, error) {
	w.add(bytes.Clone(batch))
	return len(batch), nil
}

func TestLongTraceKeepsItsLastGenerations(t *testing.T) {
	dir := filepath.Join(t.TempDir(), "bundle")
	s, err := store.Create(dir, bundle.Manifest{})
	if err != nil {
		t.Fatal(err)
	}
	file := &traceFile{stream: s.Stream("trace.out", bundle.KindTrace, 40_000)}
	if err := trace.Start(batchWriter{file}); err != nil {
		t.Fatal(err)
	}
	for range 40 { // starting and stopping a recorder ends generations
		recorder := trace.NewFlightRecorder(trace.FlightRecorderConfig{})
		if err := recorder.Start(); err != nil {
			t.Fatal(err)
		}
		recorder.Stop()
	}
	trace.Log(t.Context(), "test", "the end")
	trace.Stop()
	file.add([]byte{eventBatch, 0xff, 0x7f, 1, 1, 9}) // as when the program is killed
	file.dropTail()
	if err := s.Close(bundle.Ending{}); err != nil {
		t.Fatal(err)
	}

	parts, _ := filepath.Glob(filepath.Join(dir, "trace*.out"))
	sawEnd := false
	for _, part := range parts {
		out, err := exec.CommandContext(t.Context(), "go", "tool", "trace", "-d=parsed", part).CombinedOutput()
		if sawEnd = sawEnd || bytes.Contains(out, []byte("the end")); err != nil || filepath.Base(part) == "trace.out" {
			t.Errorf("%s is unreadable, or should have gone: %v", part, err)
		}
	}
	if len(parts) < 2 || len(parts) > 5 || !sawEnd {
		t.Errorf("parts %v; the last event is there: %v", parts, sawEnd)
	}
}
