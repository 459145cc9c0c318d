package slow

import (
	"testing"
	"time"
)

func TestPolls(*testing.T) {
	for {
		time.Sleep(10 * time.Millisecond)
	}
}

// TestJustInTime ends while it is being watched.
func TestJustInTime(t *testing.T) {
	deadline, _ := t.Deadline()
	time.Sleep(time.Until(deadline) * 6 / 10)
}
