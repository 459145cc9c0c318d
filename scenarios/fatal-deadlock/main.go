//go:build unix

// Main blocks for ever, beside one other thing.
package main

import (
	"flag"
	"fmt"
	"io"
	"log"
	"os"
	"os/signal"
	"runtime"
	"runtime/trace"
	"time"
)

func main() {
	with := flag.String("with", "", "sleeper, poller, signal, trace or ticker")
	flag.Parse()
	defer func() { fmt.Printf("deferred=%v\n", recover()) }()

	switch *with {
	case "sleeper":
		go time.Sleep(time.Hour)
	case "poller":
		r, w, err := os.Pipe()
		if err != nil {
			log.Fatal(err)
		}
		defer runtime.KeepAlive(w)
		go func() { log.Fatal(io.ReadAll(r)) }()
	case "signal":
		signals := make(chan os.Signal, 1)
		signal.Notify(signals, os.Interrupt)
		signal.Stop(signals)
	case "trace":
		if err := trace.Start(io.Discard); err != nil {
			log.Fatal(err)
		}
	case "ticker":
		defer time.NewTicker(time.Second).Stop()
	}
	fmt.Println("blocking=true")
	<-make(chan struct{})
}
