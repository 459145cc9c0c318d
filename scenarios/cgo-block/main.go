//go:build unix && cgo

// A C library waits for a reply that never comes. To the runtime this is a system
// call, but no deadline or context of Go's can reach it, and it keeps its thread.
package main

/*
#include <poll.h>
#include <unistd.h>

// await_reply waits for ever if timeout_ms is negative.
static int await_reply(int timeout_ms) {
	int ends[2];
	if (pipe(ends) != 0) {
		return -1;
	}
	struct pollfd reply = {.fd = ends[0], .events = POLLIN};
	return poll(&reply, 1, timeout_ms);
}
*/
import "C"

import (
	"flag"
	"fmt"
)

func main() {
	timeout := flag.Int("timeout", -1, "the C call's own time-out, in milliseconds")
	flag.Parse()

	replies := make(chan int)
	go query(*timeout, replies)
	fmt.Printf("replies=%d\n", <-replies)
}

func query(timeout int, replies chan<- int) {
	n := C.await_reply(C.int(timeout))
	replies <- int(n)
}
