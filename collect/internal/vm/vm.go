// Package vm boots a kernel in QEMU, with this executable as its init and one
// serial line between the two. The guest has no network device and no disk.
package vm

import (
	"encoding/gob"
	"io"
	"slices"
	"sync"
	"time"

	"github.com/hangreport/hangreport/collect/bundle"
)

// A Config is one virtual machine.
type Config struct {
	Kernel    string
	Machine   bundle.Machine
	CPUs      int
	MemoryMiB int
	// Patience is how long the guest may be silent, as it boots and afterwards.
	Patience time.Duration
	// Programs lists the executables to copy in with their libraries, by their path in the guest.
	Programs map[string]string
	// Job is left at JobPath.
	Job []byte
	// Scratch is a private folder.
	Scratch string
}

// The paths in the guest.
const (
	initPath = "/hangreport-guest"
	JobPath  = "/hangreport-job"
	WorkDir  = "/work"
)

// A Channel is one of the streams from the guest to the host.
type Channel uint8

// The channels. The guest writes Failure instead of Result.
const (
	heartbeat Channel = iota
	Stdout
	Stderr
	Result
	Failure
	done
)

// A message is a piece of one channel. The other way, any byte asks the guest to finish.
type message struct {
	Channel Channel
	Data    []byte
}

// A Line is the guest's end of the serial line. It is safe for concurrent use.
type Line struct {
	mu      sync.Mutex
	encoder *gob.Encoder
}

// Writer returns one channel of the line.
func (l *Line) Writer(c Channel) io.Writer { return channelWriter{l, c} }

type channelWriter struct {
	*Line
	channel Channel
}

// pieceSize keeps each message short beside the host's patience, at the line's half a megabyte a second.
const pieceSize = 32 << 10

func (w channelWriter) Write(p []byte) (int, error) {
	for piece := range slices.Chunk(p, pieceSize) {
		if err := w.send(message{w.channel, piece}); err != nil {
			return 0, err
		}
	}
	return len(p), nil
}

func (l *Line) send(m message) error {
	l.mu.Lock()
	defer l.mu.Unlock()
	return l.encoder.Encode(m)
}
