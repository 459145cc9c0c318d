package proc

import (
	"fmt"
	"net"
	"os"
	"slices"
	"strconv"
	"strings"

	"github.com/prometheus/procfs"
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
	var sockets map[string]*bundle.Socket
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
			d.Socket = sockets[target]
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

// isPipe asks only for what the kernel has cached: the file may be on the dead
// mount that the target hangs on.
func isPipe(link, target string) bool {
	if !strings.HasPrefix(target, "/") {
		return strings.HasPrefix(target, "pipe:")
	}
	var stat unix.Statx_t
	return unix.Statx(unix.AT_FDCWD, link, unix.AT_STATX_DONT_SYNC, unix.STATX_TYPE, &stat) == nil && stat.Mode&unix.S_IFMT == unix.S_IFIFO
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

// sockets reads the tables of the target's own network namespace, by link target.
func (p *process) sockets() map[string]*bundle.Socket {
	const tcpListen, unixAccepting = 0x0a, 1 << 16
	sockets := map[string]*bundle.Socket{}
	tables, err := procfs.NewFS("/proc/" + strconv.Itoa(p.pid))
	if err != nil {
		return sockets
	}
	key := func(inode uint64) string { return fmt.Sprintf("socket:[%d]", inode) }
	address := func(ip net.IP, port uint64) string {
		if port == 0 {
			return ""
		}
		return net.JoinHostPort(ip.String(), strconv.FormatUint(port, 10))
	}
	add := func(protocol string, rows procfs.NetIPSocket) {
		for _, row := range rows {
			sockets[key(row.Inode)] = &bundle.Socket{
				Protocol: protocol, Local: address(row.LocalAddr, row.LocalPort), Remote: address(row.RemAddr, row.RemPort),
				Listening: row.St == tcpListen, Unsent: row.TxQueue, Unread: row.RxQueue,
			}
		}
	}
	// A table is missing where its protocol is.
	tcp4, _ := tables.NetTCP()  //nolint:staticcheck // netlink, its successor, sees only our own network namespace
	tcp6, _ := tables.NetTCP6() //nolint:staticcheck // as above
	udp4, _ := tables.NetUDP()
	udp6, _ := tables.NetUDP6()
	add("tcp", procfs.NetIPSocket(append(tcp4, tcp6...)))
	add("udp", procfs.NetIPSocket(append(udp4, udp6...)))
	if table, err := tables.NetUNIX(); err == nil {
		for _, row := range table.Rows {
			sockets[key(row.Inode)] = &bundle.Socket{Protocol: "unix", Local: row.Path, Listening: row.Flags&unixAccepting != 0}
		}
	}
	return sockets
}
