package input

import (
	"archive/tar"
	"archive/zip"
	"bytes"
	"compress/bzip2"
	"compress/gzip"
	"errors"
	"fmt"
	"io"
	"path"
	"strings"

	"github.com/klauspost/compress/zstd"
)

const (
	// maxDepth counts compression as a layer, so a .tar.gz in a .zip has three.
	maxDepth = 8
	maxFiles = 100_000
	// One input may unpack to maxRatio times its size, but always to minUnpacked and never past maxUnpacked.
	maxRatio    = 400
	minUnpacked = 512 << 20
	maxUnpacked = 16 << 30
)

var (
	errTooDeep      = fmt.Errorf("archives are nested more than %d deep: unpack it yourself", maxDepth)
	errTooManyFiles = fmt.Errorf("it holds more than %d files: name the ones to read", maxFiles)
	errTooLarge     = fmt.Errorf("it unpacks to more than the limit (%d times its size, at least %d MiB, at most %d GiB): unpack it yourself",
		maxRatio, minUnpacked>>20, maxUnpacked>>30)
)

// An unpacking opens one input down to its plain files. Their names are only
// labels: the contents go to the spool.
type unpacking struct {
	*Loader
	budget  int64
	members int
	files   []file
}

func (l *Loader) unpack(f file) []file {
	u := &unpacking{Loader: l, budget: min(max(f.Size*maxRatio, minUnpacked), maxUnpacked)}
	if err := u.open(f, 0); err != nil {
		l.warn(f.Name, err.Error())
	}
	sortByName(u.files)
	return u.files
}

// open returns an error only for a limit, which ends the whole input.
func (u *unpacking) open(f file, depth int) error {
	head, _ := f.head() // the reader reports a file that cannot be read
	var expand func(file, io.Reader, int) error
	switch {
	case bytes.HasPrefix(head, []byte("\x1f\x8b")):
		expand = u.gunzip
	case bytes.HasPrefix(head, []byte("\x28\xb5\x2f\xfd")), bytes.HasPrefix(head, []byte("\x50\x2a\x4d\x18")):
		expand = u.unzstd
	case len(head) > 10 && bytes.HasPrefix(head, []byte("BZh")) && string(head[4:10]) == "1AY&SY":
		expand = func(f file, r io.Reader, depth int) error { return u.member(f, f.Name, bzip2.NewReader(r), depth) }
	case bytes.HasPrefix(head, []byte("PK\x03\x04")):
		expand = u.unzip
	case len(head) == headSize && string(head[257:262]) == "ustar":
		expand = u.untar
	default:
		u.files = append(u.files, f)
		return nil
	}
	if depth == maxDepth {
		return errTooDeep
	}
	r, err := f.Open()
	if err != nil {
		return err
	}
	defer r.Close()
	if err = expand(f, r, depth+1); err == nil || isLimit(err) || u.ctx.Err() != nil {
		return err
	}
	u.warn(f.Name, "the archive is damaged, and was read as far as it goes: "+err.Error())
	return nil
}

func isLimit(err error) bool {
	return errors.Is(err, errTooDeep) || errors.Is(err, errTooLarge) || errors.Is(err, errTooManyFiles)
}

// member keeps and opens one member, even if it ends in an error.
func (u *unpacking) member(parent file, name string, r io.Reader, depth int) error {
	if u.members++; u.members > maxFiles {
		return errTooManyFiles
	}
	f, readErr := u.spool.keep(u.ctx, name, r, &u.budget)
	if isLimit(readErr) || readErr != nil && f.Size == 0 {
		return readErr
	}
	f.named = parent.named && name == parent.Name
	return errors.Join(u.open(f, depth), readErr)
}

func memberName(archive file, name string) string {
	return archive.Name + path.Clean("/"+strings.ReplaceAll(name, `\`, "/"))
}

func (u *unpacking) gunzip(f file, r io.Reader, depth int) error {
	z, err := gzip.NewReader(r)
	if err != nil {
		return err
	}
	return u.member(f, f.Name, z, depth)
}

func (u *unpacking) unzstd(f file, r io.Reader, depth int) error {
	z, err := zstd.NewReader(r, zstd.WithDecoderConcurrency(1))
	if err != nil {
		return err
	}
	defer z.Close()
	return u.member(f, f.Name, z, depth)
}

func (u *unpacking) untar(f file, r io.Reader, depth int) error {
	archive := tar.NewReader(r)
	for {
		header, err := archive.Next()
		if errors.Is(err, io.EOF) {
			return nil
		} else if err != nil && !errors.Is(err, tar.ErrInsecurePath) {
			return err
		}
		if header.Typeflag == tar.TypeReg && !isLitter(header.Name) {
			if err := u.member(f, memberName(f, header.Name), archive, depth); err != nil {
				return err
			}
		}
	}
}

func (u *unpacking) unzip(f file, r io.Reader, depth int) error {
	archive, err := zip.NewReader(r.(io.ReaderAt), f.Size) // every file is on disk or in memory
	if err != nil && !errors.Is(err, zip.ErrInsecurePath) {
		return err
	}
	for _, entry := range archive.File {
		if !entry.Mode().IsRegular() || isLitter(entry.Name) {
			continue
		}
		name := memberName(f, entry.Name)
		contents, err := entry.Open()
		if err == nil {
			err = errors.Join(u.member(f, name, contents, depth), contents.Close())
		}
		if isLimit(err) {
			return err
		} else if err != nil {
			u.warn(name, "the archive's member is damaged: "+err.Error())
		}
	}
	return nil
}
