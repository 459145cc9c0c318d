package exectrace

import (
	"bytes"
	"runtime"
	"runtime/trace"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/hangreport/hangreport/internal/testenv"
	"github.com/hangreport/hangreport/report/internal/evidence"
)

// sendInTurn sends twice at one line, each time when it is given a turn, and then at another.
func sendInTurn(values chan<- int, turns <-chan struct{}) {
	for i := range 2 {
		<-turns
		values <- i
	}
	values <- 2
}

// awaitBlocked waits until sendInTurn is in a state, since only the end of a real wait is traced.
func awaitBlocked(t *testing.T, state string) {
	testenv.Eventually(t, "it is in "+state, func() bool {
		dump := make([]byte, 1<<20)
		return slices.ContainsFunc(strings.Split(string(dump[:runtime.Stack(dump, true)]), "\n\n"), func(g string) bool {
			return strings.Contains(g, "["+state) && strings.Contains(g, ".sendInTurn(")
		})
	})
}

// A sender's receiver is not whoever woke it last, but who ended its last wait in the same send.
func TestReceiver(t *testing.T) {
	recorder := trace.NewFlightRecorder(trace.FlightRecorderConfig{MinAge: time.Hour})
	if err := recorder.Start(); err != nil {
		t.Fatal(err)
	}
	defer recorder.Stop()
	values, turns := make(chan int), make(chan struct{})
	go sendInTurn(values, turns)
	defer func() { <-values }()

	giveTurn := func() {
		awaitBlocked(t, "chan receive")
		go func() { turns <- struct{}{} }()
	}
	sender := func() *evidence.Life {
		awaitBlocked(t, "chan send")
		var recorded bytes.Buffer
		if _, err := recorder.WriteTo(&recorded); err != nil {
			t.Fatal(err)
		}
		for _, life := range reader(t, recorded.Bytes(), evidence.Window{}).Finish().Alive {
			if strings.HasSuffix(life.GroupName(), ".sendInTurn") {
				return life
			}
		}
		t.Fatal("the sender is not in the trace")
		return nil
	}

	giveTurn()
	if got := sender().Receiver; got != evidence.NoGoroutine {
		t.Errorf("before any value was received, the receiver is goroutine %d", got)
	}
	<-values
	giveTurn()
	if life := sender(); life.Receiver != life.Parent {
		t.Errorf("back in the same send, the receiver is goroutine %d, want %d", life.Receiver, life.Parent)
	}
	<-values
	if got := sender().Receiver; got != evidence.NoGoroutine {
		t.Errorf("in another send, the receiver is goroutine %d", got)
	}
}
