// Forty jobs each compute for about 15 ms.
package main

import (
	"flag"
	"fmt"
	"sync"
	"time"
)

const jobs = 40

func main() {
	atOnce := flag.Int("at-once", jobs, "how many may compute at once")
	flag.Parse()

	places := make(chan struct{}, *atOnce)
	var all sync.WaitGroup
	for range jobs {
		places <- struct{}{}
		all.Go(func() {
			compute()
			<-places
		})
	}
	all.Wait()
	fmt.Printf("jobs=%d\n", jobs)
}

// compute works in steps, so that time in a run queue does not count as work.
func compute() {
	for range 150 {
		for start := time.Now(); time.Since(start) < 100*time.Microsecond; {
			continue
		}
	}
}
