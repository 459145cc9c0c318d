package shim

import (
	"bytes"
	"encoding/binary"

	"github.com/hangreport/hangreport/collect/internal/store"
)

// From the wire format, in GOROOT/src/internal/trace/tracev2.
const (
	traceHeaderPrefix = "go 1."
	eventBatch        = 1 // followed by the generation as a uvarint
)

// A traceFile splits a trace between generations, so that each part opens alone.
type traceFile struct {
	stream     *store.Stream
	header     []byte
	generation uint64
	// whole is the size of the current part up to its last finished generation.
	whole int64
}

func (t *traceFile) add(batch []byte) {
	switch {
	case bytes.HasPrefix(batch, []byte(traceHeaderPrefix)):
		t.header, t.generation = batch, 0
		t.beginPart()
		return
	case len(batch) == 1: // the end of a generation, marked since Go 1.26
		t.whole = t.stream.Size() + 1
	case len(batch) > 1 && batch[0] == eventBatch:
		generation, _ := binary.Uvarint(batch[1:])
		if t.generation != 0 && generation > t.generation {
			t.whole = t.stream.Size()
			if t.stream.Full() {
				t.beginPart()
			}
		}
		t.generation = max(t.generation, generation)
	}
	t.stream.Append(batch)
}

func (t *traceFile) beginPart() {
	t.stream.Split()
	t.stream.Append(t.header)
	t.whole = 0
}

// dropTail removes the unfinished generation, which no tool can read.
func (t *traceFile) dropTail() { t.stream.Truncate(t.whole) }
