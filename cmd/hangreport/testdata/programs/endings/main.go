// The program ends, or fails to, in the way that its argument names.
package main

import (
	"fmt"
	"io"
	"os"
	"os/exec"
	"os/signal"
	"runtime"
	"runtime/trace"
	"strings"
	"syscall"
	"time"
)

func lastWords() {
	time.Sleep(time.Millisecond)
}

func spin() {
	for {
	}
}

func readPipe() {
	var pipe [2]int
	syscall.Pipe(pipe[:])
	fmt.Println("ready")
	syscall.Read(pipe[0], make([]byte, 1))
}

func speak() {
	done := make(chan bool)
	go func() {
		lastWords()
		close(done)
	}()
	<-done
}

func main() {
	switch os.Args[1] {
	case "return":
		speak()
	case "exit":
		speak()
		os.Exit(7)
	case "panic":
		time.Sleep(1200 * time.Millisecond) // past the tracer's own first generation
		panic("private-panic-value")
	case "timer":
		<-time.After(time.Second)
		fmt.Println("woke")
	case "callback":
		done := make(chan bool)
		time.AfterFunc(time.Second, func() { close(done) })
		<-done
		fmt.Println("woke")
	case "deadlock":
		<-make(chan bool)
	case "wedge":
		runtime.GOMAXPROCS(1)
		fmt.Println("ready")
		spin()
	case "block":
		readPipe()
	case "catch-quit":
		signal.Notify(make(chan os.Signal, 1), syscall.SIGQUIT)
		readPipe()
	case "daemon":
		child := exec.Command("sleep", "600")
		child.SysProcAttr = &syscall.SysProcAttr{Setsid: true}
		if err := child.Start(); err != nil {
			panic(err)
		}
		fmt.Println("pids", os.Getpid(), child.Process.Pid)
		readPipe()
	case "self-trace":
		trace.Stop() // it has none to stop
		f, _ := os.Create(os.Args[2])
		fmt.Println("start:", trace.Start(f), trace.Start(io.Discard) != nil)
		speak()
		trace.Stop()
		readPipe()
	case "inspect":
		input, _ := io.ReadAll(os.Stdin)
		fmt.Println(string(input), os.Args[2:], strings.Contains(strings.Join(os.Environ(), " "), "HANGREPORT_SHIM"))
	}
}
