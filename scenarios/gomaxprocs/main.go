//go:build linux

// Confines itself to one CPU, as taskset would, and waits for the runtime to notice.
package main

import (
	"flag"
	"fmt"
	"log"
	"runtime"
	"slices"
	"syscall"
	"time"
	"unsafe"
)

func main() {
	pin := flag.Bool("pin", false, "keep to one CPU")
	flag.Parse()

	fmt.Printf("at_start=%d\n", runtime.GOMAXPROCS(0))
	if *pin {
		keepToOneCPU()
		for runtime.GOMAXPROCS(0) > 1 {
			time.Sleep(10 * time.Millisecond)
		}
	}
	fmt.Printf("at_end=%d\nsettled=true\n", runtime.GOMAXPROCS(0))
	time.Sleep(time.Hour)
}

func keepToOneCPU() {
	var allowed, one [128]uint64
	if _, _, errno := syscall.RawSyscall(syscall.SYS_SCHED_GETAFFINITY, 0, unsafe.Sizeof(allowed), uintptr(unsafe.Pointer(&allowed))); errno != 0 {
		log.Fatal(errno)
	}
	i := slices.IndexFunc(allowed[:], func(word uint64) bool { return word != 0 })
	one[i] = allowed[i] & -allowed[i] // its lowest bit
	if _, _, errno := syscall.AllThreadsSyscall(syscall.SYS_SCHED_SETAFFINITY, 0, unsafe.Sizeof(one), uintptr(unsafe.Pointer(&one))); errno != 0 {
		log.Fatal(errno)
	}
}
