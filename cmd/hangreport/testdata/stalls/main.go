//go:build linux

// Stalls misses a watchdog's deadline in the way that its first argument names, and prints the capture.
package main

import (
	"context"
	"fmt"
	"net"
	"os"
	"runtime"
	"runtime/trace"
	"strings"
	"sync"
	"sync/atomic"
	"syscall"
	"time"

	"github.com/hangreport/hangreport/collect/agent"
)

const deadline = 400 * time.Millisecond

var (
	mu       sync.Mutex
	captured = make(chan agent.Capture, 1)
	// finishing is set by a stall that is to end before the program does.
	finishing atomic.Bool
)

func hold(locked chan<- bool, until func()) {
	mu.Lock()
	defer mu.Unlock()
	locked <- true
	until()
}

func holdUntil(until func()) {
	locked := make(chan bool)
	go hold(locked, until)
	<-locked
}

func sleepForAnHour() { time.Sleep(time.Hour) }

func take() {
	mu.Lock()
	defer mu.Unlock()
}

func index(w *agent.Watchdog, last func()) {
	heartbeat := w.Heartbeat("indexer", time.Hour)
	for range 20 {
		heartbeat.Beat()
		time.Sleep(10 * time.Millisecond)
	}
	w.Heartbeat("indexer", deadline)
	last()
}

// awaitFirstSnapshot returns while the watchdog pauses between its two.
func awaitFirstSnapshot() {
	for time.Sleep(deadline); len(captured) == 0 && !strings.Contains(stacks(), "(*Watchdog).pause"); {
		time.Sleep(5 * time.Millisecond)
	}
	time.Sleep(50 * time.Millisecond)
}

func stacks() string {
	text := make([]byte, 1<<16)
	return string(text[:runtime.Stack(text, true)])
}

var stalls = map[string]func(*agent.Watchdog){
	"heartbeat": func(w *agent.Watchdog) {
		holdUntil(sleepForAnHour)
		index(w, take)
	},
	"returned": func(w *agent.Watchdog) { index(w, func() {}) },
	"sleep":    func(w *agent.Watchdog) { w.Do("nap", deadline, func() { time.Sleep(time.Hour) }) },
	"brief": func(w *agent.Watchdog) {
		finishing.Store(true)
		defer finishing.Store(false)
		holdUntil(awaitFirstSnapshot)
		w.Do("take", deadline, take)
	},
	"crowd": func(w *agent.Watchdog) {
		holdUntil(sleepForAnHour)
		w.Do("take", deadline, take)
	},
	"peer": func(w *agent.Watchdog) {
		listener, _ := net.Listen("tcp", "127.0.0.1:0")
		conn, _ := net.Dial("tcp", listener.Addr().String())
		w.Do("ask", deadline, func() { conn.Read(make([]byte, 1)) })
		listener.Close()
	},
	"pipe": func(w *agent.Watchdog) {
		var ends [2]int
		syscall.Pipe(ends[:])
		w.Do("read", deadline, func() { syscall.Read(ends[0], make([]byte, 1)) })
	},
	// The test stops the process for longer than the deadline, and then sends a line.
	"suspended": func(w *agent.Watchdog) {
		w.Do("suspended", 3*time.Second, func() {
			fmt.Println("ready")
			fmt.Scanln()
			time.Sleep(100 * time.Millisecond)
		})
		w.Do("control", deadline, func() { time.Sleep(time.Hour) })
	},
	"full": func(w *agent.Watchdog) {
		for i := range 2000 {
			trace.Log(context.Background(), "filler", fmt.Sprintf("%01000d", i))
		}
		holdUntil(sleepForAnHour)
		w.Do("take", deadline, take)
	},
}

func main() {
	opts := agent.Options{Dir: os.Args[2], OnCapture: func(c agent.Capture) { captured <- c }}
	if os.Args[1] == "crowd" {
		opts.DumpLimit = 1
	}
	w, err := agent.Start(opts)
	if err != nil {
		panic(err)
	}
	go stalls[os.Args[1]](w)
	for len(captured) == 0 || finishing.Load() {
		time.Sleep(10 * time.Millisecond)
	}
	c := <-captured
	w.Stop()
	fmt.Println(c.Name, c.Err)
}
