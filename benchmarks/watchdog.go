//go:build unix

package main

import (
	"errors"
	"fmt"
	"os/exec"
)

// watchdog measures what it costs the example service to answer a fixed number of requests, as fast as it can.
func (b *bench) watchdog() {
	fmt.Print("| The example service | Its CPU time | Time to answer all |\n| --- | ---: | ---: |\n")
	stalls := b.path("stalls")
	settings := [][]string{{"-dir="}, {"-dir", stalls}, {"-dir", stalls, "-no-trace"}}
	walls := make([][]usage, len(settings))
	cpus := inTurn(5**rounds, len(settings), func(i int) usage {
		cpu, wall := b.serve(settings[i])
		walls[i] = append(walls[i], wall)
		return cpu
	})
	for i, name := range []string{"With the watchdog", "With `NoTrace`"} {
		if b.err == nil {
			fmt.Printf("| %s | %s | %s |\n", name, slowdown(cpus[i+1], cpus[0]), slowdown(walls[i+1], walls[0]))
		}
	}
}

func (b *bench) serve(flags []string) (cpu, wall usage) {
	if b.err != nil {
		return cpu, wall
	}
	service, client := exec.Command(b.path("watchdog"), append(flags, "-listen", "127.0.0.1:0")...), exec.Command(b.path("subject"), "ask", "12000")
	if client.Stdin, b.err = service.StdoutPipe(); b.err == nil {
		b.err = service.Start()
	}
	if b.err != nil {
		return cpu, wall
	}
	out, err := client.Output()
	_, unread := fmt.Sscan(string(out), &wall.seconds)
	b.err = errors.Join(err, unread, service.Process.Kill())
	_ = service.Wait() // it was killed
	cpu.seconds = (service.ProcessState.UserTime() + service.ProcessState.SystemTime()).Seconds()
	return cpu, wall
}
