package strace

import (
	"fmt"
	"io"
	"strings"
	"testing"
)

// The log is longer than all batches together, so the reader ahead is still at work when it is closed early.
func TestReadingAhead(t *testing.T) {
	const total = 20_000
	var log strings.Builder
	for i := range total {
		fmt.Fprintf(&log, "7 1700000000.000001 read(3, \"\", 1) = %d\n", i)
	}
	for _, wanted := range []int64{0, 1, 513, total} {
		s := newScanner(io.NopCloser(strings.NewReader(log.String())), true)
		for i := range wanted {
			if l := s.next(); l == nil || l.outcome.result != i {
				t.Fatalf("line %d is %+v", i, l)
			}
		}
		if wanted == total && s.next() != nil {
			t.Error("there is a line after the last")
		}
		s.close()
	}
}
