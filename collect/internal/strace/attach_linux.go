package strace

import (
	"bufio"
	"cmp"
	"context"
	"io"
	"slices"
	"strconv"
	"strings"
	"syscall"
	"time"

	"github.com/hangreport/hangreport/collect/bundle"
	"github.com/hangreport/hangreport/collect/internal/guard"
	"github.com/hangreport/hangreport/collect/internal/store"
)

// patience bounds the waits for strace to attach and to detach. It cannot do either to a thread in uninterruptible sleep.
const patience = 3 * time.Second

// Attach traces a running process until detach is called, and notes in the store
// how that went. It installs no filter, so the process runs on even if strace is killed.
func Attach(ctx context.Context, s *store.Store, scratch string, all bool, pid bundle.ProcessID) (detach func()) {
	t, missing := newTracer(scratch, all)
	if missing != nil {
		s.Note(*missing)
		return func() {}
	}
	messages, stderr := io.Pipe()
	process, err := guard.Start(guard.Command{
		Path: t.path, Args: slices.Concat([]string{"strace"}, t.flags, []string{"-o", t.pipe.Name(), "-p", strconv.Itoa(int(pid))}), Stderr: stderr,
	})
	if err != nil {
		t.Close()
		s.Note(*unavailable(err.Error(), ""))
		return func() {}
	}
	t.Record(s)
	attached, complaint := make(chan struct{}, 1), make(chan string, 1)
	go func() {
		last := ""
		for lines := bufio.NewScanner(messages); lines.Scan(); last = lines.Text() {
			if strings.Contains(lines.Text(), " attached") && len(attached) == 0 {
				attached <- struct{}{}
			}
		}
		complaint <- last
	}()
	detach = func() {
		_ = process.Signal(syscall.SIGTERM) // if it has gone, the next wait ends at once
		select {
		case <-process.Exited():
		case <-time.After(patience):
		}
		process.Close()
		_ = stderr.Close()
		t.Release()
		<-t.Done()
		t.Close()
	}
	select {
	case <-process.Exited():
		detach()
		s.Note(*unavailable("strace could not attach: "+cmp.Or(<-complaint, "it gave no reason"),
			"end any other tracer or debugger, and run hangreport with CAP_SYS_PTRACE"))
		return func() {}
	case <-attached:
	case <-ctx.Done():
	case <-time.After(patience):
	}
	s.Note(bundle.Collector{Name: bundle.Strace, Status: bundle.Complete, Detail: t.Summary})
	return detach
}
