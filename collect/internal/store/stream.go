package store

import (
	"bytes"
	"encoding/json"
	"fmt"
	"os"
	"path"
	"strings"

	"github.com/hangreport/hangreport/collect/bundle"
)

// partsPerLimit is how many parts fill a stream's limit. The oldest part goes
// first, so a stream that was trimmed keeps its last three quarters at least.
const partsPerLimit = 4

// maxParts bounds a stream that is split often, however small its parts.
const maxParts = 64

// A Stream is a log of bounded size that keeps its end, where the hang is.
// One goroutine uses it at a time.
type Stream struct {
	store *Store
	name  string
	kind  bundle.FileKind
	limit int64

	file    *os.File
	parts   []part
	begun   int
	dropped int64
}

type part struct {
	path string
	size int64
}

// Stream returns a stream of about limit bytes at most. Its first file is
// created by the first write.
func (s *Store) Stream(name string, kind bundle.FileKind, limit int64) *Stream {
	stream := &Stream{store: s, name: name, kind: kind, limit: limit}
	s.mu.Lock()
	defer s.mu.Unlock()
	s.streams = append(s.streams, stream)
	return stream
}

// Write appends text, and splits the stream at the end of a line when a part is full.
func (s *Stream) Write(text []byte) (int, error) {
	rest := text
	if s.Full() {
		end := bytes.IndexByte(text, '\n') + 1
		if end > 0 || s.Size() > s.limit/2 { // the second is output without lines
			s.Append(text[:end])
			s.Split()
			rest = text[end:]
		}
	}
	s.Append(rest)
	return len(text), nil
}

// AppendSample appends a sample as one line of JSON.
func AppendSample[T bundle.ProcSample | bundle.RuntimeSample](s *Stream, sample T) {
	s.store.fail(json.NewEncoder(s).Encode(sample))
}

// Append adds to the current part without splitting it.
func (s *Stream) Append(data []byte) {
	if len(data) == 0 {
		return
	}
	if s.file == nil && !s.beginPart() {
		return
	}
	n, err := s.file.Write(data)
	s.parts[len(s.parts)-1].size += int64(n)
	if err != nil {
		s.store.fail(err)
	}
}

// Size returns the size of the current part.
func (s *Stream) Size() int64 {
	if s.file == nil {
		return 0
	}
	return s.parts[len(s.parts)-1].size
}

// Full reports whether it is time to split.
func (s *Stream) Full() bool { return s.Size() >= s.limit/partsPerLimit }

// Split makes the next write begin a new part.
func (s *Stream) Split() { s.closePart() }

// Truncate cuts the current part back to size, and ends it. At zero the part is removed.
func (s *Stream) Truncate(size int64) {
	if s.file == nil {
		return
	}
	s.store.fail(s.file.Truncate(size))
	s.closePart()
	last := len(s.parts) - 1
	s.parts[last].size = size
	if size == 0 {
		s.store.Remove(s.parts[last].path)
		s.parts = s.parts[:last]
	}
}

// Empty reports whether the stream holds nothing.
func (s *Stream) Empty() bool { return len(s.parts) == 0 }

// NoteTrimming records against a collector that the stream lost its beginning, if it did.
func (s *Stream) NoteTrimming(collector bundle.CollectorName) {
	if s.dropped > 0 {
		s.store.Note(bundle.Collector{Name: collector, Status: bundle.Partial,
			Detail: fmt.Sprintf("the first %d MiB were dropped to keep it under %d MiB", s.dropped>>20, s.limit>>20)})
	}
}

func (s *Stream) beginPart() bool {
	var size int64
	for _, p := range s.parts {
		size += p.size
	}
	for len(s.parts) > 1 && (size > s.limit-s.limit/partsPerLimit || len(s.parts) >= maxParts) {
		oldest := s.parts[0]
		s.store.Remove(oldest.path)
		s.parts, size, s.dropped = s.parts[1:], size-oldest.size, s.dropped+oldest.size
	}
	s.begun++
	name := s.name
	if s.begun > 1 {
		ext := path.Ext(name)
		name = fmt.Sprintf("%s-%04d%s", strings.TrimSuffix(name, ext), s.begun, ext)
	}
	if s.file = s.store.create(name, s.kind); s.file == nil {
		return false
	}
	s.parts = append(s.parts, part{path: name})
	return true
}

func (s *Stream) closePart() {
	if s.file != nil {
		s.store.fail(s.file.Close())
		s.file = nil
	}
}
