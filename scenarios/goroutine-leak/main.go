// A hundred requests each give up on a slow backend, which answers afterwards.
package main

import (
	"context"
	"flag"
	"fmt"
	"sync"
	"time"
)

var watch = flag.Bool("watch", false, "give up the send when the context ends")

func main() {
	flag.Parse()
	for range 20 {
		go worker()
	}
	for range 100 {
		backend := make(chan struct{})
		var request sync.WaitGroup
		request.Go(func() { handle(backend) })
		request.Wait()
		close(backend) // the answer comes just too late
	}
	fmt.Println("served=100")
	time.Sleep(time.Hour)
}

func handle(backend <-chan struct{}) {
	ctx, cancel := context.WithTimeout(context.Background(), 14*time.Millisecond)
	defer cancel()
	result := make(chan string)
	go fetch(ctx, backend, result)
	select {
	case <-result:
	case <-ctx.Done():
	}
}

func fetch(ctx context.Context, backend <-chan struct{}, result chan<- string) {
	<-backend
	if !*watch {
		result <- "late"
		return
	}
	select {
	case result <- "late":
	case <-ctx.Done():
	}
}

var jobs = make(chan func())

// worker is idle, and healthy: anybody could still send it a job.
func worker() {
	for job := range jobs {
		job()
	}
}
