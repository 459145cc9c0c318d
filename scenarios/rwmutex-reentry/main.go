// A method that holds the read lock calls another that takes it.
package main

import (
	"flag"
	"fmt"
	"runtime"
	"sync"
)

var (
	writer = flag.Bool("writer", false, "reload between the two read locks")
	fixed  = flag.Bool("fixed", false, "take the read lock once")
)

type config struct {
	mu    sync.RWMutex
	value int
}

func main() {
	flag.Parse()
	c := &config{value: 1}
	fmt.Printf("value=%d\n", c.describe())
}

func (c *config) describe() int {
	c.mu.RLock()
	defer c.mu.RUnlock()
	if *writer {
		go c.reload()
		awaitWriter(&c.mu)
	}
	if *fixed {
		return c.value
	}
	return c.get()
}

func (c *config) get() int {
	c.mu.RLock()
	defer c.mu.RUnlock()
	return c.value
}

func (c *config) reload() {
	c.mu.Lock()
	defer c.mu.Unlock()
	c.value++
}

// awaitWriter makes the bad moment certain: it returns once new readers are turned away.
func awaitWriter(mu *sync.RWMutex) {
	for mu.TryRLock() {
		mu.RUnlock()
		runtime.Gosched()
	}
}
