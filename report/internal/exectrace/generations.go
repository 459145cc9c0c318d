package exectrace

import (
	"bufio"
	"bytes"
	"encoding/binary"
	"errors"
	"fmt"
	"io"
)

// From the wire format, in GOROOT/src/internal/trace/tracev2.
const (
	headerSize        = 16
	eventBatch        = 1
	experimentalBatch = 49 // has one more byte before the same fields
	endOfGeneration   = 52
	maxBatchSize      = 64 << 10

	firstWithGenerations = 22
	firstWithEndMarks    = 26
)

var errCut = errors.New("the last generation is unfinished")

// A splitter cuts a trace into generations, each a whole trace.
//
// They are decoded apart because they overlap a little in time, and the decoder
// moves each event to after the one before. In one stream, the first events of
// a generation would lose their times, and their calls go to the wrong goroutines.
type splitter struct {
	r       *bufio.Reader
	header  []byte
	version int
	buffer  bytes.Buffer
	done    bool
}

// next returns a generation, which is valid until the next call, or io.EOF.
func (s *splitter) next() (io.Reader, error) {
	if s.done {
		return nil, io.EOF
	}
	if s.version < firstWithGenerations {
		s.done = true
		return io.MultiReader(bytes.NewReader(s.header), s.r), nil
	}
	s.buffer.Reset()
	s.buffer.Write(s.header)
	for current := uint64(0); ; {
		head, _ := s.r.Peek(2 + 4*binary.MaxVarintLen64)
		if len(head) == 0 {
			if s.done = true; current == 0 {
				return nil, io.EOF
			} else if s.version >= firstWithEndMarks {
				return nil, errCut
			}
			return &s.buffer, nil
		}
		if head[0] == endOfGeneration {
			_, err := io.CopyN(&s.buffer, s.r, 1)
			return &s.buffer, err
		}
		generation, size, err := parseBatchHeader(head)
		if err != nil {
			return nil, err
		}
		if current != 0 && generation != current {
			return &s.buffer, nil
		}
		current = generation
		if _, err := io.CopyN(&s.buffer, s.r, size); err != nil {
			return nil, errCut
		}
	}
}

// parseBatchHeader returns a batch's generation and its whole size.
func parseBatchHeader(head []byte) (generation uint64, size int64, err error) {
	at := 1
	if head[0] == experimentalBatch {
		at = min(2, len(head))
	} else if head[0] != eventBatch {
		return 0, 0, fmt.Errorf("a batch has the unknown type %d", head[0])
	}
	var fields [4]uint64 // generation, thread, time, size
	for i := range fields {
		value, n := binary.Uvarint(head[at:])
		if n <= 0 {
			return 0, 0, errCut
		}
		fields[i], at = value, at+n
	}
	if fields[0] == 0 || fields[3] > maxBatchSize {
		return 0, 0, errors.New("a batch has an impossible header")
	}
	return fields[0], int64(at) + int64(fields[3]), nil
}
