package proc

import (
	"testing"
	"time"
)

func TestOnlyLastingCostStretchesTheInterval(t *testing.T) {
	const quick, slow = time.Millisecond, 40 * time.Millisecond
	pace := pacer{}
	for i, c := range []struct {
		depth      depth
		took, wait time.Duration
	}{
		{withDescriptors, slow, interval},
		{threadsOnly, quick, interval},
		{threadsOnly, slow, interval},
		{threadsOnly, slow, budget * slow},
		{threadsOnly, quick, interval},
		{withDescriptors, slow, budget * slow},
	} {
		if got := pace.after(c.depth, c.took); got != c.wait {
			t.Errorf("after sample %d it waits %v, want %v", i, got, c.wait)
		}
	}
}
