package collect

import (
	"io"
	"sync/atomic"

	"github.com/hangreport/hangreport/collect/bundle"
	"github.com/hangreport/hangreport/collect/internal/store"
)

const (
	outputLimit     = 64 << 20
	signalDumpLimit = 1 << 30
)

// An output stores one of the program's streams and passes it on.
type output struct {
	store *store.Store
	log   *store.Stream
	user  io.Writer

	dump     atomic.Pointer[store.Stream]
	dumpSize atomic.Int64
}

func newOutput(s *store.Store, name string, kind bundle.FileKind, user io.Writer) *output {
	return &output{store: s, log: s.Stream(name, kind, outputLimit), user: user}
}

// Write never fails: a reader that went away must not end the program with SIGPIPE.
func (o *output) Write(p []byte) (int, error) {
	if dump := o.dump.Load(); dump != nil {
		o.dumpSize.Add(int64(len(p)))
		return dump.Write(p)
	}
	if o.user != nil {
		_, _ = o.user.Write(p)
	}
	return o.log.Write(p)
}

// divert sends what follows to a file of its own, and not to the user, who did not ask for it.
func (o *output) divert(name string, kind bundle.FileKind) {
	o.dump.Store(o.store.Stream(name, kind, signalDumpLimit))
}

// diverted counts the bytes since divert.
func (o *output) diverted() int64 { return o.dumpSize.Load() }
