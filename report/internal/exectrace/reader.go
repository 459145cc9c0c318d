// Package exectrace folds execution traces into an evidence.Trace as it streams
// them. It is the only importer of golang.org/x/exp/trace.
package exectrace

import (
	"bufio"
	"context"
	"errors"
	"fmt"
	"io"
	"math"
	"strings"
	"time"

	"golang.org/x/exp/trace"

	"github.com/hangreport/hangreport/report/internal/evidence"
)

// newestFormat is the Go release that introduced the last format that the decoder knows.
const newestFormat = 26

// Version returns the minor Go version in a trace's header, or false if head is no trace.
func Version(head []byte) (minor int, ok bool) {
	_, err := fmt.Sscanf(string(head[:min(len(head), 16)]), "go 1.%d trace\x00\x00", &minor)
	return minor, err == nil
}

// A Reader advances through consecutive traces of one process. Damage ends the
// part that has it, with a warning, and keeps what came before.
type Reader struct {
	// OnCallEnd, if set, hears of each system call that ends.
	OnCallEnd func(*evidence.Interval)

	ctx      context.Context
	parts    []evidence.Source
	warnings *evidence.Warnings
	fold     *folder

	name    string
	file    io.Closer
	decoder *trace.Reader
	// next is the first event not yet folded, if pending.
	next    trace.Event
	pending bool
	// fresh says that no event of this part has been read.
	fresh bool
}

// NewReader returns a reader that stands before the first event.
func NewReader(ctx context.Context, parts []evidence.Source, stacks *evidence.Stacks, warnings *evidence.Warnings) *Reader {
	r := &Reader{ctx: ctx, parts: parts, warnings: warnings}
	r.fold = newFolder(stacks, func(call *evidence.Interval) {
		if r.OnCallEnd != nil {
			r.OnCallEnd(call)
		}
	})
	return r
}

// Trace returns the aggregate so far. Its clock is known after Begin, and it is whole after Finish.
func (r *Reader) Trace() *evidence.Trace { return r.fold.trace }

// Begin reads the first event, and reports whether there is one.
func (r *Reader) Begin() bool {
	if r.AdvanceTo(math.MinInt64) {
		r.AdvanceTo(evidence.Instant(r.next.Time()))
	}
	return r.fold.trace.Events > 0
}

// AdvanceTo folds the events up to an instant, and reports whether the trace goes on past it.
func (r *Reader) AdvanceTo(at evidence.Instant) bool {
	for r.decoder != nil || r.openNext() {
		err := r.advanceInPart(at)
		if err == nil {
			return true
		}
		r.closePart(err)
	}
	return false
}

// CallOn returns the system call that a thread is in at the instant reached, or nil.
func (r *Reader) CallOn(thread evidence.ThreadID) *evidence.Interval { return r.fold.calls[thread] }

// Finish reads to the end. It returns nil if there was no event to read.
func (r *Reader) Finish() *evidence.Trace {
	r.AdvanceTo(math.MaxInt64)
	return r.fold.finish()
}

// Close frees a reader that is abandoned before its end.
func (r *Reader) Close() {
	if r.decoder != nil {
		r.closePart(io.EOF)
	}
}

func (r *Reader) advanceInPart(at evidence.Instant) (err error) {
	defer recoverDamage(&err)
	for {
		if !r.pending {
			if r.next, err = r.decoder.ReadEvent(); err != nil {
				return err
			}
			r.pending = true
			if r.fresh && !r.follows() {
				return errUnrelated
			}
			r.fresh = false
		}
		if evidence.Instant(r.next.Time()) > at {
			return nil
		}
		r.pending = false
		r.fold.add(&r.next)
		if r.fold.trace.Events%(1<<16) == 0 && r.ctx.Err() != nil {
			r.parts = nil
			return io.EOF
		}
	}
}

var errUnrelated = errors.New("this trace does not continue the one before it, and was not read: report on it separately")

// follows reports whether the next event can belong to the process read so far.
func (r *Reader) follows() bool {
	gap := evidence.Instant(r.next.Time()).Sub(r.fold.trace.End)
	return r.fold.trace.Events == 0 || gap.Abs() < time.Second
}

// recoverDamage turns the panics of the decoder's accessors into errors.
func recoverDamage(err *error) {
	if p := recover(); p != nil {
		*err = fmt.Errorf("%v", p)
	}
}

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

func (r *Reader) open(part evidence.Source) (err error) {
	file, err := part.Open()
	if err != nil {
		return err
	}
	defer func() {
		if err != nil {
			_ = file.Close()
		}
	}()
	buffered := bufio.NewReaderSize(file, 1<<16)
	head, _ := buffered.Peek(16)
	switch minor, _ := Version(head); {
	case minor > newestFormat:
		return fmt.Errorf("the trace has the format of Go 1.%d, newer than this hangreport reads (that of Go 1.%d): upgrade hangreport", minor, newestFormat)
	case minor > 0 && minor < 11:
		return fmt.Errorf("the trace has the format of Go 1.%d, and the oldest that can be read is that of Go 1.11", minor)
	}
	if r.decoder, err = newDecoder(buffered); err != nil {
		return fmt.Errorf("the trace cannot be read: %s", firstLine(err))
	}
	r.file = file
	return nil
}

func newDecoder(r io.Reader) (decoder *trace.Reader, err error) {
	defer recoverDamage(&err)
	return trace.NewReader(r)
}

func (r *Reader) closePart(cause error) {
	_ = r.file.Close()
	r.decoder, r.pending = nil, false
	if errors.Is(cause, io.EOF) && !strings.Contains(cause.Error(), ":") { // a wrapped EOF is a cut batch
		return
	}
	if errors.Is(cause, errUnrelated) {
		r.warnings.Add(evidence.Position{File: r.name}, cause.Error())
		return
	}
	read := r.fold.trace.Duration().Round(time.Millisecond)
	r.warnings.Add(evidence.Position{File: r.name},
		fmt.Sprintf("the trace is cut or damaged after %v, and its tail is lost (%s)", read, firstLine(cause)))
}

func firstLine(err error) string {
	line, _, _ := strings.Cut(err.Error(), "\n")
	return line
}
