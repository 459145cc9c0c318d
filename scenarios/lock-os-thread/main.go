//go:build linux

// Thirty goroutines wait, each perhaps locked to its thread.
package main

import (
	"flag"
	"fmt"
	"log"
	"os"
	"runtime"
	"sync"
	"syscall"
	"time"
)

const workers = 30

var (
	lock      = flag.Bool("lock", false, "lock each goroutine to its thread")
	inSyscall = flag.Bool("syscall", false, "wait in the kernel, not on a channel")
	exit      = flag.Bool("exit", false, "let the goroutines end")
)

func main() {
	flag.Parse()
	var started sync.WaitGroup
	started.Add(workers)
	release := make(chan struct{})
	for range workers {
		go work(started.Done, release)
	}
	started.Wait()
	fmt.Printf("waiting=%d\n", workers)
	if *exit {
		fmt.Printf("threads_before=%d\n", threads())
		close(release)
		for threads() > workers/2 {
			time.Sleep(time.Millisecond)
		}
		fmt.Printf("ended=%d\n", workers)
	}
	time.Sleep(time.Hour)
}

func work(started func(), release <-chan struct{}) {
	if *lock {
		runtime.LockOSThread()
	}
	started()
	for *inSyscall {
		_ = syscall.Pause() // it returns only for a signal
	}
	<-release
}

func threads() int {
	tasks, err := os.ReadDir("/proc/self/task")
	if err != nil {
		log.Fatal(err)
	}
	return len(tasks)
}
