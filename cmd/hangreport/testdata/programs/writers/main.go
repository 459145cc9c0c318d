// Each of 32 goroutines makes its own number of writes, and main prints who made how many.
// With an argument, the program traces itself to that file.
package main

import (
	"fmt"
	"os"
	"runtime"
	"runtime/trace"
	"sync"
	"syscall"
)

func main() {
	null, err := syscall.Open(os.DevNull, syscall.O_WRONLY, 0)
	if err != nil {
		panic(err)
	}
	if len(os.Args) > 1 {
		f, err := os.Create(os.Args[1])
		if err != nil {
			panic(err)
		}
		if err := trace.Start(f); err != nil {
			panic(err)
		}
		defer trace.Stop()
	}
	var wg sync.WaitGroup
	ids := make([]int, 32)
	for i := range ids {
		wg.Add(1)
		go func() {
			defer wg.Done()
			header := make([]byte, 64)
			fmt.Sscanf(string(header[:runtime.Stack(header, false)]), "goroutine %d", &ids[i])
			for range writes(i) {
				syscall.Write(null, []byte("private-payload"))
				runtime.Gosched()
			}
		}()
	}
	wg.Wait()
	for i, id := range ids {
		fmt.Println(id, writes(i))
	}
}

func writes(i int) int { return 100 + 7*i }
