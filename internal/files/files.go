// Package files reads text as editors save it, and replaces a file without ever leaving half of one.
package files

import (
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"strings"

	"golang.org/x/text/encoding/unicode"
	"golang.org/x/text/transform"
)

// Text reads a file as UTF-8 with plain line feeds, whatever byte order mark and line ends it has.
func Text(folder fs.FS, name string) (string, error) {
	data, err := fs.ReadFile(folder, name)
	if err == nil {
		data, _, err = transform.Bytes(unicode.BOMOverride(transform.Nop), data)
	}
	return strings.ReplaceAll(string(data), "\r\n", "\n"), err
}

// Replace writes a file, which takes the place of an older one only once it is whole.
func Replace(path string, data []byte, mode fs.FileMode) error {
	f, err := os.CreateTemp(filepath.Dir(path), "."+filepath.Base(path)+"-*")
	if err != nil {
		return err
	}
	_, err = f.Write(data)
	_ = f.Chmod(mode) // some file systems have no modes
	if err = errors.Join(err, f.Close()); err == nil {
		err = os.Rename(f.Name(), path)
	}
	if err != nil {
		_ = os.Remove(f.Name())
		return fmt.Errorf("writing %s: %w", path, err)
	}
	return nil
}
