// Package shim holds the code that is laid over a target's standard library, and
// hangreport's end of the conversation with it.
package shim

import (
	"bytes"
	"embed"
	"fmt"
	"os"
	"path/filepath"
)

//go:embed overlay
var sources embed.FS

// A Variant is a build of the shim.
type Variant string

const (
	// Full reaches into the runtime, and must be linked with LinkerFlag.
	Full Variant = "internals"
	// Portable uses the public API alone. It loses the end of a trace on exit
	// and cannot tell that all goroutines are asleep.
	Portable Variant = "portable"
)

// LinkerFlag lets the Full variant count the timers of the runtime's Ps.
const LinkerFlag = "-checklinkname=0"

// MainFile is the name of the file that Overlay adds to the main package.
const MainFile = "zz_hangreport.go"

// Overlay returns the contents to lay over a build, by the path that each takes.
func Overlay(variant Variant, goroot, mainDir string) (map[string][]byte, error) {
	files := map[string][]byte{
		filepath.Join(mainDir, MainFile): []byte("package main\n\nimport _ \"runtime/pprof\"\n"),
	}
	runtimeDir := filepath.Join(goroot, "src", "runtime")
	for source, path := range map[string]string{
		"pprof":         "pprof/hangreport.go",
		string(variant): "pprof/hangreport_runtime.go",
		"unix":          "pprof/hangreport_fd.go",
		"windows":       "pprof/hangreport_handle.go",
		"trace":         "trace/hangreport.go",
	} {
		content, err := sources.ReadFile("overlay/" + source + ".go.txt")
		if err != nil {
			return nil, err
		}
		files[filepath.Join(runtimeDir, path)] = content
	}

	tracePath := filepath.Join(runtimeDir, "trace", "trace.go")
	trace, err := os.ReadFile(tracePath)
	if err != nil {
		return nil, fmt.Errorf("reading the toolchain's source: %w", err)
	}
	for _, name := range []string{"Start(", "Stop("} {
		trace = bytes.Replace(trace, []byte("\nfunc "+name), []byte("\nfunc hangreportReal"+name), 1)
	}
	files[tracePath] = trace
	return files, nil
}
