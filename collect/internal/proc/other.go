//go:build !linux

package proc

import (
	"runtime"

	"github.com/hangreport/hangreport/collect/bundle"
)

// Host describes this machine.
func Host() bundle.Host {
	return bundle.Host{OS: runtime.GOOS, Arch: runtime.GOARCH, CPUs: runtime.NumCPU()}
}

type process struct{}

func open(bundle.ProcessID) (*process, *bundle.Collector) {
	return nil, &bundle.Collector{Name: bundle.Proc, Status: bundle.Unavailable, Detail: "/proc is read only on Linux"}
}

func (*process) sample(depth) bundle.ProcSample { return bundle.ProcSample{} }

func (*process) problem() *bundle.Collector { return nil }
