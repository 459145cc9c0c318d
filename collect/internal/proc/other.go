//go:build !linux

package proc

import (
	"errors"
	"runtime"

	"github.com/hangreport/hangreport/collect/bundle"
)

// Host describes this machine.
func Host(bundle.ProcessID) bundle.Host {
	return bundle.Host{OS: runtime.GOOS, Arch: runtime.GOARCH, CPUs: runtime.NumCPU()}
}

type process struct{}

func open(bundle.ProcessID) (*process, *bundle.Collector) {
	return nil, &bundle.Collector{Name: bundle.Proc, Status: bundle.Unavailable, Detail: "/proc is read only on Linux"}
}

func (*process) sample(depth) bundle.ProcSample { return bundle.ProcSample{} }

func (*process) problem() *bundle.Collector { return nil }

// Describe fails.
func Describe(bundle.ProcessID) (Description, error) {
	return Description{}, errors.New("a process can be reached by its id only on Linux: give the URL of its net/http/pprof")
}

// Refusal has nothing to add to an error.
func Refusal(_ bundle.ProcessID, err error) (why, cure string) { return err.Error(), "" }

// Descendants finds none.
func Descendants(bundle.ProcessID, func(Description) bool) []Description { return nil }

// Alive cannot tell.
func (Description) Alive() bool { return false }
