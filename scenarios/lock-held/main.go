// A store tells a subscriber of each change. The subscriber has stopped reading.
package main

import (
	"flag"
	"fmt"
	"sync"
)

type store struct {
	mu         sync.Mutex
	value      int
	subscriber chan int
}

func main() {
	fixed := flag.Bool("fixed", false, "unlock before sending")
	flag.Parse()

	s, changed := &store{subscriber: make(chan int)}, make(chan struct{})
	if *fixed {
		go s.setThenTell(1, changed)
	} else {
		go s.set(1, changed)
	}
	<-changed
	var readers sync.WaitGroup
	for range 10 {
		readers.Go(func() { s.get() })
	}
	readers.Wait()
	fmt.Println("readers=10")
}

func (s *store) set(value int, changed chan<- struct{}) {
	s.mu.Lock()
	defer s.mu.Unlock()
	s.value = value
	close(changed)
	s.subscriber <- value
}

func (s *store) setThenTell(value int, changed chan<- struct{}) {
	s.mu.Lock()
	s.value = value
	s.mu.Unlock()
	close(changed)
	s.subscriber <- value
}

func (s *store) get() int {
	s.mu.Lock()
	defer s.mu.Unlock()
	return s.value
}
