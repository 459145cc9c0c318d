// Package exectrace folds execution traces into an evidence.Trace as it streams
// them. It is the only importer of golang.org/x/exp/trace.
package exectrace

import (
	"bufio"
	"context"
	"errors"
	"fmt"
	"io"
	"strings"
	"time"

	"golang.org/x/exp/trace"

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

	name     string
	file     io.Closer
	splitter *splitter
	// fresh says that no event of this part has been read.
	fresh bool
}

// NewReader returns a reader that stands before the first generation.
func NewReader(ctx context.Context, parts []evidence.Source, stacks *evidence.Stacks, warnings *evidence.Warnings) *Reader {
	r := &Reader{ctx: ctx, parts: parts, warnings: warnings}
	r.fold = newFolder(stacks, func(call *evidence.Interval) {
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

// Next reads a generation, and reports whether there was one.
func (r *Reader) Next() bool {
	for r.ctx.Err() == nil && (r.splitter != nil || r.openNext()) {
		err := r.readGeneration()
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
	if r.splitter != nil {
		r.closePart(errEnd)
	}
}

var (
	errEnd       = errors.New("the trace has ended")
	errUnrelated = errors.New("this trace does not continue the one before it, and was not read: report on it separately")
)

func (r *Reader) readGeneration() (err error) {
	defer func() {
		if p := recover(); p != nil { // the decoder's accessors panic on damage
			err = fmt.Errorf("%v", p)
		}
	}()
	generation, err := r.splitter.next()
	if errors.Is(err, io.EOF) {
		return errEnd
	} else if err != nil {
		return err
	}
	decoder, err := trace.NewReader(generation)
	if err != nil {
		return err
	}
	for first := true; ; first = false {
		event, err := decoder.ReadEvent()
		switch {
		case err == io.EOF: //nolint:errorlint // a wrapped EOF is a batch that ends early
			return nil
		case err != nil:
			return err
		case event.Kind() == trace.EventSync && (!first || event.Time() == 0):
			continue // it only marks the end, or comes before an error
		case r.fresh && r.fold.trace.Events > 0 && evidence.Instant(event.Time()).Sub(r.fold.trace.End).Abs() > maxGap:
			return errUnrelated
		}
		r.fresh = false
		r.fold.add(&event)
	}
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
	s := &splitter{r: bufio.NewReaderSize(file, maxBatchSize), header: make([]byte, headerSize)}
	_, _ = io.ReadFull(s.r, s.header) // a short one has no version
	switch s.version, _ = Version(s.header); {
	case s.version > newestFormat:
		err = fmt.Errorf("the trace has the format of Go 1.%d, newer than this hangreport reads (that of Go 1.%d): upgrade hangreport", s.version, newestFormat)
	case s.version < oldestFormat:
		err = fmt.Errorf("the trace has the format of Go 1.%d, and the oldest that can be read is that of Go 1.%d", s.version, oldestFormat)
	default:
		r.file, r.splitter = file, s
		return nil
	}
	return errors.Join(err, file.Close())
}

func (r *Reader) closePart(cause error) {
	_ = r.file.Close()
	r.splitter = nil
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
