//go:build !linux

package agent

import "github.com/hangreport/hangreport/collect/bundle"

func kernelRelease() string { return "" }

func sampleProc() bundle.ProcSample { return bundle.ProcSample{} }
