//go:build unix

package guard

import (
	"encoding/gob"
	"errors"
	"os"
	"os/signal"
	"runtime"
	"syscall"
	"time"

	"golang.org/x/sys/unix"
)

const guardianName = "hangreport-guardian"

// The guardian's descriptors. Those to pass on follow them.
const (
	ordersFD = 3 + iota
	newsFD
	firstPassedFD
)

// A charge is what the guardian is told to start. Signals to send follow it.
type charge struct {
	Path, Dir string
	Args, Env []string
	Inherited int
}

// A birth is the guardian's first news. An Exit follows it.
type birth struct {
	PID     int
	Failure string
}

// Whatever program links this package can serve as its own guardian.
func init() {
	if len(os.Args) == 1 && os.Args[0] == guardianName {
		guardian()
		syscall.Exit(0) // without the exit hooks of -race and -cover
	}
}

func guardian() {
	// The child's parent-death signal is tied to the thread that starts it.
	runtime.LockOSThread()
	// Only the pipe ends a guardian. Unlike an ignored signal, a caught one is not inherited.
	signal.Notify(make(chan os.Signal, 1), syscall.SIGINT, syscall.SIGTERM, syscall.SIGHUP, syscall.SIGQUIT)
	children := make(chan os.Signal, 1)
	signal.Notify(children, syscall.SIGCHLD)
	orders := gob.NewDecoder(os.NewFile(ordersFD, "orders"))
	news := gob.NewEncoder(os.NewFile(newsFD, "news"))

	var c charge
	if orders.Decode(&c) != nil {
		return
	}
	pid, err := spawn(c)
	if err != nil {
		_ = news.Encode(birth{Failure: err.Error()})
		return
	}
	_ = news.Encode(birth{PID: pid}) // if hangreport is gone, the orders end too

	signals := make(chan syscall.Signal)
	go func() {
		defer close(signals)
		for s := syscall.Signal(0); orders.Decode(&s) == nil; {
			signals <- s
		}
	}()
	w := ward{pid: pid, news: news}
	for {
		select {
		case <-children:
			w.reap()
		case s, open := <-signals:
			if !open {
				w.endAll()
				return
			}
			if !w.reaped {
				_ = syscall.Kill(pid, s)
			}
		}
	}
}

func spawn(c charge) (int, error) {
	const closed = ^uintptr(0)
	files := []uintptr{0, 1, 2}
	for fd := ordersFD; fd < firstPassedFD+c.Inherited; fd++ {
		syscall.CloseOnExec(fd)
	}
	for i := range c.Inherited {
		for len(files) < firstInherited {
			files = append(files, closed)
		}
		files = append(files, uintptr(firstPassedFD+i))
	}
	pid, err := syscall.ForkExec(c.Path, c.Args, &syscall.ProcAttr{Dir: c.Dir, Env: c.Env, Files: files, Sys: adoptOrphans()})
	// Our copies would hide the end of the child's pipes from both sides.
	for _, fd := range files {
		if fd != closed {
			_ = syscall.Close(int(fd))
		}
	}
	return pid, err
}

// A ward is the guardian's child. One goroutine both reaps and signals, so that
// no signal goes to an id that has been given to a stranger.
type ward struct {
	pid    int
	reaped bool
	news   *gob.Encoder
}

// reap collects dead children, and reports whether any are left.
func (w *ward) reap() bool {
	for {
		var status syscall.WaitStatus
		pid, err := syscall.Wait4(-1, &status, syscall.WNOHANG, nil)
		if errors.Is(err, syscall.EINTR) {
			continue
		}
		if pid <= 0 {
			return err == nil
		}
		if pid == w.pid && (status.Exited() || status.Signaled()) {
			w.reaped = true
			exit := Exit{Code: status.ExitStatus(), Time: time.Now()}
			if status.Signaled() {
				exit.Signal = unix.SignalName(status.Signal())
			}
			_ = w.news.Encode(exit)
		}
	}
}

// endAll gives up on a process that the kernel will not release, as on a dead mount.
func (w *ward) endAll() {
	deadline := time.Now().Add(5 * time.Second)
	for {
		killDescendants(w)
		if !w.reap() || time.Now().After(deadline) {
			return
		}
		time.Sleep(time.Millisecond)
	}
}
