package agent

import (
	"encoding/json"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"regexp"
	"slices"
	"time"

	"github.com/hangreport/hangreport/collect/bundle"
)

// A folder is a bundle on disk.
type folder struct {
	dir      string
	manifest bundle.Manifest
}

// The names of bundles sort by age. Nothing with another name is ever removed.
const folderTime = "20060102-150405.000Z"

var folderName = regexp.MustCompile(`^stall-(\d{8}-\d{6}\.\d{3}Z)-\d+$`)

// manifestRoom is kept free for the manifest, and for its copy while it is replaced.
func manifestRoom(m *bundle.Manifest) int64 {
	data, _ := json.Marshal(m) // saveManifest reports a failure
	return 2 * int64(len(data)+2048)
}

var errNoRoom = errors.New("it does not fit in Options.MaxBytes")

// keep writes as much of the evidence as there is room for. It returns no folder if that is nothing.
func (w *Watchdog) keep(e *evidence) (*folder, error) {
	name := fmt.Sprintf("stall-%s-%d", e.manifest.Started.UTC().Format(folderTime), os.Getpid())
	f := &folder{filepath.Join(w.opts.Dir, name), e.manifest}
	size := manifestRoom(&f.manifest)
	if size > w.opts.MaxBytes {
		return nil, errNoRoom
	}
	var lost error
	lose := func(p piece, why error) {
		lost = errors.Join(lost, fmt.Errorf("%s: %w", p.Path, why))
		if pathErr, ok := errors.AsType[*os.PathError](why); ok {
			why = pathErr.Err
		}
		note(&f.manifest, p.collector, bundle.Partial, p.Path+" was not written: "+why.Error())
		f.manifest.Files = slices.DeleteFunc(f.manifest.Files, func(file bundle.File) bool { return file == p.File })
	}
	var fitting []piece
	for _, p := range e.pieces {
		if size+int64(len(p.data)) > w.opts.MaxBytes {
			lose(p, errNoRoom)
			continue
		}
		size, fitting, f.manifest.Files = size+int64(len(p.data)), append(fitting, p), append(f.manifest.Files, p.File)
	}
	if err := w.makeRoom(size); err != nil {
		return nil, err
	}
	if err := os.Mkdir(f.dir, 0o700); err != nil {
		return nil, err
	}
	// The manifest comes first, so that whatever follows it can be read.
	if err := f.saveManifest(); err != nil {
		return nil, errors.Join(err, os.RemoveAll(f.dir))
	}
	for _, p := range fitting {
		path := filepath.Join(f.dir, p.Path)
		if err := os.WriteFile(path, p.data, 0o600); err != nil {
			_ = os.Remove(path) // it may not exist
			lose(p, err)
		}
	}
	if lost != nil {
		lost = errors.Join(lost, f.saveManifest())
	}
	return f, lost
}

func (f *folder) saveManifest() error {
	path := filepath.Join(f.dir, bundle.ManifestName)
	data, err := json.Marshal(f.manifest)
	if err == nil {
		err = os.WriteFile(path+".new", append(data, '\n'), 0o600)
	}
	if err != nil {
		_ = os.Remove(path + ".new") // it may not exist
		return err
	}
	return os.Rename(path+".new", path)
}

// kept returns the names of the bundles on disk, oldest first.
func (w *Watchdog) kept() (names []string) {
	entries, _ := os.ReadDir(w.opts.Dir) // a folder that is gone has none
	for _, entry := range entries {
		if entry.IsDir() && folderName.MatchString(entry.Name()) {
			names = append(names, entry.Name())
		}
	}
	return names
}

// latest returns the newest bundle on disk and its time, or nothing.
func (w *Watchdog) latest() (dir string, at time.Time) {
	names := w.kept()
	if len(names) == 0 {
		return "", at
	}
	name := names[len(names)-1]
	at, _ = time.Parse(folderTime, folderName.FindStringSubmatch(name)[1])
	return filepath.Join(w.opts.Dir, name), at
}

// makeRoom removes the oldest bundles until a new one is within the bounds.
func (w *Watchdog) makeRoom(size int64) error {
	err, count := os.MkdirAll(w.opts.Dir, 0o700), 1
	for _, name := range slices.Backward(w.kept()) {
		dir := filepath.Join(w.opts.Dir, name)
		entries, _ := os.ReadDir(dir) // another process may have removed it
		for _, entry := range entries {
			if info, err := entry.Info(); err == nil {
				size += info.Size()
			}
		}
		if count++; count > w.opts.MaxBundles || size > w.opts.MaxBytes {
			err = errors.Join(err, os.RemoveAll(dir))
		}
	}
	return err
}
