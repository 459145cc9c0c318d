// Waits 200 times for a result that never comes.
package main

import (
	"flag"
	"fmt"
	"time"
)

func main() {
	withDefault := flag.Bool("default", false, "add a default case")
	timeout := flag.Duration("timeout", time.Millisecond, "how long to wait")
	flag.Parse()

	results := make(chan int)
	var defaults, timeouts, early int
	for range 200 {
		start := time.Now()
		if *withDefault {
			select {
			case <-results:
			case <-time.After(*timeout):
				timeouts++
			default:
				defaults++
			}
		} else {
			select {
			case <-results:
			case <-time.After(*timeout):
				timeouts++
			}
		}
		if time.Since(start) < *timeout {
			early++
		}
	}
	fmt.Printf("defaults=%d\ntimeouts=%d\nearly=%d\n", defaults, timeouts, early)
}
