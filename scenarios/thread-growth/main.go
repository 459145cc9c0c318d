//go:build linux

// Eighty goroutines make a call that blocks until as many as may are in it.
package main

import (
	"flag"
	"fmt"
	"log"
	"runtime/debug"
	"sync"
	"syscall"
	"time"
)

const calls = 80

func main() {
	inFlight := flag.Int("in-flight", calls, "how many calls may block at once")
	maxThreads := flag.Int("max-threads", 0, "lower the runtime's limit")
	flag.Parse()

	if *maxThreads > 0 {
		fmt.Printf("old_limit=%d\n", debug.SetMaxThreads(*maxThreads))
	}
	var pipe [2]int
	if err := syscall.Pipe(pipe[:]); err != nil {
		log.Fatal(err)
	}
	places, entered := make(chan struct{}, *inFlight), make(chan struct{}, calls)
	var callers sync.WaitGroup
	for range calls {
		callers.Go(func() {
			places <- struct{}{}
			defer func() { <-places }()
			entered <- struct{}{}
			if _, err := syscall.Read(pipe[0], make([]byte, 1)); err != nil {
				log.Fatal(err)
			}
		})
	}
	for range *inFlight {
		<-entered
	}
	if err := syscall.Close(pipe[1]); err != nil { // every read now returns
		log.Fatal(err)
	}
	callers.Wait()
	fmt.Printf("returned=%d\n", calls)
	time.Sleep(time.Hour)
}
