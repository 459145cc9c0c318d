// Subject makes the benchmarks' evidence and loads with the real runtime.
package main

import (
	"io"
	"log"
	"os"
	"runtime/trace"
	"strconv"
)

var jobs = map[string]func(n int) error{
	"trace": traceHandovers, "trace-calls": traceCalls,
	"dump": dumpServer, "dump-waiters": dumpWaiters, "dump-cycles": dumpCycles,
	"cpu": timed(compute), "syscalls": timed(callKernel), "http": timed(serveHTTP), "ask": timed(askService),
}

func main() {
	if len(os.Args) != 3 || jobs[os.Args[1]] == nil {
		log.Fatal("usage: subject JOB SIZE")
	}
	n, err := strconv.Atoi(os.Args[2])
	if err == nil && os.Getenv("SUBJECT_TRACES_ITSELF") != "" {
		err = trace.Start(io.Discard)
	}
	if err == nil {
		err = jobs[os.Args[1]](n)
	}
	if err != nil {
		log.Fatal(err)
	}
}
