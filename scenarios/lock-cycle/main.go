// Shipping locks the orders and then the stock. Restocking does the reverse.
package main

import (
	"flag"
	"fmt"
	"sync"
)

var orders, stock sync.Mutex

func main() {
	ordered := flag.Bool("ordered", false, "always lock the orders first")
	flag.Parse()

	var workers, halfway sync.WaitGroup
	meet := func() {}
	if *ordered {
		workers.Go(restockInOrder)
	} else {
		// Each waits until the other has its first lock, as bad luck would arrange.
		halfway.Add(2)
		meet = func() { halfway.Done(); halfway.Wait() }
		workers.Go(func() { restock(meet) })
	}
	workers.Go(func() { ship(meet) })
	workers.Wait()
	fmt.Println("finished=true")
}

func ship(meet func()) {
	orders.Lock()
	defer orders.Unlock()
	meet()
	stock.Lock()
	defer stock.Unlock()
}

func restock(meet func()) {
	stock.Lock()
	defer stock.Unlock()
	meet()
	orders.Lock()
	defer orders.Unlock()
}

func restockInOrder() {
	orders.Lock()
	defer orders.Unlock()
	stock.Lock()
	defer stock.Unlock()
}
