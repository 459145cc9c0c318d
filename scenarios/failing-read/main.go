//go:build linux

// One read, of a descriptor that may not be open.
package main

import (
	"flag"
	"fmt"
	"syscall"
)

func main() {
	fd := flag.Int("fd", 100, "the descriptor to read")
	flag.Parse()

	_, err := syscall.Read(*fd, make([]byte, 64))
	fmt.Printf("error=%v\n", err)
}
