// Package store writes a bundle so that it opens whenever the writer stops.
package store

import (
	"encoding/json"
	"os"
	"path/filepath"
	"slices"
	"sync"
	"time"

	"github.com/hangreport/hangreport/collect/bundle"
)

// A Store is a bundle being written. Its methods are safe for concurrent use.
// They return no errors, since a full disk must not disturb the target: Close
// returns the first.
type Store struct {
	dir string

	mu       sync.Mutex
	manifest bundle.Manifest
	streams  []*Stream
	err      error
}

// Create makes the folder dir, which must not exist, and writes the manifest.
func Create(dir string, manifest bundle.Manifest) (*Store, error) {
	if err := os.MkdirAll(filepath.Dir(dir), 0o700); err != nil {
		return nil, err
	}
	if err := os.Mkdir(dir, 0o700); err != nil {
		return nil, err
	}
	manifest.Format = bundle.FormatVersion
	s := &Store{dir: dir, manifest: manifest}
	return s, s.save()
}

// Update changes the manifest and saves it.
func (s *Store) Update(change func(*bundle.Manifest)) {
	s.mu.Lock()
	change(&s.manifest)
	err := s.save()
	s.mu.Unlock()
	s.fail(err)
}

func (s *Store) save() error {
	data, err := json.MarshalIndent(s.manifest, "", "  ")
	if err != nil {
		return err
	}
	path := s.path(bundle.ManifestName)
	if err := os.WriteFile(path+".new", append(data, '\n'), 0o600); err != nil {
		return err
	}
	return os.Rename(path+".new", path)
}

// Note records a collector's state. A worse status replaces a better one, and details add up.
func (s *Store) Note(note bundle.Collector) {
	s.Update(func(m *bundle.Manifest) {
		i := slices.IndexFunc(m.Collectors, func(c bundle.Collector) bool { return c.Name == note.Name })
		if i < 0 {
			m.Collectors = append(m.Collectors, note)
			return
		}
		old := &m.Collectors[i]
		if old.Status == bundle.Complete || note.Status == bundle.Unavailable {
			old.Status = note.Status
		}
		if old.Detail != "" && note.Detail != "" {
			old.Detail += "; "
		}
		old.Detail += note.Detail
		if note.Remedy != "" {
			old.Remedy = note.Remedy
		}
	})
}

// Add writes a whole file.
func (s *Store) Add(file bundle.File, data []byte) {
	if err := os.WriteFile(s.path(file.Path), data, 0o600); err != nil {
		s.fail(err)
		return
	}
	s.list(file)
}

// Remove deletes a file.
func (s *Store) Remove(path string) {
	s.Update(func(m *bundle.Manifest) {
		m.Files = slices.DeleteFunc(m.Files, func(f bundle.File) bool { return f.Path == path })
	})
	s.fail(os.Remove(s.path(path)))
}

// Empty reports whether the bundle has no evidence.
func (s *Store) Empty() bool {
	s.mu.Lock()
	defer s.mu.Unlock()
	return len(s.manifest.Files) == 0
}

// Close ends every stream, records the ending, and returns the first error of any write.
func (s *Store) Close(ending bundle.Ending) error {
	for _, stream := range s.streams {
		stream.closePart()
	}
	s.Update(func(m *bundle.Manifest) { m.Ending = &ending })
	return s.err
}

func (s *Store) create(path string, kind bundle.FileKind) *os.File {
	f, err := os.OpenFile(s.path(path), os.O_WRONLY|os.O_CREATE|os.O_EXCL, 0o600)
	if err != nil {
		s.fail(err)
		return nil
	}
	s.list(bundle.File{Path: path, Kind: kind, Time: time.Now()})
	return f
}

func (s *Store) list(file bundle.File) {
	s.Update(func(m *bundle.Manifest) { m.Files = append(m.Files, file) })
}

func (s *Store) path(name string) string { return filepath.Join(s.dir, name) }

func (s *Store) fail(err error) {
	s.mu.Lock()
	defer s.mu.Unlock()
	if s.err == nil {
		s.err = err
	}
}
