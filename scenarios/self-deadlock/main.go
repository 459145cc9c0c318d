// Adding to a cache asks for its size, and both lock it.
package main

import (
	"flag"
	"fmt"
	"sync"
)

var fixed = flag.Bool("fixed", false, "do not lock twice")

type cache struct {
	mu   sync.Mutex
	keys []string
}

func main() {
	flag.Parse()
	fmt.Printf("size=%d\n", new(cache).add("key"))
}

func (c *cache) add(key string) int {
	c.mu.Lock()
	defer c.mu.Unlock()
	c.keys = append(c.keys, key)
	if *fixed {
		return len(c.keys)
	}
	return c.size()
}

func (c *cache) size() int {
	c.mu.Lock()
	defer c.mu.Unlock()
	return len(c.keys)
}
