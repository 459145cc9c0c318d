// Starts goroutines on one P without letting any run, and then notes their order.
package main

import (
	"flag"
	"fmt"
	"runtime"
	"slices"
	"sync"
	"sync/atomic"
	"time"
)

func main() {
	n := flag.Int("n", 5, "how many goroutines to start")
	hold := flag.Bool("hold", false, "never let them run, so that schedtrace shows the queues")
	flag.Parse()

	if *hold {
		fmt.Println("holding=true")
	}
	order, undisturbed := make([]int, *n), false
	for !undisturbed {
		for range 3 {
			runtime.Gosched() // empties the queues
		}
		time.Sleep(time.Millisecond) // begins a fresh time slice
		undisturbed = run(order, *hold)
	}
	if *n <= 10 {
		fmt.Printf("order=%v\n", order)
		return
	}
	first := slices.Index(order, 0)
	fmt.Printf("from_0_to_1=%d\nfrom_0_to_255=%d\n", slices.Index(order, 1)-first, slices.Index(order, 255)-first)
}

// run reports false if a busy machine had it preempted before it had started them all.
func run(order []int, hold bool) bool {
	var ran atomic.Int32
	var all sync.WaitGroup
	all.Add(len(order))
	for id := range order {
		go func() {
			order[ran.Add(1)-1] = id
			all.Done()
		}()
	}
	undisturbed := ran.Load() == 0
	for hold && ran.Load() == 0 { // with no call in it, only a signal could preempt this
		continue
	}
	all.Wait()
	return undisturbed && !hold
}
