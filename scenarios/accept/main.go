//go:build linux

// Fifty goroutines each wait for a connection on the loopback interface. None comes.
package main

import (
	"flag"
	"fmt"
	"log"
	"net"
	"sync"
	"syscall"
	"time"
)

const listeners = 50

func main() {
	raw := flag.Bool("raw", false, "use package syscall, not package net")
	flag.Parse()

	accept := acceptThroughNet
	if *raw {
		accept = acceptRaw
	}
	var listening sync.WaitGroup
	listening.Add(listeners)
	for range listeners {
		go func() { log.Fatal("accept ended: ", accept(listening.Done)) }()
	}
	listening.Wait()
	fmt.Printf("accepting=%d\n", listeners)
	time.Sleep(time.Hour)
}

func acceptThroughNet(ready func()) error {
	listener, err := net.Listen("tcp4", "127.0.0.1:0")
	if err != nil {
		return err
	}
	ready()
	_, err = listener.Accept()
	return err
}

func acceptRaw(ready func()) error {
	fd, err := syscall.Socket(syscall.AF_INET, syscall.SOCK_STREAM, 0)
	if err != nil {
		return err
	}
	if err := syscall.Bind(fd, &syscall.SockaddrInet4{Addr: [4]byte{127, 0, 0, 1}}); err != nil {
		return err
	}
	if err := syscall.Listen(fd, 1); err != nil {
		return err
	}
	ready()
	_, _, err = syscall.Accept(fd)
	return err
}
