//go:build linux && cgo

// Times round trips of one byte over a socket pair, in Go and in C.
package main

/*
#include <pthread.h>
#include <stdint.h>
#include <sys/epoll.h>
#include <time.h>
#include <unistd.h>

static int watch(int fd) {
	int poller = epoll_create1(0);
	struct epoll_event event = {.events = EPOLLIN};
	epoll_ctl(poller, EPOLL_CTL_ADD, fd, &event);
	return poller;
}

static int receive(int poller, int fd) {
	struct epoll_event event;
	char byte;
	while (epoll_wait(poller, &event, 1, -1) != 1) {}
	return read(fd, &byte, 1) == 1;
}

static void *echo(void *arg) {
	int fd = (intptr_t)arg, poller = watch(fd);
	while (receive(poller, fd) && write(fd, "x", 1) == 1) {}
	return NULL;
}

static int64_t now(void) {
	struct timespec t;
	clock_gettime(CLOCK_MONOTONIC, &t);
	return t.tv_sec * 1000000000LL + t.tv_nsec;
}

// ping returns how many of the trips it made.
static int ping(int near, int far, int64_t *times, int trips) {
	pthread_t thread;
	if (pthread_create(&thread, NULL, echo, (void *)(intptr_t)far) != 0) return 0;
	int poller = watch(near), done = 0;
	for (; done < trips; done++) {
		int64_t start = now();
		if (write(near, "x", 1) != 1 || !receive(poller, near)) break;
		times[done] = now() - start;
	}
	return done;
}
*/
import "C"

import (
	"flag"
	"fmt"
	"log"
	"os"
	"slices"
	"syscall"
	"time"
)

func main() {
	inC := flag.Bool("c", false, "use threads of C")
	flag.Parse()

	ends, err := syscall.Socketpair(syscall.AF_UNIX, syscall.SOCK_STREAM|syscall.SOCK_NONBLOCK, 0)
	if err != nil {
		log.Fatal(err)
	}
	times := make([]int64, 500)
	if *inC {
		times = times[:C.ping(C.int(ends[0]), C.int(ends[1]), (*C.int64_t)(&times[0]), C.int(len(times)))]
	} else {
		ping(os.NewFile(uintptr(ends[0]), "near"), os.NewFile(uintptr(ends[1]), "far"), times)
	}
	slices.Sort(times)
	fmt.Printf("trips=%d\np50_ns=%d\np99_ns=%d\n", len(times), times[len(times)/2], times[len(times)*99/100])
}

func ping(near, far *os.File, times []int64) {
	go func() {
		for b := make([]byte, 1); ; check(far.Write(b)) {
			check(far.Read(b))
		}
	}()
	b := make([]byte, 1)
	for i := range times {
		start := time.Now()
		check(near.Write(b))
		check(near.Read(b))
		times[i] = int64(time.Since(start))
	}
}

func check(_ int, err error) {
	if err != nil {
		log.Fatal(err)
	}
}
