package input

import (
	"cmp"
	"errors"
	"io"
	"io/fs"
	"os"
	"path/filepath"
	"regexp"
	"slices"
	"strings"

	"github.com/hangreport/hangreport/collect/bundle"
	"github.com/hangreport/hangreport/report/internal/evidence"
)

// A file is one input that is not a folder, an archive or compressed. Its Name has forward slashes.
type file struct {
	evidence.Source
	// named says that the user asked for it, and not only for its folder.
	named bool
}

const headSize = 512

func (f file) head() ([]byte, error) { return f.readUpTo(headSize) }

func (f file) readAll() ([]byte, error) { return f.readUpTo(f.Size) }

func (f file) readUpTo(n int64) ([]byte, error) {
	r, err := f.Open()
	if err != nil {
		return nil, withoutPath(err)
	}
	defer r.Close()
	return io.ReadAll(io.LimitReader(r, n))
}

// withoutPath leaves the cause alone, for a message that names the file already.
func withoutPath(err error) error {
	if pathErr, ok := errors.AsType[*fs.PathError](err); ok {
		return pathErr.Err
	}
	return err
}

func onDisk(name, path string, size int64) file {
	return file{Source: evidence.Source{Name: name, Open: func() (io.ReadCloser, error) { return os.Open(path) }, Size: size}}
}

// list returns the files that a path stands for.
func (l *Loader) list(path string) []file {
	if path == Stdin {
		return l.listPipe("standard input", l.stdin)
	}
	path = filepath.Clean(path)
	name := filepath.ToSlash(path)
	info, err := os.Stat(path)
	switch {
	case err != nil:
		l.warn(name, withoutPath(err).Error())
		return nil
	case info.IsDir():
		return l.listFolder(path)
	case !info.Mode().IsRegular():
		pipe, err := os.Open(path)
		if err != nil {
			l.warn(name, withoutPath(err).Error())
			return nil
		}
		defer pipe.Close()
		return l.listPipe(name, pipe)
	}
	f := onDisk(name, path, info.Size())
	if filepath.Base(path) == bundle.ManifestName && isManifest(f) {
		return l.listFolder(filepath.Dir(path))
	}
	f.named = true
	return l.unpack(f)
}

func (l *Loader) listPipe(name string, r io.Reader) []file {
	if r == nil {
		l.warn(name, "there is none to read")
		return nil
	}
	budget := int64(maxUnpacked)
	f, err := l.spool.keep(l.ctx, name, r, &budget)
	if err != nil {
		l.warn(name, err.Error())
		return nil
	}
	f.named = true
	return l.unpack(f)
}

func (l *Loader) listFolder(root string) []file {
	var files []file
	// The separator makes the walk enter a root that is a link.
	_ = filepath.WalkDir(root+string(filepath.Separator), func(path string, entry fs.DirEntry, err error) error {
		name := filepath.ToSlash(filepath.Clean(path))
		switch {
		case l.ctx.Err() != nil:
			return filepath.SkipAll
		case err != nil:
			l.warn(name, withoutPath(err).Error())
		case entry.IsDir() && entry.Name() == ".git":
			return filepath.SkipDir
		case len(files) >= maxFiles:
			l.warn(root, errTooManyFiles.Error())
			return filepath.SkipAll
		default:
			// Links to files are followed; pipes and devices would block.
			if info, err := os.Stat(path); err == nil && info.Mode().IsRegular() && !isLitter(name) {
				files = append(files, l.unpack(onDisk(name, path, info.Size()))...)
			}
		}
		return nil
	})
	if len(files) == 0 {
		l.warn(root, "the folder holds no file that can be read")
	}
	sortByName(files)
	return files
}

// isLitter reports whether a file is one that macOS adds to folders and archives.
func isLitter(name string) bool {
	return strings.Contains("/"+name, "/._") || strings.HasSuffix(name, ".DS_Store")
}

var digitRun = regexp.MustCompile(`\d+`)

// sortByName puts "dump2" before "dump10", and "trace.out" before "trace-0002.out".
func sortByName(files []file) {
	keys := make(map[string]string, len(files))
	for _, f := range files {
		keys[f.Name] = digitRun.ReplaceAllStringFunc(strings.ReplaceAll(f.Name, ".", "\x01"), func(digits string) string {
			return strings.Repeat("0", max(20-len(digits), 0)) + digits
		})
	}
	slices.SortStableFunc(files, func(a, b file) int { return cmp.Compare(keys[a.Name], keys[b.Name]) })
}

// distinct drops a file that is named twice, which would pass for two snapshots of a frozen process.
func distinct(files []file) []file {
	seen := map[string]bool{}
	return slices.DeleteFunc(files, func(f file) bool {
		again := seen[f.Name]
		seen[f.Name] = true
		return again
	})
}
