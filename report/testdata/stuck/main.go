// The program parks some goroutines, and then shows them in the way that its argument names.
package main

import (
	"context"
	"os"
	"runtime"
	"runtime/pprof"
	"strconv"
	"strings"
	"sync"
	"syscall"
	"time"
)

type Box[T any] struct {
	mu    sync.Mutex
	value T
}

func (b *Box[T]) Get() T {
	b.mu.Lock()
	defer b.mu.Unlock()
	return b.value
}

func (b *Box[T]) Fill(from chan T) {
	b.mu.Lock()
	defer b.mu.Unlock()
	b.value = <-from
}

func descend(depth int) {
	if depth == 0 {
		select {}
	}
	descend(depth - 1)
}

func await(state string, n int) {
	for buf := make([]byte, 1<<20); strings.Count(string(buf[:runtime.Stack(buf, true)]), "["+state) < n; {
		time.Sleep(time.Millisecond)
	}
}

func main() {
	box := &Box[string]{}
	go box.Fill(make(chan string))
	await("chan receive", 1)
	pprof.Do(context.Background(), pprof.Labels("user", "private]: \"label\""), func(context.Context) {
		for range 3 {
			go box.Get()
		}
	})
	go descend(300)
	await("sync.Mutex.Lock", 3)
	await("select (no cases)", 1)

	for _, how := range os.Args[1:] {
		switch name, debug, _ := strings.Cut(how, "="); name {
		case "panic":
			panic("private panic")
		case "deadlock":
			select {}
		case "quit", "abort":
			syscall.Kill(os.Getpid(), map[string]syscall.Signal{"quit": syscall.SIGQUIT, "abort": syscall.SIGABRT}[name])
			time.Sleep(time.Hour)
		default:
			level, _ := strconv.Atoi(debug)
			f, _ := os.Create(how)
			pprof.Lookup(name).WriteTo(f, level)
		}
	}
}
