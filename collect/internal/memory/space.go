package memory

import (
	"bytes"
	"encoding/binary"
	"os"
	"time"
)

// A space is the address space of a process.
type space struct {
	pid        int
	executable *os.File
	// entry is where the executable's entry point was loaded.
	entry address
	// clockOffset is how far the process's monotonic clock is ahead of ours.
	clockOffset time.Duration
	// fault is the first error that was more than a bad address.
	fault error
	// pages caches what does not change: code, tables and types.
	pages map[address][]byte
}

// A span is a stretch of memory to copy. After a read, ok says whether data has it.
type span struct {
	at   address
	data []byte
	ok   bool
}

const pageSize = 4096

func (s *space) close() { _ = s.executable.Close() }

// read returns n bytes, or nil.
func (s *space) read(at address, n int) []byte {
	one := []span{{at: at, data: make([]byte, n)}}
	if s.readSpans(one); !one[0].ok {
		return nil
	}
	return one[0].data
}

// word returns 0 for a bad address.
func (s *space) word(at address) address {
	if data := s.read(at, wordSize); data != nil {
		return word(data, 0)
	}
	return 0
}

// readEach returns size bytes at each address, or nil for a bad one.
func (s *space) readEach(addresses []address, size int) [][]byte {
	buffer, spans := make([]byte, len(addresses)*size), make([]span, len(addresses))
	for i, at := range addresses {
		spans[i] = span{at: at, data: buffer[i*size:][:size]}
	}
	s.readSpans(spans)
	all := make([][]byte, len(addresses))
	for i, one := range spans {
		if one.ok {
			all[i] = one.data
		}
	}
	return all
}

// page returns the rest of the constant page at an address, or nil.
func (s *space) page(at address) []byte {
	start := at &^ (pageSize - 1)
	page, known := s.pages[start]
	if !known {
		page = s.read(start, pageSize)
		s.pages[start] = page
	}
	if page == nil {
		return nil
	}
	return page[at-start:]
}

// constant returns n bytes that do not change. Those at a bad address are zero.
func (s *space) constant(at address, n int) []byte {
	data := make([]byte, n)
	for done := 0; done < n; {
		page := s.page(at + address(done))
		if page == nil {
			break
		}
		done += copy(data[done:], page)
	}
	return data
}

func (s *space) constantWord(at address) address { return word(s.constant(at, wordSize), 0) }

func (s *space) constant32(at address) uint32 { return binary.LittleEndian.Uint32(s.constant(at, 4)) }

// cString returns the constant text before a zero byte.
func (s *space) cString(at address) string {
	const longest = 1 << 20 // the name of a generic function spells out its types
	var text []byte
	for len(text) < longest {
		page := s.page(at + address(len(text)))
		part, _, ended := bytes.Cut(page, []byte{0})
		if text = append(text, part...); ended || page == nil {
			break
		}
	}
	return string(text)
}

// A cursor reads constant bytes in order.
type cursor struct {
	space *space
	at    address
	page  []byte
}

func (s *space) cursor(at address) *cursor { return &cursor{space: s, at: at} }

func (c *cursor) byte() byte {
	if len(c.page) == 0 {
		if c.page = c.space.page(c.at); c.page == nil {
			return 0
		}
	}
	b := c.page[0]
	c.at, c.page = c.at+1, c.page[1:]
	return b
}

// ReadByte never fails: a bad address reads as zero, which ends every table.
func (c *cursor) ReadByte() (byte, error) { return c.byte(), nil }

func (c *cursor) uvarint() uint64 {
	n, _ := binary.ReadUvarint(c)
	return n
}

// An offset is a distance into a structure.
type offset int

func word(data []byte, at offset) address { return address(binary.LittleEndian.Uint64(data[at:])) }

func int32At(data []byte, at offset) int32 { return int32(binary.LittleEndian.Uint32(data[at:])) }
