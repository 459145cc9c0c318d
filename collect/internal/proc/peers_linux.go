package proc

import (
	"fmt"
	"os"
	"slices"
	"strings"

	"github.com/prometheus/procfs"

	"github.com/hangreport/hangreport/collect/bundle"
)

// maxPeers bounds the list for a file that many processes share.
const maxPeers = 16

// identify names an open file alike in every process. A path would not do: it means another file in another mount namespace.
func identify(link, target string) string {
	if !strings.HasPrefix(target, "/") {
		return target
	}
	if stat, ok := cachedStat(link); ok {
		return fmt.Sprintf("%d:%d:%d", stat.Dev_major, stat.Dev_minor, stat.Ino)
	}
	return ""
}

// findPeers finds who else has the target's pipes open, who has the other ends of its sockets, and who holds a lock on its files.
func (p *process) findPeers(descriptors []bundle.Descriptor) {
	wanted := map[string][]*bundle.Descriptor{}
	var sockets map[string]*socket
	for i := range descriptors {
		d, sought := &descriptors[i], ""
		switch {
		case d.Pipe || strings.HasPrefix(d.Target, "/"):
			sought = identify(entry(p.pid, "fd", int(d.FD)), d.Target)
		case d.Socket != nil:
			if sockets == nil {
				sockets = p.sockets()
				pairUnixSockets(sockets)
			}
			if near := sockets[d.Target]; near != nil && near.far != nil {
				sought, d.Socket.FarUnread = near.far.target, near.far.Unread
				d.Socket.Unsent, d.Socket.Unread = near.Unsent, near.Unread
			}
		}
		if sought != "" {
			d.Searched, wanted[sought] = true, append(wanted[sought], d)
		}
	}
	tracer := p.tracer()
	all, _ := procfs.AllProcs()
	for _, other := range all {
		if other.PID == tracer { // strace has a copy of each pipe, and uses none
			continue
		}
		fds, _ := other.FileDescriptors()
		for _, fd := range fds {
			link := entry(other.PID, "fd", int(fd))
			target, _ := os.Readlink(link)
			ours := wanted[identify(link, target)]
			if ours == nil {
				continue
			}
			peer := bundle.Peer{PID: bundle.ProcessID(other.PID), Access: access(link)}
			peer.HoldsLock = strings.Contains(readLine(entry(other.PID, "fdinfo", int(fd))), "\nlock:")
			if !peer.HoldsLock && ours[0].Socket == nil && (!ours[0].Pipe || other.PID == p.pid) {
				continue
			}
			peer.Name, _ = other.Comm()
			for _, d := range ours {
				if len(d.Peers) < maxPeers && !slices.Contains(d.Peers, peer) {
					d.Peers = append(d.Peers, peer)
				}
			}
		}
	}
}

// tracer returns 0 if there is none.
func (p *process) tracer() int {
	return int(numberAfter(readLine(entry(p.pid, "task", p.pid)+"/status"), "TracerPid:"))
}
