package compare

import (
	"testing"
	"time"

	"github.com/hangreport/hangreport/collect/bundle"
	"github.com/hangreport/hangreport/report/internal/correlate"
	"github.com/hangreport/hangreport/report/internal/evidence"
	"github.com/hangreport/hangreport/report/internal/model"
)

func TestSamplesOfTheStartGiveNoPeak(t *testing.T) {
	start := time.Unix(1000, 0)
	manifest := &bundle.Manifest{Started: start, Ending: &bundle.Ending{Reason: bundle.EndExited, Time: start.Add(6 * time.Second)}}
	for lastSample, want := range map[time.Duration]bool{time.Second: false, 5 * time.Second: true} {
		set := &evidence.Set{Manifest: manifest, Proc: &evidence.Proc{Last: start.Add(lastSample)}}
		run := Reduce(&model.Report{Metrics: map[string]float64{"threads.max": 1}}, &correlate.Evidence{Set: set})
		if _, known := run.value(peakThreads); known != want {
			t.Errorf("with the last sample at %v of 6 s, the peak is known: %v", lastSample, known)
		}
	}
}
