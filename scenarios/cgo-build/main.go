// Calls C once, and then has nothing left to wait for.
package main

// static int answer(void) { return 42; }
import "C"

import "fmt"

func main() {
	fmt.Printf("answer=%d\n", C.answer())
	select {}
}
