// Package exectrace folds execution traces into an evidence.Trace as it streams
// them. Generations are decoded and reduced in parallel, and folded in order.
// It is the product's only importer of golang.org/x/exp/trace.
package exectrace

import (
	"context"
	"errors"
	"fmt"
	"io"
	"strings"
	"time"

	"github.com/hangreport/hangreport/report/internal/evidence"
)

// The Go releases that introduced the first and the last format that the decoder knows.
const oldestFormat, newestFormat = 11, 26

// Version returns the minor Go version in a trace's header, or false if head is no trace.
func Version(head []byte) (minor int, ok bool) {
	_, err := fmt.Sscanf(string(head[:min(len(head), 16)]), "go 1.%d trace\x00\x00", &minor)
	return minor, err == nil
}

// A Reader advances, a generation at a time, through consecutive traces of one
// process. Damage ends the part that has it, with a warning, and keeps what came before.
type Reader struct {
	// OnCall, if set, hears of each system call as it begins. Its end is filled in later.
	OnCall func(*evidence.Interval)

	ctx      context.Context
	parts    []evidence.Source
	warnings *evidence.Warnings
	fold     *folder
	pace     pace

	name     string
	file     io.Closer
	decoders *decoders
	// fresh says that no event of this part has been read.
	fresh bool
}

// NewReader returns a reader that stands before the first generation.
func NewReader(ctx context.Context, set *evidence.Set, warnings *evidence.Warnings) *Reader {
	r := &Reader{ctx: ctx, parts: set.TraceParts, warnings: warnings, pace: usualPace()}
	r.fold = newFolder(&set.Stacks, set.Window, func(call *evidence.Interval) {
		if r.OnCall != nil {
			r.OnCall(call)
		}
	})
	return r
}

// Trace returns the aggregate so far. It is whole after Finish.
func (r *Reader) Trace() *evidence.Trace { return r.fold.trace }

// Settled returns the instant before which every event has been read.
func (r *Reader) Settled() evidence.Instant { return r.fold.generationStart }

// Alive reports whether a goroutine has begun, and not ended, in what has been read.
func (r *Reader) Alive(id evidence.GoID) bool { return r.fold.goroutines[id] != nil }

// Next reads a generation, and reports whether there was one.
func (r *Reader) Next() bool { return r.advance(true) }

// Peek reads just enough to tell when a trace starts and what its clock is, and closes the reader.
func (r *Reader) Peek() bool {
	defer r.Close()
	r.pace.generations, r.pace.batches = 1, 1
	return r.advance(false)
}

func (r *Reader) advance(whole bool) bool {
	for r.ctx.Err() == nil && !r.fold.window.passed && (r.decoders != nil || r.openNext()) {
		err := r.readGeneration(whole)
		if err == nil {
			return true
		}
		r.closePart(err)
	}
	return false
}

// Finish reads to the end. It returns nil if there was no event to read.
func (r *Reader) Finish() *evidence.Trace {
	for r.Next() {
	}
	r.Close()
	return r.fold.finish()
}

// Close frees a reader that is abandoned before its end.
func (r *Reader) Close() {
	if r.decoders != nil {
		r.closePart(errEnd)
	}
}

var (
	errEnd       = errors.New("the trace has ended")
	errUnrelated = errors.New("this trace does not continue the one before it, and was not read: report on it separately")
)

func (r *Reader) readGeneration(whole bool) error {
	batches, err := r.decoders.next()
	if err != nil {
		return err
	}
	r.fold.beginGeneration()
	var e event
	for b := range batches {
		r.fold.learn(b.sights)
		for packed := b.packed; len(packed) > 0; r.fresh = false {
			packed = e.unpack(packed)
			if r.fresh && r.fold.trace.Start != 0 && e.time.Sub(r.fold.trace.End).Abs() > maxGap {
				return errUnrelated
			}
			r.fold.add(&e)
		}
		if r.decoders.recycle(b); b.err != nil || !whole || r.ctx.Err() != nil {
			return b.err
		}
	}
	return nil
}

// maxGap is the most time that may pass between two traces that are read as one.
const maxGap = time.Second

func (r *Reader) openNext() bool {
	for len(r.parts) > 0 {
		part := r.parts[0]
		r.parts, r.name = r.parts[1:], part.Name
		if err := r.open(part); err != nil {
			r.warnings.Add(evidence.Position{File: part.Name}, err.Error())
			continue
		}
		r.fresh = true
		r.fold.beginPart()
		return true
	}
	return false
}

func (r *Reader) open(part evidence.Source) error {
	file, err := part.Open()
	if err != nil {
		return err
	}
	s := &splitter{file: file.(io.ReaderAt), at: headerSize, size: part.Size}
	header := make([]byte, headerSize)
	_, _ = s.file.ReadAt(header, 0) // a short one has no version
	switch s.version, _ = Version(header); {
	case s.version > newestFormat:
		err = fmt.Errorf("the trace has the format of Go 1.%d, newer than this hangreport reads (that of Go 1.%d): upgrade hangreport", s.version, newestFormat)
	case s.version < oldestFormat:
		err = fmt.Errorf("the trace has the format of Go 1.%d, and the oldest that can be read is that of Go 1.%d", s.version, oldestFormat)
	default:
		r.file, r.decoders = file, newDecoders(r.ctx, s, r.pace)
		return nil
	}
	return errors.Join(err, file.Close())
}

func (r *Reader) closePart(cause error) {
	r.decoders.stop()
	_ = r.file.Close()
	r.decoders = nil
	reason, _, _ := strings.Cut(cause.Error(), "\n")
	switch {
	case errors.Is(cause, errEnd) && r.fresh:
		reason = "the trace is empty: its program ended before the first generation was written"
	case errors.Is(cause, errEnd):
		return
	case !errors.Is(cause, errUnrelated):
		reason = fmt.Sprintf("the trace is cut or damaged after %v, and its tail is lost (%s)", r.fold.trace.Duration().Round(time.Millisecond), reason)
	}
	r.warnings.Add(evidence.Position{File: r.name}, reason)
}
