package agent

import (
	"fmt"
	"net/netip"
	"os"
	"strconv"
	"strings"
	"syscall"
	"time"

	"github.com/hangreport/hangreport/collect/bundle"
)

// maxEntries bounds the threads, and the descriptors, of one sample.
const maxEntries = 4096

// text returns nothing for a file that the kernel withholds, or whose thread has ended.
func text(path string) string {
	data, _ := os.ReadFile(path)
	return strings.TrimSpace(string(data))
}

func kernelRelease() string { return text("/proc/sys/kernel/osrelease") }

func numbersIn(dir string) (numbers []int) {
	folder, err := os.Open(dir)
	if err != nil {
		return nil
	}
	defer folder.Close()
	names, _ := folder.Readdirnames(maxEntries)
	for _, name := range names {
		if n, err := strconv.Atoi(name); err == nil {
			numbers = append(numbers, n)
		}
	}
	return numbers
}

func sampleProc() bundle.ProcSample {
	sample := bundle.ProcSample{Time: time.Now(), Descriptors: descriptors()}
	for _, id := range numbersIn("/proc/self/task") {
		dir := fmt.Sprintf("/proc/self/task/%d/", id)
		stat, thread := text(dir+"stat"), bundle.Thread{ID: bundle.ThreadID(id)}
		if _, err := fmt.Sscan(stat[strings.LastIndexByte(stat, ')')+1:], &thread.State); err != nil {
			continue
		}
		_, _ = fmt.Sscan(text(dir+"schedstat"), &thread.CPU, &thread.RunQueue, &thread.Slices) // not every kernel has it
		var c bundle.Call
		if _, err := fmt.Sscan(text(dir+"syscall"), &c.Number, &c.Args[0], &c.Args[1], &c.Args[2], &c.Args[3], &c.Args[4], &c.Args[5], &c.SP); err == nil && thread.State != "R" {
			c.Name = callNames[c.Number]
			thread.Call, thread.Wchan = &c, text(dir+"wchan")
		}
		sample.Threads = append(sample.Threads, thread)
	}
	return sample
}

// callNames has the blocking calls that package syscall numbers on every architecture.
var callNames = map[int]string{
	syscall.SYS_READ: "read", syscall.SYS_WRITE: "write", syscall.SYS_READV: "readv", syscall.SYS_WRITEV: "writev",
	syscall.SYS_PREAD64: "pread64", syscall.SYS_PWRITE64: "pwrite64", syscall.SYS_OPENAT: "openat", syscall.SYS_CLOSE: "close",
	syscall.SYS_FSYNC: "fsync", syscall.SYS_FDATASYNC: "fdatasync", syscall.SYS_FLOCK: "flock", syscall.SYS_FCNTL: "fcntl",
	syscall.SYS_IOCTL: "ioctl", syscall.SYS_GETDENTS64: "getdents64", syscall.SYS_WAIT4: "wait4", syscall.SYS_WAITID: "waitid",
	syscall.SYS_FUTEX: "futex", syscall.SYS_NANOSLEEP: "nanosleep", syscall.SYS_CLOCK_NANOSLEEP: "clock_nanosleep",
	syscall.SYS_EPOLL_PWAIT: "epoll_pwait", syscall.SYS_PPOLL: "ppoll", syscall.SYS_PSELECT6: "pselect6", syscall.SYS_SPLICE: "splice",
}

// descriptors never touches a file itself, which may be on the dead mount that the service hangs on.
func descriptors() (all []bundle.Descriptor) {
	polled := map[bundle.FD]uint64{}
	for _, fd := range numbersIn("/proc/self/fd") {
		target, err := os.Readlink(fmt.Sprint("/proc/self/fd/", fd))
		if err != nil {
			continue
		}
		d := bundle.Descriptor{FD: bundle.FD(fd), Target: target, Pipe: strings.HasPrefix(target, "pipe:")}
		if strings.HasPrefix(target, "socket:") {
			d.Socket = socketAt(fd)
		} else if target == "anon_inode:[eventpoll]" {
			for line := range strings.Lines(text(fmt.Sprint("/proc/self/fdinfo/", fd))) {
				var watched, events, data uint64
				if n, _ := fmt.Sscanf(line, "tfd: %d events: %x data: %x", &watched, &events, &data); n == 3 {
					polled[bundle.FD(watched)] = data
				}
			}
		}
		all = append(all, d)
	}
	for i := range all {
		all[i].EpollData = polled[all[i].FD]
	}
	return all
}

func socketAt(fd int) *bundle.Socket {
	local, _ := syscall.Getsockname(fd)
	remote, _ := syscall.Getpeername(fd)
	kind, _ := syscall.GetsockoptInt(fd, syscall.SOL_SOCKET, syscall.SO_TYPE)
	listening, _ := syscall.GetsockoptInt(fd, syscall.SOL_SOCKET, syscall.SO_ACCEPTCONN)
	s := &bundle.Socket{Local: addressOf(local), Remote: addressOf(remote), Listening: listening == 1}
	s.Protocol = map[int]string{syscall.SOCK_STREAM: "tcp", syscall.SOCK_DGRAM: "udp"}[kind]
	if _, isUnix := local.(*syscall.SockaddrUnix); isUnix {
		s.Protocol = "unix"
	} else if s.Local == "" || s.Protocol == "" {
		return nil
	}
	return s
}

func addressOf(address syscall.Sockaddr) string {
	switch a := address.(type) {
	case *syscall.SockaddrInet4:
		return netip.AddrPortFrom(netip.AddrFrom4(a.Addr), uint16(a.Port)).String()
	case *syscall.SockaddrInet6:
		return netip.AddrPortFrom(netip.AddrFrom16(a.Addr).Unmap(), uint16(a.Port)).String()
	case *syscall.SockaddrUnix:
		return strings.TrimSuffix(a.Name, "@") // which alone means no name
	}
	return ""
}
