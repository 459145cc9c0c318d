// A goroutine computes without a pause on the only P. Timers run from the
// scheduler, so each 1 ms sleep ends only when the runtime preempts that goroutine.
package main

import (
	"context"
	"flag"
	"fmt"
	"runtime"
	"runtime/trace"
	"sync/atomic"
	"time"
)

func main() {
	yield := flag.Bool("yield", false, "let the computation call the scheduler")
	flag.Parse()

	var stop atomic.Bool
	go crunch(&stop, *yield)
	const sleeps = 60
	for range sleeps {
		// A trace does not hold a timer's length. With it, lateness is exact.
		trace.Log(context.Background(), "sleep", time.Millisecond.String())
		time.Sleep(time.Millisecond)
	}
	stop.Store(true)
	fmt.Printf("sleeps=%d\n", sleeps)
}

func crunch(stop *atomic.Bool, yield bool) {
	for n := 1; !stop.Load(); n++ {
		if yield && n%50_000 == 0 {
			runtime.Gosched()
		}
	}
}
