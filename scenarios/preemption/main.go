// Main needs five turns on the only P, beside a loop that never gives it up.
package main

import (
	"flag"
	"fmt"
	"runtime"
	"strconv"
	"sync/atomic"
)

var (
	progress atomic.Int64
	stop     atomic.Bool
)

func main() {
	call := flag.Bool("call", false, "put a function call in the loop")
	flag.Parse()

	fmt.Println("spinning=true")
	go spin(*call)
	for range 5 {
		for seen := progress.Load(); progress.Load() == seen; {
			runtime.Gosched()
		}
	}
	stop.Store(true)
	fmt.Println("finished=true")
}

func spin(call bool) {
	digits := make([]byte, 0, 20)
	for !stop.Load() {
		if n := progress.Add(1); call { // the compiler turns atomics into instructions
			digits = strconv.AppendInt(digits[:0], n, 10)
		}
	}
}
