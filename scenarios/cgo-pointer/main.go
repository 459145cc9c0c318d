//go:build unix && cgo

// Gives C a token that stands for a channel.
package main

/*
#include <stdint.h>
static void take_pointer(void *token) {}
static void take_int(int *token) {}
static uintptr_t give_back(uintptr_t token) { return token; }
*/
import "C"

import (
	"flag"
	"fmt"
	"runtime/cgo"
	"unsafe"
)

func main() {
	as := flag.String("as", "handle", "pointer, disguised or handle")
	flag.Parse()

	done := make(chan struct{})
	address := unsafe.Pointer(&done)
	switch *as {
	case "pointer":
		C.take_pointer(address)
	case "disguised":
		C.take_int((*C.int)(address))
	case "handle":
		handle := cgo.NewHandle(done)
		defer handle.Delete()
		back := cgo.Handle(C.give_back(C.uintptr_t(handle)))
		fmt.Printf("same_channel=%t\n", back.Value() == done)
	}
	fmt.Printf("passed=%s\n", *as)
}
