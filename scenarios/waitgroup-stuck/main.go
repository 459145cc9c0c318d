// Three workers are counted, and one of them returns early.
package main

import (
	"flag"
	"fmt"
	"sync"
)

func main() {
	fixed := flag.Bool("fixed", false, "let the WaitGroup count for itself")
	flag.Parse()

	var workers sync.WaitGroup
	for _, name := range []string{"logo", "", "banner"} {
		if *fixed {
			workers.Go(func() { resize(name) })
			continue
		}
		workers.Add(1)
		go func() {
			if !resize(name) {
				return
			}
			workers.Done()
		}()
	}
	workers.Wait()
	fmt.Println("finished=true")
}

func resize(name string) (done bool) {
	fmt.Printf("resizing %q\n", name)
	return name != ""
}
