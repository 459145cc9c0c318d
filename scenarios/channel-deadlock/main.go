// Main waits for its worker before it receives, and the worker cannot end before
// its send is received. No goroutine is left to run, so the runtime ends the program.
package main

import (
	"flag"
	"fmt"
	"sync"
)

func main() {
	room := flag.Int("room", 0, "the channel's capacity")
	flag.Parse()

	results := make(chan int, *room)
	var workers sync.WaitGroup
	workers.Go(func() { deliver(results) })
	workers.Wait()
	fmt.Printf("result=%d\n", <-results)
}

func deliver(results chan<- int) {
	results <- 42
}
