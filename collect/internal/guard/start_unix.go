//go:build unix

package guard

import (
	"encoding/gob"
	"errors"
	"fmt"
	"os"
	"os/exec"
	"syscall"
	"time"
)

// firstInherited is out of the way of the low numbers, which a program may count
// on, and under the smallest usual limit on descriptors.
const firstInherited = 200

// Descriptor returns the number under which the process has Inherit[i].
func (c Command) Descriptor(i int) uintptr { return uintptr(firstInherited + i) }

// A Process runs under a guardian: a second copy of this executable that is its
// parent, and that ends it when the pipe from hangreport closes.
type Process struct {
	pid    int
	exit   Exit
	exited chan struct{}

	guardian *exec.Cmd
	pipe     *os.File
	orders   *gob.Encoder
}

// Start starts a command. The caller must Close the result.
func Start(c Command) (*Process, error) {
	self, err := os.Executable()
	if err != nil {
		return nil, err
	}
	ordersIn, ordersOut, err := os.Pipe()
	if err != nil {
		return nil, err
	}
	newsIn, newsOut, err := os.Pipe()
	if err != nil {
		return nil, errors.Join(err, ordersIn.Close(), ordersOut.Close())
	}
	p := &Process{exited: make(chan struct{}), pipe: ordersOut, orders: gob.NewEncoder(ordersOut)}
	p.guardian = &exec.Cmd{
		Path: self, Args: []string{guardianName}, Env: []string{},
		Stdin: c.Stdin, Stdout: c.Stdout, Stderr: c.Stderr,
		ExtraFiles: append([]*os.File{ordersIn, newsOut}, c.Inherit...),
		WaitDelay:  drainTime,
		// In a session of its own, the process does not get the terminal's
		// Ctrl-C before we have its evidence, and can still read the terminal.
		SysProcAttr: &syscall.SysProcAttr{Setsid: true},
	}
	err = errors.Join(p.guardian.Start(), ordersIn.Close(), newsOut.Close())
	if err == nil {
		// Environ drops earlier duplicates, as Start would.
		env := (&exec.Cmd{Env: c.Env, Dir: c.Dir}).Environ()
		err = p.orders.Encode(charge{Path: c.Path, Args: c.Args, Dir: c.Dir, Env: env, Inherited: len(c.Inherit)})
	}
	news := gob.NewDecoder(newsIn)
	var born birth
	if err == nil {
		err = news.Decode(&born)
	}
	if err == nil && born.Failure != "" {
		err = errors.New(born.Failure)
	}
	if err != nil {
		_ = errors.Join(newsIn.Close(), ordersOut.Close(), p.guardian.Wait())
		return nil, fmt.Errorf("starting %s: %w", c.Path, err)
	}
	p.pid = born.PID
	go func() {
		defer close(p.exited)
		defer newsIn.Close()
		if news.Decode(&p.exit) != nil {
			p.exit = Exit{Code: -1, Signal: "SIGKILL", Time: time.Now()} // it died with its guardian
		}
	}()
	return p, nil
}

// Signal sends a signal through the guardian, which knows whether the id is still the process's.
func (p *Process) Signal(signal syscall.Signal) error { return p.orders.Encode(signal) }

// Close kills whatever is left, and waits for it and for its output.
func (p *Process) Close() {
	_ = errors.Join(p.pipe.Close(), p.guardian.Wait()) // Exit has what matters
	<-p.exited
}
