// Ten thousand goroutines each wait for an hour. What does the waiting allocate?
package main

import (
	"flag"
	"fmt"
	"runtime"
	"sync"
	"time"
)

const waiters = 10_000

func main() {
	after := flag.Bool("after", false, "use time.After, not time.Sleep")
	stay := flag.Bool("stay", false, "stay, to be looked at")
	flag.Parse()

	// The goroutines are made first, so that their own cost is not counted.
	var made, waiting sync.WaitGroup
	made.Add(waiters)
	waiting.Add(waiters)
	start := make(chan struct{})
	for range waiters {
		go func() {
			made.Done()
			<-start
			waiting.Done()
			if *after {
				<-time.After(time.Hour)
			} else {
				time.Sleep(time.Hour)
			}
		}()
	}
	made.Wait()
	var before, now runtime.MemStats
	runtime.ReadMemStats(&before)
	close(start)
	waiting.Wait()
	runtime.ReadMemStats(&now)
	if *stay {
		fmt.Printf("waiting=%d\n", waiters)
		time.Sleep(time.Hour)
	}
	fmt.Printf("allocations_each=%.1f\n", float64(now.Mallocs-before.Mallocs)/waiters)
	fmt.Printf("bytes_each=%d\n", (now.TotalAlloc-before.TotalAlloc)/waiters)
}
