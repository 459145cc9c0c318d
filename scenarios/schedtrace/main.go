//go:build unix

// Something for schedtrace to show: forty sleepers, and one goroutine in a system call.
package main

import (
	"fmt"
	"log"
	"syscall"
	"time"
)

func main() {
	var pipe [2]int
	if err := syscall.Pipe(pipe[:]); err != nil {
		log.Fatal(err)
	}
	go func() { log.Fatal(syscall.Read(pipe[0], make([]byte, 1))) }()
	for range 40 {
		go time.Sleep(time.Hour)
	}
	fmt.Println("settled=true")
	time.Sleep(time.Hour)
}
