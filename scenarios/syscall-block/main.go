//go:build unix

// A worker reads a pipe with a raw system call, and nobody ever writes to it.
// The read holds its thread. The runtime hands the only P to another thread, so
// the heartbeat goes on and the process looks alive while main waits for ever.
package main

import (
	"flag"
	"fmt"
	"log"
	"sync"
	"syscall"
	"time"
)

func main() {
	fixed := flag.Bool("fixed", false, "close the pipe's write end")
	flag.Parse()

	var pipe [2]int
	if err := syscall.Pipe(pipe[:]); err != nil {
		log.Fatal(err)
	}
	go heartbeat()
	var workers sync.WaitGroup
	workers.Go(func() { readReply(pipe[0]) })
	if *fixed {
		if err := syscall.Close(pipe[1]); err != nil {
			log.Fatal(err)
		}
	}
	workers.Wait()
	fmt.Println("finished=true")
}

func readReply(fd int) {
	reply := make([]byte, 64)
	if _, err := syscall.Read(fd, reply); err != nil {
		log.Fatal(err)
	}
}

func heartbeat() {
	time.Sleep(200 * time.Millisecond)
	fmt.Println("heartbeat=alive")
	for {
		time.Sleep(100 * time.Millisecond)
	}
}
