package vm

import (
	"bufio"
	"context"
	"encoding/gob"
	"errors"
	"fmt"
	"io"
	"os"
	"os/exec"
	"path/filepath"
	"runtime"
	"slices"
	"strconv"
	"strings"
	"time"

	"golang.org/x/sys/unix"

	"github.com/hangreport/hangreport/collect/bundle"
	"github.com/hangreport/hangreport/collect/internal/guard"
)

const qemu = "qemu-system-x86_64"

// Check says why a machine could not be started, before anything is built.
func Check(c Config) error {
	if runtime.GOARCH != "amd64" {
		return errors.New("other kernels can be booted only on amd64")
	}
	if _, err := exec.LookPath(qemu); err != nil {
		return errors.New(qemu + " is not on PATH: install QEMU (apt-get install qemu-system-x86, dnf install qemu-system-x86, apk add qemu-system-x86_64)")
	}
	image, err := os.Open(c.Kernel)
	if err != nil {
		return fmt.Errorf("the kernel image: %w", err)
	}
	defer image.Close()
	if _, err := image.Read(make([]byte, 1)); err != nil {
		return fmt.Errorf("%s is not a kernel image: %w", c.Kernel, err)
	}
	return nil
}

func arguments(c Config, initramfs string, line uintptr) []string {
	// Without RDRAND, getrandom blocks for over a second after boot.
	accelerator, cpu := "tcg", "qemu64,+rdrand"
	if c.Machine == bundle.KVM {
		accelerator, cpu = "kvm", "host"
	}
	return []string{
		qemu, "-accel", accelerator, "-cpu", cpu, "-smp", strconv.Itoa(c.CPUs), "-m", strconv.Itoa(c.MemoryMiB),
		"-nodefaults", "-no-user-config", "-nic", "none", "-display", "none", "-no-reboot",
		"-kernel", c.Kernel, "-initrd", initramfs,
		// Without tsc=reliable some kernels choose HPET, and then make a system call to read the clock.
		"-append", "console=ttyS0 quiet panic=-1 tsc=reliable no_timer_check rdinit=" + initPath,
		"-chardev", "stdio,id=console,signal=off", "-serial", "chardev:console",
		"-chardev", fmt.Sprintf("socket,id=line,fd=%d", line), "-serial", "chardev:line",
	}
}

// Boot runs a guest to its end, and copies each of its channels to a writer, if there is one.
// The end of ctx asks a guest that has booted to finish, and is then no error.
func Boot(ctx context.Context, c Config, writers map[Channel]io.Writer) error {
	initramfs := filepath.Join(c.Scratch, "initramfs.cpio")
	if err := Check(c); err != nil {
		return err
	}
	if err := writeInitramfs(ctx, initramfs, c); err != nil {
		return err
	}
	ends, err := unix.Socketpair(unix.AF_UNIX, unix.SOCK_STREAM|unix.SOCK_CLOEXEC|unix.SOCK_NONBLOCK, 0)
	if err != nil {
		return err
	}
	line, theirs := os.NewFile(uintptr(ends[0]), "line"), os.NewFile(uintptr(ends[1]), "line")
	defer line.Close()
	console := &tail{}
	command := guard.Command{Stdout: console, Stderr: console, Inherit: []*os.File{theirs}}
	command.Path, _ = exec.LookPath(qemu)
	command.Args = arguments(c, initramfs, command.Descriptor(0))
	process, err := guard.Start(command)
	if err = errors.Join(err, theirs.Close()); err != nil {
		return err
	}
	booted, err := listen(ctx, line, c.Patience, writers)
	process.Close()
	var failure guestFailure
	switch {
	case err == nil || errors.As(err, &failure):
		return err
	case ctx.Err() != nil && !booted:
		return context.Cause(ctx)
	case errors.Is(err, os.ErrDeadlineExceeded) && !booted:
		err = fmt.Errorf("the guest did not boot within %v", c.Patience)
	case errors.Is(err, os.ErrDeadlineExceeded):
		err = fmt.Errorf("the guest was silent for %v", c.Patience)
	case !booted:
		err = errors.New("the guest did not boot")
	default:
		err = errors.New("the guest went down before it had finished")
	}
	return fmt.Errorf("%w. The end of its console:\n%s", err, console.lastLines())
}

// A guestFailure is an error that the guest's init reported, in a guest that works.
type guestFailure string

func (f guestFailure) Error() string { return string(f) }

func listen(ctx context.Context, line *os.File, patience time.Duration, writers map[Channel]io.Writer) (booted bool, err error) {
	stop := context.AfterFunc(ctx, func() { _ = line.Close() })
	defer func() { stop() }()
	decoder, failure := gob.NewDecoder(bufio.NewReader(line)), ""
	for {
		var m message
		if err := errors.Join(line.SetReadDeadline(time.Now().Add(patience)), decoder.Decode(&m)); err != nil {
			return booted, err
		}
		if !booted && stop() {
			booted, stop = true, context.AfterFunc(ctx, func() { _, _ = line.Write([]byte{0}) })
		}
		switch w := writers[m.Channel]; {
		case m.Channel == Failure:
			failure += string(m.Data)
		case m.Channel == done && failure != "":
			return booted, guestFailure(failure)
		case m.Channel == done:
			return booted, nil
		case w != nil:
			if _, err := w.Write(m.Data); err != nil && m.Channel == Result {
				return booted, guestFailure(err.Error())
			}
		}
	}
}

// A tail keeps the end of what is written to it.
type tail struct{ text []byte }

func (t *tail) Write(p []byte) (int, error) {
	const kept = 32 << 10
	t.text = append(t.text[max(len(t.text)-kept, 0):], p...)
	return len(p), nil
}

// lastLines also has the line that names a panic, which a long backtrace follows.
func (t *tail) lastLines() string {
	const shown = 15
	lines := strings.FieldsFunc(string(t.text), func(r rune) bool { return r == '\n' || r == '\r' })
	if len(lines) == 0 {
		return "  (it printed nothing)"
	}
	last := lines[max(len(lines)-shown, 0):]
	if i := slices.IndexFunc(lines, func(line string) bool { return strings.Contains(line, "Kernel panic") }); i >= 0 && i < len(lines)-shown {
		last = slices.Concat(lines[max(i-2, 0):i+1], []string{"..."}, last)
	}
	return "  " + strings.Join(last, "\n  ")
}
