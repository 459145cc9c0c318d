package report_test

import "testing"

func TestSchedulerMetricsOfABlockedRead(t *testing.T) {
	t.Parallel()
	metrics := samples(t)["bundle"].Metrics
	for name, want := range map[string]float64{
		"goroutines.program": 3, "goroutines.in_waitgroup": 1, "goroutines.in_poller": 0, "trace.gomaxprocs": 1,
		"trace.syscall_to_waiting": 0, "trace.calls_changed_thread": 0, "trace.started_on_another_p": 0, "syscalls.read.errors": 0,
	} {
		if got, ok := metrics[name]; !ok || got != want {
			t.Errorf("%s is %v (%t), want %v", name, got, ok, want)
		}
	}
	if metrics["trace.p_retaken"] < 1 {
		t.Error("the read kept its P")
	}
	if _, ok := samples(t)["cycle"].Metrics["trace.preempted"]; ok {
		t.Error("a dump alone has a figure of the trace's")
	}
}
