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

// findPeers finds who else has the target's pipes open, and who holds a lock on its files.
func (p *process) findPeers(descriptors []bundle.Descriptor) {
	byTarget := map[string][]*bundle.Descriptor{}
	for i := range descriptors {
		if d := &descriptors[i]; d.Pipe || strings.HasPrefix(d.Target, "/") {
			d.Searched = true
			byTarget[d.Target] = append(byTarget[d.Target], d)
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
			ours := byTarget[target]
			if ours == nil {
				continue
			}
			peer := bundle.Peer{PID: bundle.ProcessID(other.PID), Access: access(link)}
			peer.HoldsLock = strings.Contains(readLine(entry(other.PID, "fdinfo", int(fd))), "\nlock:")
			if !peer.HoldsLock && (!ours[0].Pipe || other.PID == p.pid) {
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

func (p *process) tracer() int {
	_, rest, _ := strings.Cut(readLine(entry(p.pid, "task", p.pid)+"/status"), "TracerPid:")
	var pid int
	_, _ = fmt.Sscan(rest, &pid) // 0 is none
	return pid
}
