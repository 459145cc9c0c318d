//go:build unix

// Thirty-two goroutines wait for a reply that never comes. The build decides how.
package main

import (
	"fmt"
	"sync"
	"time"
)

const callers = 32

func main() {
	var started sync.WaitGroup
	started.Add(callers)
	for range callers {
		go func() {
			started.Done()
			awaitReply()
		}()
	}
	started.Wait()
	fmt.Printf("waiting=%d\n", callers)
	time.Sleep(time.Hour)
}
