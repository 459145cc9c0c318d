// A search asks fifty replicas, takes the first answer, and waits for the rest to end.
package main

import (
	"flag"
	"fmt"
	"sync"
	"time"
)

func main() {
	room := flag.Int("room", 0, "the channel's capacity")
	flag.Parse()
	go flushMetrics()

	answers := make(chan int, *room)
	var replicas sync.WaitGroup
	for id := range 50 {
		replicas.Go(func() { answer(id, answers) })
	}
	<-answers
	fmt.Println("answered=true")
	replicas.Wait()
	fmt.Println("finished=true")
}

func answer(id int, answers chan<- int) {
	answers <- id
}

func flushMetrics() {
	ticker := time.NewTicker(100 * time.Millisecond)
	for {
		<-ticker.C
	}
}
