package scratch

import "os"

// hold relies on Windows refusing to delete a file that is open.
func hold(path string) (*os.File, error) { return os.Create(path) }

func abandoned(lock string) bool { return os.Remove(lock) == nil }
