//go:build linux

// Each read blocks until another goroutine writes, and that one needs the only P.
// So each round lasts as long as the runtime takes to hand the P off.
package main

import (
	"flag"
	"log"
	"syscall"
	"time"
)

func main() {
	compute := flag.Duration("compute", 0, "how long to compute before each call")
	quick := flag.Bool("quick", false, "make calls that cannot block")
	flag.Parse()

	if *quick {
		for range 1000 {
			_, _, _ = syscall.Syscall(syscall.SYS_GETPPID, 0, 0, 0) // it cannot fail
		}
		return
	}
	var pipe [2]int
	if err := syscall.Pipe(pipe[:]); err != nil {
		log.Fatal(err)
	}
	for range 20 {
		for start := time.Now(); time.Since(start) < *compute; {
			continue
		}
		go transfer(syscall.Write, pipe[1])
		transfer(syscall.Read, pipe[0])
	}
}

func transfer(call func(int, []byte) (int, error), fd int) {
	if _, err := call(fd, make([]byte, 1)); err != nil {
		log.Fatal(err)
	}
}
