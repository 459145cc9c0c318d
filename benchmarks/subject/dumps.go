package main

import (
	"os"
	"runtime"
	"sync"
	"time"
)

// A store is where the goroutines of a dump come to rest.
type store struct {
	mu   sync.Mutex
	jobs chan int
	done sync.WaitGroup
}

//go:noinline
func (s *store) route(depth int, key string, end func(*store)) { //nolint:unparam // it gives the frames arguments to print
	if depth == 0 {
		end(s)
		return
	}
	s.route(depth-1, key, end)
}

//go:noinline
func (s *store) get() {
	s.mu.Lock()
	defer s.mu.Unlock()
}

//go:noinline
func (s *store) flush(locked chan<- bool) {
	s.mu.Lock()
	defer s.mu.Unlock()
	close(locked)
	s.jobs <- 1
}

//go:noinline
func (s *store) transfer(to *store, both *sync.WaitGroup) {
	s.mu.Lock()
	defer s.mu.Unlock()
	both.Done()
	both.Wait()
	to.mu.Lock()
	defer to.mu.Unlock()
}

func heldStore() *store {
	s, locked := &store{jobs: make(chan int)}, make(chan bool)
	s.done.Add(1)
	go s.flush(locked)
	<-locked
	return s
}

// dumpServer has stacks of several depths in five kinds of wait.
func dumpServer(goroutines int) error {
	s, idle := heldStore(), make(chan int)
	ends := []func(*store){
		(*store).get,
		func(*store) { <-idle },
		func(*store) { time.Sleep(time.Hour) },
		func(s *store) { s.done.Wait() },
		func(*store) {
			select {
			case <-idle:
			case <-time.After(time.Hour):
			}
		},
	}
	for i := range goroutines - 2 {
		go s.route(i%4, "key", ends[i%len(ends)])
	}
	return dump()
}

func dumpWaiters(goroutines int) error {
	s := heldStore()
	for range goroutines - 2 {
		go s.route(0, "key", (*store).get)
	}
	return dump()
}

func dumpCycles(goroutines int) error {
	for range goroutines / 2 {
		a, b, both := &store{}, &store{}, &sync.WaitGroup{}
		both.Add(2)
		go a.transfer(b, both)
		go b.transfer(a, both)
	}
	return dump()
}

// dump waits for the goroutines to block. Unlike pprof, it does not cut at 64 MiB.
func dump() error {
	time.Sleep(time.Duration(runtime.NumGoroutine())*5*time.Microsecond + 100*time.Millisecond)
	text := make([]byte, 2048*runtime.NumGoroutine()+1<<16)
	_, err := os.Stdout.Write(text[:runtime.Stack(text, true)])
	return err
}
