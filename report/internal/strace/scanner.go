package strace

import (
	"io"
	"sync"

	"github.com/hangreport/hangreport/report/internal/lines"
)

// A scanner yields the lines of a log, read. With ahead, another goroutine reads them.
type scanner struct {
	file  io.Closer
	lines *lines.Reader
	// ready holds the lines from taken on that were not yielded yet.
	ready        []line
	taken        int
	ahead, spare chan []line
	stop         chan struct{}
	reading      sync.WaitGroup
}

func newScanner(file io.ReadCloser, ahead bool) *scanner {
	s := &scanner{file: file, lines: lines.NewReader(file), ready: make([]line, 0, 1)}
	if ahead {
		const batches, linesEach = 16, 512
		// Either channel has room for every batch, so no send blocks.
		s.ahead, s.spare, s.stop = make(chan []line, batches+1), make(chan []line, batches+1), make(chan struct{})
		for range batches {
			s.spare <- make([]line, 0, linesEach)
		}
		s.ready = make([]line, 0, linesEach)
		s.reading.Go(s.readAhead)
	}
	return s
}

func (s *scanner) fill(batch []line) []line {
	for batch = batch[:0]; len(batch) < cap(batch); {
		text, ok := s.lines.Next()
		if !ok {
			break
		}
		batch = batch[:len(batch)+1]
		readLine(text, &batch[len(batch)-1])
	}
	return batch
}

func (s *scanner) readAhead() {
	defer close(s.ahead)
	for {
		select {
		case <-s.stop:
			return
		case batch := <-s.spare:
			if batch = s.fill(batch); len(batch) == 0 {
				return
			}
			s.ahead <- batch
		}
	}
}

// next returns a line that is valid until the next call, or nil at the end. Only then may lines.Err be called.
func (s *scanner) next() *line {
	if s.taken == len(s.ready) {
		if s.taken = 0; s.ahead == nil {
			s.ready = s.fill(s.ready)
		} else if s.ready != nil {
			s.spare <- s.ready
			s.ready = <-s.ahead
		}
		if len(s.ready) == 0 {
			return nil
		}
	}
	s.taken++
	return &s.ready[s.taken-1]
}

func (s *scanner) close() {
	if s.ahead != nil {
		close(s.stop)
		s.reading.Wait()
	}
	_ = s.file.Close()
}
