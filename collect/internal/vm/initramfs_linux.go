package vm

import (
	"bufio"
	"bytes"
	"context"
	"debug/elf"
	"errors"
	"fmt"
	"io"
	"maps"
	"os"
	"os/exec"
	"path"
	"regexp"
	"slices"
	"strings"

	"github.com/cavaliergopher/cpio"
)

// contents returns the host's file for each path of the guest's.
func contents(ctx context.Context, c Config) (map[string]string, error) {
	self, err := os.Executable()
	if err != nil {
		return nil, err
	}
	programs := maps.Clone(c.Programs)
	programs[initPath] = self
	files := maps.Clone(programs)
	for _, program := range programs {
		needed, err := libraries(ctx, program)
		if err != nil {
			return nil, fmt.Errorf("finding the libraries of %s: %w", program, err)
		}
		for _, library := range needed {
			files[library] = library
		}
	}
	const searchCache = "/etc/ld.so.cache"
	if _, err := os.Stat(searchCache); err == nil {
		files[searchCache] = searchCache
	}
	return files, nil
}

var listedLibrary = regexp.MustCompile(`(?m)(/.+) \(0x[0-9a-f]+\)$`)

// libraries asks a program's own loader, which lists them without running it.
func libraries(ctx context.Context, program string) (paths []string, err error) {
	file, err := elf.Open(program)
	if err != nil {
		return nil, err
	}
	defer func() { _ = file.Close() }()
	i := slices.IndexFunc(file.Progs, func(p *elf.Prog) bool { return p.Type == elf.PT_INTERP })
	if i < 0 {
		return nil, nil
	}
	name, err := io.ReadAll(file.Progs[i].Open())
	if err != nil {
		return nil, err
	}
	paths = []string{string(bytes.TrimRight(name, "\x00"))}
	listing, err := exec.CommandContext(ctx, paths[0], "--list", program).CombinedOutput()
	if err != nil {
		return nil, fmt.Errorf("%w: %s", err, bytes.TrimSpace(listing))
	}
	for line := range strings.Lines(string(listing)) {
		if match := listedLibrary.FindStringSubmatch(line[max(strings.Index(line, "=> "), 0):]); match != nil {
			paths = append(paths, path.Clean(match[1]))
		}
	}
	return paths, nil
}

// writeInitramfs does not compress: an emulated CPU would be slow to undo that.
func writeInitramfs(ctx context.Context, file string, c Config) error {
	files, err := contents(ctx, c)
	if err != nil {
		return err
	}
	out, err := os.Create(file)
	if err != nil {
		return err
	}
	buffered := bufio.NewWriterSize(out, 1<<20)
	a := &archive{Writer: cpio.NewWriter(buffered), made: map[string]bool{"/": true}}
	for _, dir := range []string{"/proc", "/sys", "/dev", "/tmp", WorkDir} {
		a.folder(dir)
	}
	a.file(JobPath, c.Job)
	for _, name := range slices.Sorted(maps.Keys(files)) {
		data, err := os.ReadFile(files[name])
		a.err = errors.Join(a.err, err)
		a.file(name, data)
	}
	return errors.Join(a.err, a.Close(), buffered.Flush(), out.Close())
}

// An archive keeps its first errors.
type archive struct {
	*cpio.Writer
	made map[string]bool
	err  error
}

func (a *archive) folder(name string) {
	if !a.made[name] && a.err == nil {
		a.folder(path.Dir(name))
		a.made[name], a.err = true, a.WriteHeader(&cpio.Header{Name: name[1:], Mode: cpio.TypeDir | 0o755})
	}
}

func (a *archive) file(name string, data []byte) {
	if a.folder(path.Dir(name)); a.err == nil {
		a.err = a.WriteHeader(&cpio.Header{Name: name[1:], Mode: cpio.TypeReg | 0o755, Size: int64(len(data))})
	}
	if a.err == nil {
		_, a.err = a.Write(data)
	}
}
