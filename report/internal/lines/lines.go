// Package lines reads text as people save it: in UTF-8 or, with a byte order
// mark, UTF-16; with any line ending; and with or without a terminal's colours.
package lines

import (
	"bufio"
	"bytes"
	"errors"
	"fmt"
	"io"
	"regexp"
	"strings"

	"golang.org/x/text/encoding/unicode"
	"golang.org/x/text/transform"
)

// MaxLength is the longest line. The largest dump, as one JSON field, is about half of it.
const MaxLength = 160 << 20

// blockSize is the least that is read at once.
const blockSize = 64 << 10

// A Reader yields the lines of a text.
type Reader struct {
	scanner *bufio.Scanner
	// block holds whole lines not yet returned. One allocation serves them all.
	block string
}

// NewReader reads lines from r.
func NewReader(r io.Reader) *Reader {
	scanner := bufio.NewScanner(transform.NewReader(bufio.NewReaderSize(r, blockSize/2), unicode.BOMOverride(transform.Nop)))
	scanner.Buffer(nil, MaxLength)
	searched := 0
	scanner.Split(func(data []byte, atEOF bool) (int, []byte, error) {
		if len(data) < blockSize && !atEOF {
			return 0, nil, nil
		}
		end := bytes.LastIndexByte(data[searched:], '\n')
		if end < 0 && len(data) > searched {
			end = bytes.LastIndexByte(data[searched:len(data)-1], '\r') // the last may be half of CRLF
		}
		if end >= 0 {
			end += searched + 1
		} else if end = len(data); !atEOF || end == 0 {
			searched = max(len(data)-1, 0)
			return 0, nil, nil
		}
		searched = 0
		return end, data[:end], nil
	})
	return &Reader{scanner: scanner}
}

// Next returns the next line without its ending, trailing spaces or colours.
// The line shares memory with its neighbours: clone what is kept.
func (r *Reader) Next() (string, bool) {
	if r.block == "" {
		if !r.scanner.Scan() {
			return "", false
		}
		r.block = r.scanner.Text()
		if strings.IndexByte(r.block, '\r') >= 0 {
			r.block = endings.Replace(r.block)
		}
	}
	var line string
	line, r.block, _ = strings.Cut(r.block, "\n")
	return Clean(line), true
}

// Skim lets read take any number of the next lines, as they are but for their endings. It returns what it leaves.
func (r *Reader) Skim(read func(lines string) (rest string)) { r.block = read(r.block) }

// A terminal over ssh doubles the carriage return.
var endings = strings.NewReplacer("\r\r\n", "\n", "\r\n", "\n", "\r", "\n")

// Err returns what ended the text early, if anything did.
func (r *Reader) Err() error {
	err := r.scanner.Err()
	if errors.Is(err, bufio.ErrTooLong) {
		return fmt.Errorf("the line is longer than %d MiB, so the rest of the file was not read", MaxLength>>20)
	}
	return err
}

var escapeSequence = regexp.MustCompile(`\x1b(\[[0-?]*[ -/]*[@-~]|\][^\x07\x1b]*(\x07|\x1b\\)|\([A-Z0-9])`)

// Clean removes colours and trailing space, and undoes the non-breaking spaces of web pages.
func Clean(line string) string {
	if strings.IndexByte(line, '\x1b') >= 0 {
		line = escapeSequence.ReplaceAllString(line, "")
	}
	if strings.IndexByte(line, 0xc2) >= 0 {
		line = strings.ReplaceAll(line, "\u00a0", " ")
	}
	for n := len(line); n > 0 && (line[n-1] == ' ' || line[n-1] == '\t' || line[n-1] == '\r'); n-- {
		line = line[:n-1]
	}
	return strings.TrimPrefix(line, "\ufeff") // files that were joined have one each
}
