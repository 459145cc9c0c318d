package main

import (
	"net/http"
	"runtime"
	"runtime/debug"
	"sync"
	"syscall"
	"time"
)

func importAll(files []string) {
	var wg sync.WaitGroup
	for _, file := range files {
		wg.Add(1)
		go func() {
			if file == "" {
				return
			}
			wg.Done()
		}()
	}
	wg.Wait()
}

func gather(n int) (sum int) {
	parts := make(chan int)
	for i := range n {
		go func() {
			if i > 0 {
				parts <- i
			}
		}()
	}
	for range n {
		sum += <-parts
	}
	return sum
}

func enqueue(queue chan<- int) {
	queue <- 1
}

func poll() {
	for {
		time.Sleep(20 * time.Millisecond)
	}
}

// awaitAnother is woken by a goroutine that goes on working, and has nothing to do with any queue.
func awaitAnother() {
	ready := make(chan struct{})
	time.AfterFunc(20*time.Millisecond, func() {
		close(ready)
		poll()
	})
	<-ready
}

func lookup(results chan<- int) {
	results <- 1
}

type Gate struct {
	mu     sync.Mutex
	opened *sync.Cond
	open   bool
}

func (g *Gate) Pass() {
	g.mu.Lock()
	defer g.mu.Unlock()
	for !g.open {
		g.opened.Wait()
	}
}

func hold(fd int) {
	syscall.Read(fd, make([]byte, 1))
}

func compute() {
	for n := 0; ; n++ {
	}
}

func init() {
	patterns["missed-done"] = func() {
		requests(1, "/", func(http.ResponseWriter, *http.Request) { importAll([]string{"a", "", "b"}) })
		serveUntilSignal()
	}
	patterns["missing-result"] = func() {
		requests(2, "/", func(http.ResponseWriter, *http.Request) { gather(3) })
		serveUntilSignal()
	}
	patterns["full-channel"] = func() {
		queue := make(chan int, 2)
		requests(9, "/", func(http.ResponseWriter, *http.Request) { enqueue(queue) })
		serveUntilSignal()
	}
	patterns["full-channel-after-wait"] = func() {
		queue := make(chan int)
		requests(3, "/", func(http.ResponseWriter, *http.Request) {
			awaitAnother()
			enqueue(queue)
		})
		serveUntilSignal()
	}
	patterns["missed-signal"] = func() {
		gate := &Gate{}
		gate.opened = sync.NewCond(&gate.mu)
		requests(4, "/", func(http.ResponseWriter, *http.Request) { gate.Pass() })
		serveUntilSignal()
	}
	patterns["leak"] = func() {
		go func() {
			for range time.Tick(10 * time.Millisecond) {
				go lookup(make(chan int))
			}
		}()
		serveUntilSignal()
	}
	patterns["thread-growth"] = func() {
		var pipe [2]int
		syscall.Pipe(pipe[:])
		for range 100 {
			go hold(pipe[0])
		}
		serveUntilSignal()
	}
	patterns["starved"] = func() {
		runtime.GOMAXPROCS(1)
		for range 20 {
			go compute()
		}
		serveUntilSignal()
	}
	patterns["collecting"] = func() {
		live := make([]*[8]*int, 1<<18)
		for i := 0; ; i++ {
			if live[i%len(live)] = new([8]*int); i == len(live) {
				debug.SetGCPercent(1)
				settled()
			}
		}
	}
	patterns["polling"] = func() {
		settled()
		poll()
	}
	patterns["generator"] = func() {
		ids := make(chan int)
		keep(ids)
		go enqueue(ids)
		serveUntilSignal()
	}
	patterns["idle"] = serveUntilSignal
}
