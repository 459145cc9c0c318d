package exectrace

import (
	"bufio"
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
	file     io.ReaderAt
	at, size int64
	version  int
	// err is what ended the trace.
	err error
}

// next returns a generation and its size. At the end it returns errEnd, or the damage, each time.
func (s *splitter) next() (io.Reader, int64, error) {
	start := s.at
	if s.err == nil {
		s.err = s.skipGeneration()
	}
	if s.err != nil {
		return nil, 0, s.err
	}
	whole := io.MultiReader(io.NewSectionReader(s.file, 0, headerSize), io.NewSectionReader(s.file, start, s.at-start))
	return bufio.NewReaderSize(whole, maxBatchSize), s.at - start, nil
}

func (s *splitter) skipGeneration() error {
	if s.at >= s.size {
		return errEnd
	}
	if s.version < firstWithGenerations {
		s.at = s.size
		return nil
	}
	head := make([]byte, 2+4*binary.MaxVarintLen64)
	for current := uint64(0); s.at < s.size; {
		n, err := s.file.ReadAt(head, s.at)
		if n == 0 {
			return err
		} else if head[0] == endOfGeneration {
			s.at++
			return nil
		}
		generation, size, err := parseBatchHeader(head[:n])
		if err != nil || current != 0 && generation != current {
			return err
		}
		current, s.at = generation, s.at+size
	}
	if s.at > s.size || s.version >= firstWithEndMarks {
		return errCut
	}
	return nil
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
