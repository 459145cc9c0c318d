package strace

import (
	"bytes"
	"context"
	"errors"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"
	"syscall"

	"github.com/hangreport/hangreport/collect/bundle"
	"github.com/hangreport/hangreport/collect/internal/guard"
)

// Prepare finds strace and proves that it may trace here. If not, it says why.
func Prepare(ctx context.Context, scratch string, all bool) (*Tracer, *bundle.Collector) {
	t, missing := newTracer(scratch, all)
	if missing != nil {
		return nil, missing
	}
	// -DD keeps the target our direct child, with its own id and exit status.
	t.flags = append(t.flags, "-DD", "-q")
	if fast := append(slices.Clip(t.flags), "--seccomp-bpf"); !all && try(ctx, t.path, scratch, fast) == nil {
		t.flags = fast
	} else if err := try(ctx, t.path, scratch, t.flags); err != nil {
		t.Close()
		return nil, unavailable("strace cannot trace here: "+err.Error(),
			"allow ptrace: give a container CAP_SYS_PTRACE, set kernel.yama.ptrace_scope to 1 or less, and do not run under another tracer")
	}
	return t, nil
}

func newTracer(scratch string, all bool) (*Tracer, *bundle.Collector) {
	path, err := exec.LookPath("strace")
	if err != nil {
		return nil, unavailable("strace is not on PATH", "install strace (apt-get install strace, dnf install strace, apk add strace)")
	}
	t := &Tracer{path: path, done: make(chan struct{})}
	t.flags, t.Summary = baseFlags(all)
	if err := t.openPipe(filepath.Join(scratch, "strace.pipe")); err != nil {
		return nil, unavailable(err.Error(), "set TMPDIR to a folder that can hold a named pipe")
	}
	return t, nil
}

// try has strace trace itself printing its version, and wants a log and no complaint.
func try(ctx context.Context, path, scratch string, flags []string) error {
	log := filepath.Join(scratch, "strace.try")
	var complaint bytes.Buffer
	err := guard.Run(ctx, guard.Command{
		Path: path, Args: slices.Concat([]string{"strace"}, flags, []string{"-o", log, "--", path, "-V"}), Stderr: &complaint,
	})
	if lines := strings.Split(strings.TrimSpace(complaint.String()), "\n"); lines[0] != "" {
		return errors.New(lines[len(lines)-1])
	}
	if info, statErr := os.Stat(log); err == nil && (statErr != nil || info.Size() == 0) {
		return errors.New("it wrote no log")
	}
	return err
}

func (t *Tracer) openPipe(path string) (err error) {
	if err := syscall.Mkfifo(path, 0o600); err != nil {
		return &os.PathError{Op: "mkfifo", Path: path, Err: err}
	}
	if t.pipe, err = os.OpenFile(path, os.O_RDONLY|syscall.O_NONBLOCK, 0); err != nil {
		return err
	}
	if t.keeper, err = os.OpenFile(path, os.O_WRONLY, 0); err != nil {
		return errors.Join(err, t.pipe.Close())
	}
	return nil
}
