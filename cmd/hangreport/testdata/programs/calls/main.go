//go:build linux

// Calls makes as many writes as its first argument says. Its second may add one thing more.
package main

import (
	"os"
	"strconv"
	"sync"
	"syscall"
	"time"
)

func crowd(wait chan bool) { <-wait }

func main() {
	n, _ := strconv.Atoi(os.Args[1])
	null, _ := syscall.Open(os.DevNull, syscall.O_WRONLY, 0)
	for range n {
		syscall.Write(null, []byte{0})
	}
	switch os.Args[2] {
	case "cachestat": // which came with Linux 6.5
		syscall.Syscall6(451, ^uintptr(0), 0, 0, 0, 0, 0)
	case "crowd":
		for range 50 {
			go crowd(make(chan bool))
		}
		syscall.Open(os.DevNull+"/file", syscall.O_RDONLY, 0)
		time.Sleep(50 * time.Millisecond)
	case "deadlock":
		var mu sync.Mutex
		mu.Lock()
		mu.Lock()
	case "panic-the-kernel":
		if os.Getppid() > 1 && os.Getenv("PATH") == "/bin" { // only in a guest
			if _, err := os.Stat("/hangreport-job"); err == nil {
				os.WriteFile("/proc/sysrq-trigger", []byte("c"), 0)
			}
		}
	}
}
