package input

import (
	"bytes"
	"context"
	"errors"
	"io"
	"os"

	"github.com/hangreport/hangreport/internal/scratch"
	"github.com/hangreport/hangreport/report/internal/evidence"
)

// A spool keeps what can be read only once: small things in memory, the rest in a private folder.
type spool struct {
	dir      *scratch.Dir
	inMemory int64
}

const (
	smallFile = 1 << 20
	maxMemory = 32 << 20
)

// keep copies r, and takes its size from the budget. With an error of r's, the
// file has what came before it.
func (s *spool) keep(ctx context.Context, name string, r io.Reader, budget *int64) (file, error) {
	r = io.LimitReader(interruptible{ctx, r}, *budget+1)
	f, err := s.copy(name, r)
	if *budget -= f.Size; *budget < 0 {
		return file{}, errTooLarge
	}
	return f, err
}

func (s *spool) copy(name string, r io.Reader) (file, error) {
	room := min(smallFile, maxMemory-s.inMemory)
	data, err := io.ReadAll(io.LimitReader(r, room+1))
	if size := int64(len(data)); size <= room {
		s.inMemory += size
		open := func() (io.ReadCloser, error) { return memoryFile{bytes.NewReader(data)}, nil }
		return file{Source: evidence.Source{Name: name, Size: size, Open: open}}, err
	}
	if s.dir == nil {
		if s.dir, err = scratch.New(); err != nil {
			return file{}, err
		}
	}
	out, err := os.CreateTemp(s.dir.Path, "")
	if err != nil {
		return file{}, err
	}
	size, err := io.Copy(out, io.MultiReader(bytes.NewReader(data), r))
	return onDisk(name, out.Name(), size), errors.Join(err, out.Close())
}

func (s *spool) close() {
	if s.dir != nil {
		s.dir.Remove()
	}
}

type memoryFile struct{ *bytes.Reader }

func (memoryFile) Close() error { return nil }

// An interruptible reader fails once its context has ended.
type interruptible struct {
	ctx context.Context
	io.Reader
}

func (r interruptible) Read(p []byte) (int, error) {
	if r.ctx.Err() != nil {
		return 0, context.Cause(r.ctx)
	}
	return r.Reader.Read(p)
}
