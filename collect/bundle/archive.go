package bundle

import (
	"archive/tar"
	"compress/gzip"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"os"
	"path/filepath"
)

// Pack writes a bundle's folder as a .tar.gz.
func Pack(w io.Writer, folder fs.FS) error {
	compressed, _ := gzip.NewWriterLevel(w, gzip.BestSpeed) // the level is valid
	archive := tar.NewWriter(compressed)
	return errors.Join(archive.AddFS(folder), archive.Close(), compressed.Close())
}

// maxUnpacked is several times what all collectors together keep.
const maxUnpacked = 4 << 30

// Unpack writes what Pack did to the new folder dir. On an error it leaves nothing there.
func Unpack(dir string, r io.Reader) error {
	if err := os.MkdirAll(filepath.Dir(dir), 0o700); err != nil {
		return err
	}
	if err := os.Mkdir(dir, 0o700); err != nil {
		return err
	}
	if err := unpack(dir, r); err != nil {
		return errors.Join(fmt.Errorf("unpacking the bundle: %w", err), os.RemoveAll(dir))
	}
	return nil
}

func unpack(dir string, r io.Reader) error {
	compressed, err := gzip.NewReader(r)
	if err != nil {
		return err
	}
	for archive := tar.NewReader(io.LimitReader(compressed, maxUnpacked)); ; {
		header, err := archive.Next()
		switch {
		case errors.Is(err, io.EOF):
			_, err := os.Stat(filepath.Join(dir, ManifestName))
			return err
		case err != nil:
			return err
		case header.Typeflag != tar.TypeReg || !filepath.IsLocal(header.Name) || header.Name != filepath.Base(header.Name):
			return fmt.Errorf("%q is not one of a bundle's files", header.Name)
		}
		file, err := os.OpenFile(filepath.Join(dir, header.Name), os.O_WRONLY|os.O_CREATE|os.O_EXCL, 0o600)
		if err != nil {
			return err
		}
		_, err = io.Copy(file, archive)
		if err = errors.Join(err, file.Close()); err != nil {
			return err
		}
	}
}
