//go:build linux

// Thirty goroutines each read an os.File to which nobody writes.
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

const readers = 30

func main() {
	kind := flag.String("kind", "pipe", "pipe, fd, blocking, non-blocking, fifo or regular")
	flag.Parse()

	if *kind == "regular" {
		fmt.Printf("deadline=%v\n", must(os.Open(os.Args[0])).SetDeadline(time.Now()))
		return
	}
	var started sync.WaitGroup
	for range readers {
		r, w, err := os.Pipe()
		if err != nil {
			log.Fatal(err)
		}
		defer runtime.KeepAlive(w) // or the collector would close it
		file := reopen(r, *kind)
		started.Add(1)
		go func() {
			started.Done()
			log.Fatal("a read returned ", must(file.Read(make([]byte, 1))))
		}()
	}
	started.Wait()
	fmt.Printf("reading=%d\n", readers)
	time.Sleep(time.Hour)
}

// reopen returns a file of some kind that reads from the same pipe.
func reopen(pipe *os.File, kind string) *os.File {
	if kind == "pipe" {
		return pipe
	}
	path := fmt.Sprintf("/proc/self/fd/%d", pipe.Fd()) // opening this is opening a FIFO
	switch kind {
	case "fifo":
		return must(os.OpenFile(path, os.O_RDONLY, 0))
	case "blocking":
		return os.NewFile(uintptr(must(syscall.Open(path, syscall.O_RDONLY, 0))), kind)
	case "non-blocking":
		return os.NewFile(uintptr(must(syscall.Open(path, syscall.O_RDONLY|syscall.O_NONBLOCK, 0))), kind)
	}
	return pipe // the same file, but Fd has been called
}

func must[T any](value T, err error) T {
	if err != nil {
		log.Fatal(err)
	}
	return value
}
