// Two goroutines take twenty turns on one P, and each spins until its turn comes.
package main

import (
	"flag"
	"fmt"
	"runtime"
	"sync"
	"sync/atomic"
)

func main() {
	yield := flag.Bool("yield", false, "call Gosched while waiting")
	flag.Parse()

	var turn atomic.Int32
	var players sync.WaitGroup
	players.Go(func() { play(&turn, 0, *yield) })
	players.Go(func() { play(&turn, 1, *yield) })
	players.Wait()
	fmt.Printf("turns=%d\n", turn.Load())
}

func play(turn *atomic.Int32, side int32, yield bool) {
	for range 10 {
		for turn.Load()%2 != side {
			if yield {
				runtime.Gosched()
			}
		}
		turn.Add(1)
	}
}
