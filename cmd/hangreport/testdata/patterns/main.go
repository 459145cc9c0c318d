// Each pattern is a way in which real services hang, or seem to, run among
// hundreds of goroutines that are idle in the usual ways.
package main

import (
	"context"
	"fmt"
	"log"
	"net"
	"net/http"
	"os"
	"os/signal"
	"sync"
	"time"
)

var patterns = map[string]func(){}

func main() {
	crowd()
	patterns[os.Args[1]]()
}

func must[T any](value T, err error) T {
	if err != nil {
		log.Fatal(err)
	}
	return value
}

// settled tells the test that the pattern has formed, once those just started have had time to block.
func settled() {
	time.AfterFunc(100*time.Millisecond, func() { fmt.Println("settled") })
}

// serveUntilSignal is how a service's main spends its life.
func serveUntilSignal() {
	settled()
	stop := make(chan os.Signal, 1)
	signal.Notify(stop, os.Interrupt)
	<-stop
}

func serve(handler http.HandlerFunc) string {
	listener := must(net.Listen("tcp", "127.0.0.1:0"))
	go http.Serve(listener, handler)
	return listener.Addr().String()
}

// request sends a request as another process would: no goroutine waits for the reply.
func request(address, path string) {
	conn := must(net.Dial("tcp", address))
	must(fmt.Fprintf(conn, "GET %s HTTP/1.1\r\nHost: test\r\n\r\n", path))
	keep(conn)
}

var kept sync.Map

// keep saves a file from its finalizer.
func keep[T comparable](file T) { kept.Store(file, true) }

type workQueue struct {
	mu    sync.Mutex
	ready *sync.Cond
	items []int
}

func (q *workQueue) work() {
	for {
		q.mu.Lock()
		for len(q.items) == 0 {
			q.ready.Wait()
		}
		q.items = q.items[1:]
		q.mu.Unlock()
	}
}

func drainJobs(jobs <-chan func()) {
	for job := range jobs {
		job()
	}
}

func watch(ctx context.Context, events <-chan string) {
	for {
		select {
		case <-ctx.Done():
			return
		case event := <-events:
			log.Print(event)
		}
	}
}

func crowd() {
	jobs, events, queue := make(chan func()), make(chan string), &workQueue{}
	queue.ready = sync.NewCond(&queue.mu)
	keep(jobs)
	keep(events)
	keep(queue)
	for range 100 {
		go drainJobs(jobs)
		go watch(context.Background(), events)
		go queue.work()
	}
	address := serve(func(http.ResponseWriter, *http.Request) {})
	for range 10 {
		request(address, "/")
	}
	go func() {
		for range time.Tick(50 * time.Millisecond) {
		}
	}()
}
