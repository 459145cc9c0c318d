//go:build unix

// The child writes more than a pipe holds, and the parent waits for it before reading.
package main

import (
	"flag"
	"fmt"
	"io"
	"log"
	"os/exec"
)

func main() {
	readFirst := flag.Bool("read-first", false, "read the output before waiting")
	flag.Parse()

	done := make(chan error)
	go func() { done <- export(*readFirst) }()
	if err := <-done; err != nil {
		log.Fatal(err)
	}
}

func export(readFirst bool) error {
	child := exec.Command("dd", "if=/dev/zero", "bs=65536", "count=64")
	output, err := child.StdoutPipe()
	if err != nil {
		return err
	}
	if err := child.Start(); err != nil {
		return err
	}
	fmt.Println("started=true")
	if readFirst {
		n, err := io.Copy(io.Discard, output)
		if err != nil {
			return err
		}
		fmt.Printf("bytes=%d\n", n)
	}
	return child.Wait()
}
