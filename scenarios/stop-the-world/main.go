// Makes one call fifty times, with some live data on the heap.
package main

import (
	"flag"
	"fmt"
	"runtime"
	"runtime/metrics"
	"time"
)

func main() {
	call := flag.String("call", "gc", "gc, memstats or metrics")
	flag.Parse()

	live := make([]*int, 100_000)
	for i := range live {
		live[i] = new(int)
	}
	cycles := []metrics.Sample{{Name: "/gc/cycles/total:gc-cycles"}}
	start := time.Now()
	for range 50 {
		switch *call {
		case "gc":
			runtime.GC()
		case "memstats":
			runtime.ReadMemStats(new(runtime.MemStats))
		case "metrics":
			metrics.Read(cycles)
		}
	}
	fmt.Printf("in_calls_us=%d\n", time.Since(start).Microseconds())
	metrics.Read(cycles)
	fmt.Printf("collections=%d\n", cycles[0].Value.Uint64())
	runtime.KeepAlive(live)
}
