// Main starts a hundred short jobs, all on its own P.
package main

import (
	"sync"
	"time"
)

func main() {
	var jobs sync.WaitGroup
	for range 100 {
		jobs.Go(compute)
	}
	jobs.Wait()
}

func compute() {
	for start := time.Now(); time.Since(start) < 2*time.Millisecond; {
		continue
	}
}
