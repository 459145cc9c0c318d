package evidence

import (
	"slices"
	"time"

	"github.com/hangreport/hangreport/collect/bundle"
)

// Memory is what the process's memory shows of a goroutine, and a dump does not.
type Memory struct {
	// Thread is as the process sees it, or 0.
	Thread ThreadID
	// Turns changes each time that the goroutine stops running.
	Turns uint8
	// Waited is a lower bound, as Minutes is, and finer.
	Waited     time.Duration
	Awaits     []*bundle.Object
	References []Reference
}

// A Reference is a live pointer from a frame to something that a goroutine waits on.
type Reference struct {
	Object Address
	Frame  *Frame
	// Deferred and Call are as in bundle.Reference.
	Deferred bool
	Call     string
}

// Awaited returns the one thing that a goroutine is known to wait on, or nil.
func (g *Goroutine) Awaited() *bundle.Object {
	if g.Memory == nil || len(g.Memory.Awaits) != 1 {
		return nil
	}
	return g.Memory.Awaits[0]
}

// AwaitsTimer reports whether a timer's channel is known to be among those that a goroutine waits on.
func (g *Goroutine) AwaitsTimer() bool {
	return g.Memory != nil && slices.ContainsFunc(g.Memory.Awaits, func(o *bundle.Object) bool { return o.Timer })
}
