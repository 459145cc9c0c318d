package guard

import (
	"errors"
	"fmt"
	"os/exec"
	"syscall"
	"time"
	"unsafe"

	"golang.org/x/sys/windows"
)

// Descriptor returns the handle under which the process has Inherit[i].
func (c Command) Descriptor(i int) uintptr { return c.Inherit[i].Fd() }

// A Process runs in a job object, which the system empties when hangreport's handle closes.
type Process struct {
	pid    int
	exit   Exit
	exited chan struct{}

	job windows.Handle
}

// Start starts a command. The caller must Close the result.
func Start(c Command) (*Process, error) {
	attr := &syscall.SysProcAttr{CreationFlags: windows.CREATE_NEW_PROCESS_GROUP} // keeps Ctrl-C from it
	for _, f := range c.Inherit {
		if err := windows.SetHandleInformation(windows.Handle(f.Fd()), windows.HANDLE_FLAG_INHERIT, windows.HANDLE_FLAG_INHERIT); err != nil {
			return nil, err
		}
		attr.AdditionalInheritedHandles = append(attr.AdditionalInheritedHandles, syscall.Handle(f.Fd()))
	}
	cmd := &exec.Cmd{
		Path: c.Path, Args: c.Args, Dir: c.Dir, Env: c.Env,
		Stdin: c.Stdin, Stdout: c.Stdout, Stderr: c.Stderr, WaitDelay: drainTime, SysProcAttr: attr,
	}
	if err := cmd.Start(); err != nil {
		return nil, fmt.Errorf("starting %s: %w", c.Path, err)
	}
	p := &Process{pid: cmd.Process.Pid, exited: make(chan struct{})}
	var jobErr error
	if err := cmd.Process.WithHandle(func(h uintptr) { p.job, jobErr = confine(windows.Handle(h)) }); err != nil || jobErr != nil {
		return nil, errors.Join(err, jobErr, cmd.Process.Kill(), cmd.Wait())
	}
	go func() {
		defer close(p.exited)
		_ = cmd.Wait() // ProcessState has what matters
		p.exit = Exit{Code: cmd.ProcessState.ExitCode(), Time: time.Now()}
	}()
	return p, nil
}

func confine(process windows.Handle) (windows.Handle, error) {
	job, err := windows.CreateJobObject(nil, nil)
	if err != nil {
		return 0, err
	}
	var limits windows.JOBOBJECT_EXTENDED_LIMIT_INFORMATION
	limits.BasicLimitInformation.LimitFlags = windows.JOB_OBJECT_LIMIT_KILL_ON_JOB_CLOSE
	_, err = windows.SetInformationJobObject(job, windows.JobObjectExtendedLimitInformation,
		uintptr(unsafe.Pointer(&limits)), uint32(unsafe.Sizeof(limits)))
	return job, errors.Join(err, windows.AssignProcessToJobObject(job, process))
}

// Signal fails: Windows has no signal that makes a Go program print its goroutines.
func (p *Process) Signal(syscall.Signal) error { return errors.ErrUnsupported }

// Close kills whatever is left, and waits for it and for its output.
func (p *Process) Close() {
	_ = windows.CloseHandle(p.job)
	<-p.exited
}
