// Measures how late timers fire, beside some other load.
package main

import (
	"context"
	"flag"
	"fmt"
	"runtime"
	"runtime/trace"
	"slices"
	"sync"
	"time"
)

var length = flag.Duration("length", time.Millisecond, "each timer's length")

func main() {
	load := flag.String("load", "", "busy, gc, storm, crowd or after-func")
	timers := flag.Int("timers", 100, "how many to set")
	flag.Parse()

	switch *load {
	case "busy":
		go compute()
	case "gc":
		go collect(growList())
	}
	late := make([]time.Duration, *timers)
	var pending sync.WaitGroup
	together := time.Now().Add(*length)
	for i := range late {
		switch *load {
		case "storm":
			pending.Go(func() { late[i] = wait(time.Until(together)) })
		case "crowd":
			pending.Go(func() { late[i] = wait(*length) })
		case "after-func":
			pending.Add(1)
			due := time.Now().Add(*length)
			time.AfterFunc(*length, func() { late[i] = time.Since(due); pending.Done() })
			if i%500 == 499 {
				time.Sleep(time.Millisecond)
			}
		default:
			late[i] = wait(*length)
		}
	}
	pending.Wait()
	slices.Sort(late)
	early, _ := slices.BinarySearch(late, 0)
	fmt.Printf("fired=%d\nearly=%d\n", len(late), early)
	fmt.Printf("late_p50_us=%d\nlate_max_us=%d\n", late[len(late)/2].Microseconds(), late[len(late)-1].Microseconds())
}

func wait(d time.Duration) (late time.Duration) {
	trace.Log(context.Background(), "sleep", d.String())
	due := time.Now().Add(d)
	<-time.After(d)
	return time.Since(due)
}

func compute() {
	for {
		continue
	}
}

type node struct{ next *node }

// growList gives the collector a million pointers to follow.
func growList() (head *node) {
	for range 1_000_000 {
		head = &node{head}
	}
	return head
}

func collect(live *node) {
	for {
		runtime.GC()
		runtime.KeepAlive(live)
	}
}
