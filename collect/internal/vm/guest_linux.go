package vm

import (
	"context"
	"encoding/gob"
	"errors"
	"fmt"
	"io"
	"os"
	"time"

	"golang.org/x/sys/unix"
)

// Serve returns at once unless this process is a guest's init. Then it sets the
// system up, does the work, and waits for the host to end the machine.
func Serve(work func(context.Context, *Line) error) {
	if os.Getpid() != 1 || os.Args[0] != initPath {
		return
	}
	port, err := setUp()
	if err != nil {
		fmt.Fprintln(os.Stderr, "hangreport:", err)
		os.Exit(1) // the kernel panics, and the host shows the console
	}
	line := &Line{encoder: gob.NewEncoder(port)}
	ctx, finish := context.WithCancel(context.Background())
	go func() {
		_, _ = port.Read(make([]byte, 1))
		finish()
	}()
	go func() {
		for line.send(message{}) == nil {
			time.Sleep(time.Second)
		}
	}()
	if err := work(ctx, line); err != nil {
		_, _ = io.WriteString(line.Writer(Failure), err.Error())
	}
	_ = line.send(message{Channel: done})
	for {
		time.Sleep(time.Hour)
	}
}

func setUp() (*os.File, error) {
	for _, m := range []struct{ kind, dir string }{{"proc", "/proc"}, {"sysfs", "/sys"}, {"devtmpfs", "/dev"}} {
		if err := unix.Mount(m.kind, m.dir, m.kind, 0, ""); err != nil {
			return nil, fmt.Errorf("mounting %s, which the kernel must have built in: %w", m.kind, err)
		}
	}
	// A kernel may lack either, and the program may not need it.
	_ = unix.Mount("cgroup2", "/sys/fs/cgroup", "cgroup2", 0, "")
	_ = raiseLoopback()

	port, err := os.OpenFile("/dev/ttyS1", os.O_RDWR|unix.O_NOCTTY, 0)
	if err != nil {
		return nil, err
	}
	raw := unix.Termios{Cflag: unix.CS8 | unix.CREAD | unix.CLOCAL | unix.B115200}
	raw.Cc[unix.VMIN] = 1
	return port, errors.Join(unix.IoctlSetTermios(int(port.Fd()), unix.TCSETS, &raw), os.Setenv("PATH", "/bin"))
}

func raiseLoopback() error {
	socket, err := unix.Socket(unix.AF_INET, unix.SOCK_DGRAM|unix.SOCK_CLOEXEC, 0)
	if err != nil {
		return err
	}
	request, err := unix.NewIfreq("lo")
	if err == nil {
		request.SetUint16(unix.IFF_UP)
		err = unix.IoctlIfreq(socket, unix.SIOCSIFFLAGS, request)
	}
	return errors.Join(err, unix.Close(socket))
}
