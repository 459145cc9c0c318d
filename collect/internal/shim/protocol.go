package shim

import (
	"encoding/binary"
	"fmt"
	"io"
	"time"

	"github.com/hangreport/hangreport/collect/bundle"
)

// An order is one byte from hangreport to the shim.
type order byte

const (
	orderTick     order = 't' // probe a timer, flush the trace, and answer with a sample
	orderSnapshot order = 's' // a tick with a dump and a profile
	orderFinish   order = 'f' // take a last snapshot, stop the trace and leave
)

type frameKind byte

const (
	frameHello    frameKind = 'H'
	frameDump     frameKind = 'G'
	frameProfile  frameKind = 'P'
	frameTrace    frameKind = 'T' // the header or one batch
	frameSample   frameKind = 'R'
	frameFinished frameKind = 'F'
)

// maxPayload is above the largest dump that the shim sends.
const maxPayload = 1 << 30

// A frame is one message from the shim: a kind, a time in Unix nanoseconds, a
// length and a payload, little-endian.
type frame struct {
	kind    frameKind
	time    time.Time
	payload []byte
}

func readFrame(r io.Reader) (frame, error) {
	var head [13]byte
	if _, err := io.ReadFull(r, head[:]); err != nil {
		return frame{}, err
	}
	size := binary.LittleEndian.Uint32(head[9:])
	if size > maxPayload {
		return frame{}, fmt.Errorf("the shim sent a frame of %d bytes", size)
	}
	f := frame{
		kind:    frameKind(head[0]),
		time:    time.Unix(0, int64(binary.LittleEndian.Uint64(head[1:]))),
		payload: make([]byte, size),
	}
	_, err := io.ReadFull(r, f.payload)
	return f, err
}

// sample decodes a frameSample. fatal says that the runtime, left alone, would
// end a program that is asleep.
func (f frame) sample() (s bundle.RuntimeSample, fatal bool, err error) {
	s.Time = f.time
	_, err = fmt.Sscan(string(f.payload), &s.Goroutines, &s.MaxProcs, &s.ProbeSleep, &s.ProbeLate,
		&s.Snapshotting, &s.Flushing, &s.Asleep, &fatal)
	return s, fatal, err
}

// Variable returns the environment entry that wakes the shim, given the
// descriptors on which the target has the two pipes.
func Variable(orders, frames uintptr, profiles, trace bool, timers TimerLayout) string {
	return fmt.Sprint("HANGREPORT_SHIM=", orders, frames, profiles, trace, timers.Count, timers.Stopped)
}
