// Measures the stack memory of 2,000 parked goroutines.
package main

import (
	"flag"
	"fmt"
	"runtime/metrics"
	"sync"
)

const goroutines = 2000

func main() {
	depth := flag.Int("depth", 0, "how deep each recurses before it waits")
	flag.Parse()

	const stacks = "/memory/classes/heap/stacks:bytes"
	before := read(stacks)
	var started sync.WaitGroup
	started.Add(goroutines)
	never := make(chan struct{})
	for range goroutines {
		go func() {
			descend(*depth)
			started.Done()
			<-never
		}()
	}
	started.Wait()
	fmt.Printf("stack_bytes_each=%d\n", (read(stacks)-before)/goroutines)
	fmt.Printf("starting_size=%d\n", read("/gc/stack/starting-size:bytes"))
}

func descend(depth int) byte {
	var frame [128]byte
	if depth > 0 {
		frame[depth%len(frame)] = descend(depth - 1)
	}
	return frame[0]
}

func read(name string) uint64 {
	sample := []metrics.Sample{{Name: name}}
	metrics.Read(sample)
	return sample[0].Value.Uint64()
}
