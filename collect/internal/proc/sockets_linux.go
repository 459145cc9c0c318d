package proc

import (
	"encoding/binary"
	"fmt"
	"net"
	"os"
	"strconv"
	"syscall"

	"github.com/prometheus/procfs"
	"golang.org/x/sys/unix"

	"github.com/hangreport/hangreport/collect/bundle"
)

// A socket is one row of the kernel's tables, with its other end if that is in them too.
type socket struct {
	bundle.Socket
	target string
	far    *socket
}

func socketTarget(inode uint64) string { return fmt.Sprintf("socket:[%d]", inode) }

// sockets reads the tables of the target's own network namespace, by link target.
func (p *process) sockets() map[string]*socket {
	const tcpListen, unixAccepting = 0x0a, 1 << 16
	sockets := map[string]*socket{}
	tables, err := procfs.NewFS("/proc/" + strconv.Itoa(p.pid))
	if err != nil {
		return sockets
	}
	address := func(ip net.IP, port uint64) string {
		if port == 0 {
			return ""
		}
		return net.JoinHostPort(ip.String(), strconv.FormatUint(port, 10))
	}
	byEnds := map[[3]string]*socket{}
	add := func(protocol string, rows procfs.NetIPSocket) {
		for _, row := range rows {
			s := &socket{target: socketTarget(row.Inode), Socket: bundle.Socket{
				Protocol: protocol, Local: address(row.LocalAddr, row.LocalPort), Remote: address(row.RemAddr, row.RemPort),
				Listening: row.St == tcpListen, Unsent: row.TxQueue, Unread: row.RxQueue,
			}}
			if s.far = byEnds[[3]string{protocol, s.Remote, s.Local}]; s.far != nil {
				s.far.far = s
			}
			sockets[s.target], byEnds[[3]string{protocol, s.Local, s.Remote}] = s, s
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
			target := socketTarget(row.Inode)
			sockets[target] = &socket{target: target, Socket: bundle.Socket{Protocol: "unix", Local: row.Path, Listening: row.Flags&unixAccepting != 0}}
		}
	}
	return sockets
}

// From sock_diag(7).
const (
	showPeer, showQueues = 0x04, 0x10
	hasPeer, hasQueues   = 2, 4
	// diagnosisSize is that of a unix_diag_msg, whose inode is at diagnosisInode. Attributes follow it.
	diagnosisSize, diagnosisInode = 16, 4
)

// pairUnixSockets adds what /proc lacks of Unix sockets: their other ends and their queues.
// The kernel tells only of our own network namespace, so a target in another gets nothing.
func pairUnixSockets(sockets map[string]*socket) {
	fd, err := unix.Socket(unix.AF_NETLINK, unix.SOCK_RAW|unix.SOCK_CLOEXEC, unix.NETLINK_SOCK_DIAG)
	if err != nil {
		return
	}
	kernel := os.NewFile(uintptr(fd), "sock_diag")
	defer kernel.Close()
	request := struct {
		unix.NlMsghdr
		Family, _           uint8
		_                   uint16
		States, Inode, Show uint32
		_                   [2]uint32
	}{Family: unix.AF_UNIX, States: ^uint32(0), Show: showPeer | showQueues}
	request.NlMsghdr = unix.NlMsghdr{Len: uint32(binary.Size(request)), Type: unix.SOCK_DIAG_BY_FAMILY, Flags: unix.NLM_F_REQUEST | unix.NLM_F_DUMP}
	if binary.Write(kernel, binary.NativeEndian, request) != nil {
		return
	}
	for buffer := make([]byte, 1<<16); ; {
		n, _ := kernel.Read(buffer)
		messages, _ := syscall.ParseNetlinkMessage(buffer[:n])
		for _, m := range messages {
			if m.Header.Type != unix.SOCK_DIAG_BY_FAMILY || len(m.Data) < diagnosisSize {
				return // the end, or a kernel without unix_diag
			}
			addDiagnosis(sockets, m.Data)
		}
		if len(messages) == 0 {
			return
		}
	}
}

func addDiagnosis(sockets map[string]*socket, data []byte) {
	number := func(data []byte) uint64 { return uint64(binary.NativeEndian.Uint32(data)) }
	s := sockets[socketTarget(number(data[diagnosisInode:]))]
	for rest := data[diagnosisSize:]; s != nil && len(rest) >= 8; {
		size := int(binary.NativeEndian.Uint16(rest)+3) &^ 3
		if size < 8 || size > len(rest) {
			return
		}
		switch binary.NativeEndian.Uint16(rest[2:]) {
		case hasPeer:
			s.far = sockets[socketTarget(number(rest[4:]))]
		case hasQueues:
			s.Unread = number(rest[4:])
		}
		rest = rest[size:]
	}
}
