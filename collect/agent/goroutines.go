package agent

import (
	"bytes"
	"fmt"
	"runtime"

	"github.com/hangreport/hangreport/collect/bundle"
)

// dump stops the world once for each try, so its first buffer is usually enough.
func dump() []byte {
	const largest = 64 << 20
	for size := 64<<10 + 2*runtime.NumGoroutine()<<10; ; size *= 2 {
		text := make([]byte, min(size, largest))
		if n := runtime.Stack(text, true); n < len(text) || size >= largest {
			return text[:n]
		}
	}
}

// idOf returns the id in a goroutine's header, or 0.
func idOf(stack []byte) (id bundle.GoroutineID) {
	_, _ = fmt.Fscanf(bytes.NewReader(stack), "goroutine %d", &id)
	return id
}

func ownGoroutine() bundle.GoroutineID {
	header := make([]byte, 40)
	return idOf(header[:runtime.Stack(header, false)])
}

// identify finds the goroutine of each operation in a dump.
func (s *stall) identify(dump []byte) {
	waiting := map[string]*bundle.Miss{}
	for i, t := range s.tasks {
		waiting[fmt.Sprintf("%p", t)] = &s.Misses[i]
	}
	for stack := range bytes.SplitSeq(dump, []byte("\n\n")) {
		for rest, found := stack, true; found; {
			_, rest, found = bytes.Cut(rest, []byte("/collect/agent.perform("))
			if address, _, _ := bytes.Cut(rest, []byte(",")); waiting[string(address)] != nil {
				waiting[string(address)].Goroutine = idOf(stack)
			}
		}
	}
}
