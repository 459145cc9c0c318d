//go:build unix

// Has a shell stop this process, as an operator might.
package main

import (
	"flag"
	"fmt"
	"log"
	"os/exec"
)

func main() {
	resume := flag.Bool("continue", false, "have the shell let it go on again")
	flag.Parse()

	script := "kill -STOP $PPID"
	if *resume {
		script += "; sleep 0.2; kill -CONT $PPID"
	}
	fmt.Println("stopping=true")
	if err := exec.Command("sh", "-c", script).Run(); err != nil {
		log.Fatal(err)
	}
	fmt.Println("resumed=true")
}
