//go:build unix

package scratch

import (
	"errors"
	"os"
	"syscall"
)

// hold locks the file before it has its name, so that no other run sees it unlocked.
func hold(path string) (*os.File, error) {
	f, err := os.Create(path + ".new")
	if err != nil {
		return nil, err
	}
	if err := errors.Join(syscall.Flock(int(f.Fd()), syscall.LOCK_EX), os.Rename(f.Name(), path)); err != nil {
		return nil, errors.Join(err, f.Close())
	}
	return f, nil
}

// abandoned is false for another user's folder, whatever its state.
func abandoned(lock string) bool {
	f, err := os.OpenFile(lock, os.O_RDONLY|syscall.O_NOFOLLOW|syscall.O_NONBLOCK, 0)
	if err != nil {
		return false
	}
	defer f.Close()
	var stat syscall.Stat_t
	return syscall.Fstat(int(f.Fd()), &stat) == nil && int(stat.Uid) == os.Geteuid() &&
		syscall.Flock(int(f.Fd()), syscall.LOCK_EX|syscall.LOCK_NB) == nil
}
