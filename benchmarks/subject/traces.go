package main

import (
	"os"
	"runtime/trace"
	"sync/atomic"
	"time"
)

// A counter writes to standard output.
type counter struct{ written atomic.Int64 }

func (c *counter) Write(p []byte) (int, error) {
	c.written.Add(int64(len(p)))
	return os.Stdout.Write(p)
}

// traceHandovers writes so many megabytes of the densest trace: goroutines that only wake each other.
func traceHandovers(megabytes int) error {
	var out counter
	if err := trace.Start(&out); err != nil {
		return err
	}
	defer trace.Stop()
	for range 32 {
		ping, pong := make(chan int), make(chan int)
		go serveBall(ping, pong)
		go returnBall(ping, pong)
	}
	for out.written.Load() < int64(megabytes)*1e6 {
		time.Sleep(time.Millisecond)
	}
	return nil
}

func serveBall(ping, pong chan int) {
	for {
		ping <- 1
		<-pong
	}
}

func returnBall(ping, pong chan int) {
	for n := range ping {
		pong <- n
	}
}

// traceCalls writes the trace of so many system calls.
func traceCalls(calls int) error {
	if err := trace.Start(os.Stdout); err != nil {
		return err
	}
	defer trace.Stop()
	return readZeros(calls, 128<<10) // which last some microseconds, as any call does under strace
}
