package proc

import (
	"errors"
	"fmt"
	"io/fs"
	"os"

	"github.com/prometheus/procfs"
	"golang.org/x/sys/unix"

	"github.com/hangreport/hangreport/collect/bundle"
)

// Describe finds a process by its id, or by that of one of its threads.
func Describe(pid bundle.ProcessID) (Description, error) {
	if group := numberAfter(readLine(fmt.Sprintf("/proc/%d/status", pid)), "\nTgid:"); group > 0 {
		pid = bundle.ProcessID(group)
	}
	p, err := procfs.NewProc(int(pid))
	if err != nil {
		return Description{}, fmt.Errorf("there is no process %d: in a container, use the id that ps shows where hangreport runs", pid)
	}
	stat, alive := statOf(p)
	if !alive {
		return Description{}, fmt.Errorf("process %d has ended", pid)
	}
	d := Description{PID: pid, started: stat.Starttime}
	if d.Command, _ = p.CmdLine(); len(d.Command) == 0 {
		d.Command = []string{stat.Comm}
	}
	d.Env, _ = p.Environ()
	return d, nil
}

// Alive reports whether the process has not ended.
func (d Description) Alive() bool {
	p, err := procfs.NewProc(int(d.PID))
	if err != nil {
		return false
	}
	stat, alive := statOf(p)
	return alive && stat.Starttime == d.started
}

func statOf(p procfs.Proc) (stat procfs.ProcStat, alive bool) {
	stat, err := p.Stat()
	return stat, err == nil && (stat.State != "Z" || stat.NumThreads > 1)
}

// Descendants returns those of a process that match, and does not look below them.
func Descendants(root bundle.ProcessID, matches func(Description) bool) (found []Description) {
	children := map[bundle.ProcessID][]bundle.ProcessID{}
	all, _ := procfs.AllProcs()
	for _, p := range all {
		if stat, err := p.Stat(); err == nil {
			children[bundle.ProcessID(stat.PPID)] = append(children[bundle.ProcessID(stat.PPID)], bundle.ProcessID(p.PID))
		}
	}
	for queue := children[root]; len(queue) > 0; queue = queue[1:] {
		if d, err := Describe(queue[0]); err == nil && matches(d) {
			found = append(found, d)
		} else {
			queue = append(queue, children[queue[0]]...)
			delete(children, queue[0])
		}
	}
	return found
}

// Refusal says why the kernel kept a process from us, and what would cure that.
func Refusal(pid bundle.ProcessID, err error) (why, cure string) {
	const capable = "run hangreport with CAP_SYS_PTRACE (sudo; in a container, --cap-add SYS_PTRACE)"
	if !errors.Is(err, fs.ErrPermission) && !errors.Is(err, unix.ENOSYS) {
		return err.Error(), ""
	}
	status := readLine(fmt.Sprintf("/proc/%d/status", pid))
	owner, scope := numberAfter(status, "\nUid:"), numberAfter(readLine("/proc/sys/kernel/yama/ptrace_scope"), "")
	switch {
	case scope >= 3:
		return "kernel.yama.ptrace_scope is 3, which forbids it until the next boot", "attach by URL instead"
	case mayTraceAnything():
		return "a seccomp filter or a security module refused, though hangreport has CAP_SYS_PTRACE",
			"allow process_vm_readv and ptrace in the container's seccomp and AppArmor profiles, or run hangreport on the host"
	case owner != int64(os.Geteuid()) && scope == 0:
		return fmt.Sprintf("it belongs to user %d, and hangreport runs as user %d", owner, os.Geteuid()), "run hangreport as the same user, or " + capable
	case owner != int64(os.Geteuid()):
		return fmt.Sprintf("it belongs to user %d, and kernel.yama.ptrace_scope is %d", owner, scope), capable + ", or as the same user with ptrace_scope set to 0"
	case scope > 0:
		return fmt.Sprintf("kernel.yama.ptrace_scope is %d", scope), capable + ", or set it to 0: sudo sysctl kernel.yama.ptrace_scope=0"
	}
	return "it runs as the same user, but has privileges that hangreport lacks, or is marked as not dumpable", capable
}

func mayTraceAnything() bool {
	var sets [2]unix.CapUserData
	return unix.Capget(&unix.CapUserHeader{Version: unix.LINUX_CAPABILITY_VERSION_3}, &sets[0]) == nil && sets[0].Effective&(1<<unix.CAP_SYS_PTRACE) != 0
}
