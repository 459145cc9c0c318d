package proc

import (
	"fmt"
	"os"
	"slices"
	"strings"

	"golang.org/x/sys/unix"

	"github.com/hangreport/hangreport/collect/bundle"
)

// maxDescriptors bounds a sample of a server with very many connections.
const maxDescriptors = 20_000

func (p *process) descriptors() []bundle.Descriptor {
	fds, _ := p.proc.FileDescriptors()
	slices.Sort(fds)
	var all []bundle.Descriptor
	epollData := map[bundle.FD]uint64{}
	var sockets map[string]*socket
	for _, fd := range fds[:min(len(fds), maxDescriptors)] {
		link := entry(p.pid, "fd", int(fd))
		target, err := os.Readlink(link)
		if err != nil {
			continue
		}
		d := bundle.Descriptor{FD: bundle.FD(fd), Target: target, Access: access(link)}
		switch {
		case target == "anon_inode:[eventpoll]":
			parseEpoll(readLine(entry(p.pid, "fdinfo", int(fd))), epollData)
		case strings.HasPrefix(target, "socket:"):
			if sockets == nil {
				sockets = p.sockets()
			}
			if s := sockets[target]; s != nil {
				d.Socket = new(s.Socket)
			}
		default:
			d.Pipe = isPipe(link, target)
		}
		all = append(all, d)
	}
	for i := range all {
		all[i].EpollData = epollData[all[i].FD]
	}
	return all
}

// access reads a descriptor's mode from the permissions of its link.
func access(link string) bundle.Access {
	info, err := os.Lstat(link)
	if err != nil {
		return ""
	}
	return map[os.FileMode]bundle.Access{0o400: bundle.ReadOnly, 0o200: bundle.WriteOnly, 0o600: bundle.ReadWrite}[info.Mode()&0o600]
}

// cachedStat asks only for what the kernel has cached: the file may be on the dead
// mount that the target hangs on.
func cachedStat(link string) (stat unix.Statx_t, ok bool) {
	err := unix.Statx(unix.AT_FDCWD, link, unix.AT_STATX_DONT_SYNC, unix.STATX_TYPE|unix.STATX_INO, &stat)
	return stat, err == nil
}

func isPipe(link, target string) bool {
	if !strings.HasPrefix(target, "/") {
		return strings.HasPrefix(target, "pipe:")
	}
	stat, ok := cachedStat(link)
	return ok && stat.Mode&unix.S_IFMT == unix.S_IFIFO
}

func parseEpoll(fdinfo string, data map[bundle.FD]uint64) {
	for line := range strings.Lines(fdinfo) {
		var fd bundle.FD
		var events, value uint64
		if _, err := fmt.Sscanf(line, "tfd: %d events: %x data: %x", &fd, &events, &value); err == nil {
			data[fd] = value
		}
	}
}
