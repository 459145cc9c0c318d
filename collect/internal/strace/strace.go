// Package strace runs a target under the real strace and stores its log.
package strace

import (
	"io"
	"os"
	"slices"
	"strings"

	"github.com/hangreport/hangreport/collect/bundle"
	"github.com/hangreport/hangreport/collect/internal/guard"
	"github.com/hangreport/hangreport/collect/internal/store"
)

const logLimit = 128 << 20

// filtered lists the calls that can block, or that explain one that does. The
// runtime's hot calls (futex, epoll_pwait, nanosleep, signals, memory) are left out.
var filtered = strings.Fields(`
	read readv pread64 preadv write writev pwrite64 pwritev sendfile splice copy_file_range
	open openat openat2 close stat lstat fstat newfstatat statx statfs getdents64 readlinkat
	unlinkat renameat renameat2 mkdirat ftruncate fallocate fsync fdatasync sync syncfs msync
	flock fcntl ioctl pipe2 mount umount2 getrandom
	accept accept4 connect recvfrom recvmsg recvmmsg sendto sendmsg sendmmsg
	poll ppoll select pselect6 epoll_wait clock_nanosleep pause rt_sigsuspend rt_sigtimedwait
	semop semtimedop msgrcv msgsnd io_getevents io_uring_enter
	clone clone3 vfork execve wait4 waitid exit_group ` +
	// strace stops a new thread at every call until it has made a traced one.
	// These are the first calls of Go's threads and of C's.
	`gettid set_robust_list`)

// A Tracer is one run of strace.
type Tracer struct {
	// Summary says what is traced.
	Summary string

	path  string
	flags []string
	// The log comes through a named pipe, which keeper holds open until strace has it too.
	pipe, keeper *os.File
	done         chan struct{}
}

func baseFlags(all bool) (flags []string, summary string) {
	// -s 0 keeps the contents of buffers out of the log.
	flags = []string{"-f", "-ttt", "-T", "-yy", "-s", "0"}
	if all {
		return flags, "every call"
	}
	// A question mark allows for a call that this architecture lacks.
	return append(flags, "-e", "signal=!SIGURG", "-e", "trace=?"+strings.Join(filtered, ",?")), "calls that can block"
}

// Wrap returns the command that runs c under strace.
func (t *Tracer) Wrap(c guard.Command) guard.Command {
	c.Args = slices.Concat([]string{"strace"}, t.flags, []string{"-o", t.pipe.Name(), "--", c.Path}, c.Args[1:])
	c.Path = t.path
	return c
}

// Record stores the log until strace ends.
func (t *Tracer) Record(s *store.Store) {
	log := s.Stream("strace.log", bundle.KindStrace, logLimit)
	go func() {
		defer close(t.done)
		_, _ = io.CopyN(log, t.pipe, 1)
		_ = t.keeper.Close()
		_, _ = io.Copy(log, t.pipe) // the store keeps errors of writing
		log.NoteTrimming(bundle.Strace)
	}()
}

// Done is closed when strace has ended and its log is stored.
func (t *Tracer) Done() <-chan struct{} { return t.done }

// Release lets Done close even if strace never wrote. Call it once the processes are gone.
func (t *Tracer) Release() { _ = t.keeper.Close() }

// Close frees the pipe.
func (t *Tracer) Close() {
	t.Release()
	_ = t.pipe.Close()
}

func unavailable(detail, remedy string) *bundle.Collector {
	return &bundle.Collector{Name: bundle.Strace, Status: bundle.Unavailable, Detail: detail, Remedy: remedy}
}
