package guard

import (
	"os"
	"syscall"

	"github.com/prometheus/procfs"
	"golang.org/x/sys/unix"
)

// adoptOrphans makes the guardian the parent of every descendant that loses its
// own, so that one which left the process group is still found.
func adoptOrphans() *syscall.SysProcAttr {
	_ = unix.Prctl(unix.PR_SET_CHILD_SUBREAPER, 1, 0, 0, 0) // without it, the group is still killed
	return &syscall.SysProcAttr{Setpgid: true, Pdeathsig: syscall.SIGKILL}
}

// killDescendants kills the guardian's children. Theirs are its own on the next call.
func killDescendants(w *ward) {
	if !w.reaped {
		_ = syscall.Kill(-w.pid, syscall.SIGKILL)
	}
	if !w.reap() {
		return
	}
	all, _ := procfs.AllProcs()
	for _, p := range all {
		if stat, err := p.Stat(); err == nil && stat.PPID == os.Getpid() {
			_ = syscall.Kill(p.PID, syscall.SIGKILL)
		}
	}
}
