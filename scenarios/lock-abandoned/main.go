// A withdrawal that is refused returns with the account still locked.
package main

import (
	"flag"
	"fmt"
	"sync"
)

type account struct {
	mu      sync.Mutex
	balance int
}

func main() {
	fixed := flag.Bool("fixed", false, "defer the unlock")
	flag.Parse()

	a := &account{balance: 10}
	withdraw := a.withdraw
	if *fixed {
		withdraw = a.withdrawSafely
	}
	fmt.Printf("first=%t\n", withdraw(100))
	fmt.Printf("second=%t\n", withdraw(5))
}

func (a *account) withdraw(amount int) bool {
	a.mu.Lock()
	if amount > a.balance {
		return false
	}
	a.balance -= amount
	a.mu.Unlock()
	return true
}

func (a *account) withdrawSafely(amount int) bool {
	a.mu.Lock()
	defer a.mu.Unlock()
	if amount > a.balance {
		return false
	}
	a.balance -= amount
	return true
}
