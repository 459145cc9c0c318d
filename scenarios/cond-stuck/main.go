// A gate opens before anybody waits at it.
package main

import (
	"flag"
	"fmt"
	"sync"
)

var fixed = flag.Bool("fixed", false, "test the condition before waiting")

type gate struct {
	changed *sync.Cond
	isOpen  bool
}

func main() {
	flag.Parse()
	g := &gate{changed: sync.NewCond(new(sync.Mutex))}
	g.open()
	fmt.Printf("open=%t\n", g.pass())
}

func (g *gate) open() {
	g.changed.L.Lock()
	defer g.changed.L.Unlock()
	g.isOpen = true
	g.changed.Broadcast()
}

func (g *gate) pass() bool {
	g.changed.L.Lock()
	defer g.changed.L.Unlock()
	if !*fixed {
		g.changed.Wait()
	}
	for !g.isOpen {
		g.changed.Wait()
	}
	return g.isOpen
}
