package input

import (
	"io"
	"sync"

	"github.com/hangreport/hangreport/report/internal/evidence"
)

// A meter tells how much of some files has been read. A nil report makes it do nothing.
type meter struct {
	mu          sync.Mutex
	report      func(done, total int64)
	done, total int64
}

// begin starts to count again, for a pass over so many bytes.
func (m *meter) begin(total int64) {
	m.mu.Lock()
	defer m.mu.Unlock()
	m.done, m.total = 0, total
}

func (m *meter) add(n int) {
	m.mu.Lock()
	defer m.mu.Unlock()
	m.done = min(m.done+int64(n), m.total)
	m.report(m.done, m.total)
}

func (m *meter) watch(s *evidence.Source) {
	if open := s.Open; m.report != nil {
		s.Open = func() (io.ReadCloser, error) {
			r, err := open()
			return metered{r, m}, err
		}
	}
}

type metered struct {
	io.ReadCloser
	meter *meter
}

func (m metered) Read(p []byte) (int, error) {
	n, err := m.ReadCloser.Read(p)
	m.meter.add(n)
	return n, err
}

func (m metered) ReadAt(p []byte, offset int64) (int, error) {
	n, err := m.ReadCloser.(io.ReaderAt).ReadAt(p, offset) // every file is on disk or in memory
	m.meter.add(n)
	return n, err
}
