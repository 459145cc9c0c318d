// Package scratch makes private temporary folders, and clears those that a killed run left.
package scratch

import (
	"errors"
	"os"
	"path/filepath"
)

const (
	pattern  = "hangreport-scratch-*"
	lockName = "in-use"
)

// A Dir is a temporary folder. It counts as in use while its lock file is held,
// which the system ends when the process does.
type Dir struct {
	Path string
	lock *os.File
}

// New clears abandoned folders and makes a fresh one.
func New() (*Dir, error) {
	clearAbandoned()
	path, err := os.MkdirTemp("", pattern)
	if err != nil {
		return nil, err
	}
	lock, err := hold(filepath.Join(path, lockName))
	if err != nil {
		return nil, errors.Join(err, os.RemoveAll(path))
	}
	return &Dir{Path: path, lock: lock}, nil
}

// Remove deletes the folder. What it cannot delete, a later run will.
func (d *Dir) Remove() {
	_ = errors.Join(d.lock.Close(), os.RemoveAll(d.Path))
}

func clearAbandoned() {
	entries, _ := os.ReadDir(os.TempDir())
	for _, entry := range entries {
		if ours, _ := filepath.Match(pattern, entry.Name()); !ours || !entry.IsDir() {
			continue
		}
		if path := filepath.Join(os.TempDir(), entry.Name()); abandoned(filepath.Join(path, lockName)) {
			_ = os.RemoveAll(path)
		}
	}
}
