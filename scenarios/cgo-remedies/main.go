//go:build linux && cgo

// Thirty-two requests go to a slow C library, in one of four ways.
package main

/*
#include <stdint.h>
void library_start(void);
void library_recover(void);
void lookup(void);
void lookup_queued(uintptr_t handle);
void lookup_on_thread(uintptr_t handle);
*/
import "C"

import (
	"flag"
	"fmt"
	"runtime"
	"runtime/cgo"
	"runtime/pprof"
	"sync"
	"time"
)

const requests = 32

var places = make(chan struct{}, 4)

func main() {
	way := flag.String("way", "", "locked, pool, callback or thread-each")
	reply := flag.Bool("reply", false, "let the library answer")
	flag.Parse()

	C.library_start()
	var started, callers sync.WaitGroup
	started.Add(requests)
	for range requests {
		callers.Go(func() { started.Done(); request(*way) })
	}
	started.Wait()
	runtime.GC()
	if *reply {
		C.library_recover()
		callers.Wait()
		fmt.Printf("replies=%d\n", requests)
		return
	}
	fmt.Printf("runtime_threads=%d\nwaiting=%d\n", pprof.Lookup("threadcreate").Count(), requests)
	time.Sleep(time.Hour)
}

func request(way string) {
	switch way {
	case "locked":
		runtime.LockOSThread()
		defer runtime.UnlockOSThread()
		C.lookup()
	case "pool":
		places <- struct{}{}
		defer func() { <-places }()
		C.lookup()
	case "callback":
		await(func(handle C.uintptr_t) { C.lookup_queued(handle) })
	case "thread-each":
		await(func(handle C.uintptr_t) { C.lookup_on_thread(handle) })
	}
}

func await(submit func(C.uintptr_t)) {
	done := make(chan struct{})
	handle := cgo.NewHandle(done)
	defer handle.Delete()
	submit(C.uintptr_t(handle))
	<-done
}

//export answered
func answered(handle C.uintptr_t) { close(cgo.Handle(handle).Value().(chan struct{})) }
