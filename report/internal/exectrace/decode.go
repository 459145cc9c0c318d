package exectrace

import (
	"context"
	"encoding/binary"
	"fmt"
	"io"
	"runtime"
	"sync"

	"golang.org/x/exp/trace"
)

// A batch is consecutive events of one generation, packed, with the sights that they are the first to use.
type batch struct {
	packed []byte
	sights []sight
	// err is the damage that follows them.
	err error
}

// A pace bounds how far the decoding runs ahead of the fold.
type pace struct {
	// generations are decoded at once, unless they have more than rawBytes together.
	generations int
	rawBytes    int64
	// Each may have so many batches waiting, of batchBytes each.
	batches, batchBytes int
}

// usualPace has three decoders keep the fold busy. Another would only cost memory.
func usualPace() pace {
	return pace{generations: min(runtime.GOMAXPROCS(0), 3), rawBytes: 96 << 20, batches: 1024, batchBytes: 64 << 10}
}

// decoders decode the generations of one file side by side, and hand them over in order.
type decoders struct {
	pace
	splitter *splitter
	ctx      context.Context
	cancel   context.CancelFunc
	running  sync.WaitGroup
	queue    []queued
	// spare holds the buffers of batches that were folded.
	spare chan []byte
}

type queued struct {
	size    int64
	batches <-chan batch
}

func newDecoders(ctx context.Context, s *splitter, p pace) *decoders {
	d := &decoders{pace: p, splitter: s, spare: make(chan []byte, p.generations*(p.batches+2))}
	d.ctx, d.cancel = context.WithCancel(ctx)
	return d
}

// next returns the batches of the next generation, or what ends the file.
func (d *decoders) next() (<-chan batch, error) {
	var size int64
	for _, q := range d.queue {
		size += q.size
	}
	for len(d.queue) == 0 || len(d.queue) < d.generations && size < d.rawBytes {
		generation, n, err := d.splitter.next()
		if err != nil && len(d.queue) == 0 {
			return nil, err
		} else if err != nil {
			break
		}
		batches := make(chan batch, d.batches)
		d.running.Go(func() { d.decode(generation, batches) })
		d.queue, size = append(d.queue, queued{n, batches}), size+n
	}
	first := d.queue[0]
	d.queue = d.queue[1:]
	return first.batches, nil //nolint:nilerr // the splitter gives its error again, once the queue is empty
}

func (d *decoders) stop() {
	d.cancel()
	d.running.Wait()
}

func (d *decoders) recycle(b batch) {
	select {
	case d.spare <- b.packed[:0]:
	default:
	}
}

func (d *decoders) decode(generation io.Reader, batches chan<- batch) {
	defer close(batches)
	var (
		r      = reducer{numbers: map[sightKey]int{}}
		packed []byte
		before event
	)
	send := func(err error) bool {
		select {
		case batches <- batch{packed, r.fresh, err}:
		case <-d.ctx.Done():
		}
		select {
		case packed = <-d.spare:
		default:
			packed = make([]byte, 0, d.batchBytes)
		}
		r.fresh = nil
		return d.ctx.Err() == nil
	}
	const longestPacked = 2 + 6*binary.MaxVarintLen64
	send(eachEvent(generation, &r, func(e *event) bool {
		packed = e.pack(packed, &before)
		return len(packed) < d.batchBytes-longestPacked || send(nil)
	}))
}

// eachEvent decodes one generation, until yield returns false.
func eachEvent(generation io.Reader, r *reducer, yield func(*event) bool) (err error) {
	defer func() {
		if p := recover(); p != nil { // the decoder's accessors panic on damage
			err = fmt.Errorf("%v", p)
		}
	}()
	decoder, err := trace.NewReader(generation)
	if err != nil {
		return err
	}
	var e event
	for first := true; ; first = false {
		in, err := decoder.ReadEvent()
		switch {
		case err == io.EOF: //nolint:errorlint // a wrapped EOF is a batch that ends early
			return nil
		case err != nil:
			return err
		case in.Kind() == trace.EventSync && (!first || in.Time() == 0):
			continue // it only marks the end, or comes before an error
		}
		if r.reduce(&in, &e); !yield(&e) {
			return nil
		}
	}
}
