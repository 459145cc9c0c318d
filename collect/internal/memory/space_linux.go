package memory

import (
	"errors"
	"fmt"
	"io/fs"
	"os"
	"strings"
	"time"

	"golang.org/x/sys/unix"

	"github.com/hangreport/hangreport/collect/bundle"
)

func openSpace(pid bundle.ProcessID) (*space, error) {
	s := &space{pid: int(pid), pages: map[address][]byte{}}
	var err error
	// The link reaches the file that runs, even if it has been deleted or is in another mount namespace.
	if s.executable, err = os.Open(s.path("exe")); errors.Is(err, fs.ErrNotExist) {
		return nil, ErrGone
	} else if err != nil {
		return nil, err
	}
	if s.entry, err = s.entryPoint(); err == nil {
		s.read(s.entry, 1)
		err = s.fault
	}
	if err != nil {
		s.close()
		return nil, err
	}
	s.clockOffset = monotonicOffset(s.path("timens_offsets")) - monotonicOffset("/proc/self/timens_offsets")
	return s, nil
}

func (s *space) path(name string) string { return fmt.Sprintf("/proc/%d/%s", s.pid, name) }

func (s *space) entryPoint() (address, error) {
	const atEntry = 9
	vector, err := os.ReadFile(s.path("auxv"))
	for ; len(vector) >= 2*wordSize; vector = vector[2*wordSize:] {
		if word(vector, 0) == atEntry {
			return word(vector, wordSize), nil
		}
	}
	return 0, errors.Join(err, ErrGone)
}

// same reports whether the id still belongs to a process with this executable, loaded here.
func (s *space) same() bool {
	opened, openedErr := s.executable.Stat()
	now, nowErr := os.Stat(s.path("exe"))
	entry, entryErr := s.entryPoint()
	return errors.Join(openedErr, nowErr, entryErr) == nil && os.SameFile(opened, now) && entry == s.entry
}

func monotonicOffset(file string) time.Duration {
	data, _ := os.ReadFile(file) // a kernel without time namespaces has none
	var seconds, nanoseconds int64
	_, _ = fmt.Sscan(strings.TrimPrefix(string(data), "monotonic"), &seconds, &nanoseconds)
	return time.Duration(seconds*1e9 + nanoseconds)
}

// now reads the clock that the process's runtime stamps waits with.
func (s *space) now() time.Duration {
	var now unix.Timespec
	_ = unix.ClockGettime(unix.CLOCK_MONOTONIC, &now) // which cannot fail
	return time.Duration(now.Nano()) + s.clockOffset
}

// maxRanges is the kernel's UIO_MAXIOV.
const maxRanges = 1024

// readSpans copies each span that is mapped. None may be empty.
func (s *space) readSpans(spans []span) {
	local, remote := make([]unix.Iovec, min(len(spans), maxRanges)), make([]unix.RemoteIovec, 0, min(len(spans), maxRanges))
	for len(spans) > 0 && s.fault == nil {
		batch := spans[:min(len(spans), maxRanges)]
		remote = remote[:0]
		for i, one := range batch {
			local[i].Base = &one.data[0]
			local[i].SetLen(len(one.data))
			// Neighbours are one range, whose pages the kernel then pins once.
			if last := len(remote) - 1; last >= 0 && remote[last].Base+uintptr(remote[last].Len) == uintptr(one.at) {
				remote[last].Len += len(one.data)
			} else {
				remote = append(remote, unix.RemoteIovec{Base: uintptr(one.at), Len: len(one.data)})
			}
		}
		n, err := unix.ProcessVMReadv(s.pid, local[:len(batch)], remote, 0)
		switch {
		case errors.Is(err, unix.ESRCH):
			s.fault = ErrGone
		case err != nil && !errors.Is(err, unix.EFAULT):
			s.fault = os.NewSyscallError("process_vm_readv", err)
		}
		// The kernel stops at the first bad address.
		done := 0
		for ; done < len(batch) && n >= len(batch[done].data); done++ {
			batch[done].ok, n = true, n-len(batch[done].data)
		}
		spans = spans[min(done+1, len(batch)):]
	}
}
