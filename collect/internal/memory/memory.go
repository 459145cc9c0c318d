// Package memory reads the goroutines of a running Go process from its memory.
// It neither stops the process nor writes to it, and needs no symbols or DWARF.
package memory

import (
	"debug/buildinfo"
	"debug/elf"
	"errors"
	"fmt"
	"go/version"
	"io"
	"regexp"
	"time"

	"github.com/hangreport/hangreport/collect/bundle"
)

type address = bundle.Address

// wordSize holds on both architectures that are read.
const wordSize = 8

// A Process is a Go process whose runtime has been mapped out. It is not safe for concurrent use.
type Process struct {
	// GoVersion is that of the toolchain that built it.
	GoVersion string

	space   *space
	machine machine
	module  *module
	layout  layout
	sites   map[siteKey]*site
	// wrapped caches what each deferred closure calls.
	wrapped map[address]string
	reasons map[uint8]string
}

// ErrGone reports that the process has ended, or runs another program now.
var ErrGone = errors.New("the process has ended")

// An UnreadableError says why the goroutines of a process that we may read cannot be found.
type UnreadableError struct {
	// GoVersion is empty if it is not known to be a Go program.
	GoVersion string
	why       string
}

func (e *UnreadableError) Error() string { return e.why }

// Open maps out a process. An error that matches fs.ErrPermission means that the kernel refused.
func Open(pid bundle.ProcessID) (*Process, error) {
	s, err := openSpace(pid)
	if err != nil {
		return nil, err
	}
	p := &Process{space: s, sites: map[siteKey]*site{}, wrapped: map[address]string{}, reasons: map[uint8]string{}}
	if err := p.mapOut(s.executable); err != nil {
		p.Close()
		if s.fault != nil {
			return nil, s.fault
		}
		return nil, &UnreadableError{p.GoVersion, err.Error()}
	}
	return p, nil
}

// Close lets go of the process.
func (p *Process) Close() { p.space.close() }

var releaseInVersion = regexp.MustCompile(`go1\.\d+`)

func (p *Process) mapOut(executable io.ReaderAt) error {
	info, err := buildinfo.Read(executable)
	if err != nil {
		return errors.New("the process is not a Go program")
	}
	p.GoVersion = info.GoVersion
	release := releaseInVersion.FindString(info.GoVersion)
	if version.Compare(release, oldestRelease) < 0 || version.Compare(release, newestRelease) > 0 {
		return fmt.Errorf("the runtime of %s has a layout that is not known: memory is read for %s to %s", info.GoVersion, oldestRelease, newestRelease)
	}
	file, err := elf.NewFile(executable)
	if err != nil {
		return err
	}
	var known bool
	if p.machine, known = machines[file.Machine]; !known || file.Class != elf.ELFCLASS64 {
		return fmt.Errorf("memory is read on amd64 and arm64, and this program is for %v", file.Machine)
	}
	if p.module, err = findModule(p.space, file, release, p.machine); err == nil {
		p.layout, err = p.findLayout()
	}
	if err != nil {
		return fmt.Errorf("the runtime of this %s program has a layout that is not known: %w", info.GoVersion, err)
	}
	return nil
}

// Sample lists the goroutines. It leaves out the runtime's own, as a dump does.
func (p *Process) Sample() (*bundle.MemorySample, error) {
	began := time.Now()
	s := newSampler(p)
	s.readAll()
	sample := s.finish()
	switch {
	case p.space.fault != nil:
		return nil, p.space.fault
	case len(sample.Goroutines) == 0 || !p.space.same():
		return nil, ErrGone
	}
	sample.Time, sample.Took = began, time.Since(began)
	return sample, nil
}
