// Package matrix repeats a run on each combination of a kernel and a toolchain.
package matrix

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"github.com/hangreport/hangreport/collect"
)

// Host stands among the kernels for the one that is running.
const Host = "host"

// A Side is one combination.
type Side struct {
	Name string
	// Guest is nil on the host, and Toolchain empty for the usual one.
	Guest     *collect.Guest
	Toolchain string
}

// Sides returns each kernel with each toolchain. guest has the settings that they share.
func Sides(kernels, toolchains []string, guest collect.Guest) (sides []Side) {
	if len(kernels) == 0 {
		kernels = []string{Host}
	}
	if len(toolchains) == 0 {
		toolchains = []string{""}
	}
	for _, kernel := range kernels {
		for _, toolchain := range toolchains {
			if toolchain != "" && toolchain[0] >= '0' && toolchain[0] <= '9' {
				toolchain = "go" + toolchain
			}
			side := Side{Toolchain: toolchain}
			var parts []string
			if len(kernels) > 1 || len(toolchains) == 1 {
				parts = append(parts, strings.TrimPrefix(filepath.Base(kernel), "vmlinuz-"))
			}
			if len(toolchains) > 1 {
				parts = append(parts, filepath.Base(toolchain))
			}
			if side.Name = strings.Join(parts, "_"); kernel != Host {
				side.Guest = new(guest)
				side.Guest.Kernel = kernel
			}
			sides = append(sides, side)
		}
	}
	return sides
}

// A Subject is what is run. Record is collect.Run, or something round it.
type Subject struct {
	Name    string
	Options collect.RunOptions
	Record  func(ctx context.Context, dir string, opts collect.RunOptions) error
}

// A Matrix runs subjects. A side that fails is left out from then on, and the others go on.
type Matrix struct {
	Sides    []Side
	Repeat   int
	Progress func(string)
}

// Folder returns where a side's runs are, under a subject's folder.
func Folder(dir string, side Side) string { return filepath.Join(dir, "sides", side.Name) }

// Run builds once for each toolchain, and returns the sides that have a run. The sides take turns, in an
// order that rotates, so that a drift of the machine falls on all alike.
func (m Matrix) Run(ctx context.Context, dir string, subject Subject) (recorded []Side, err error) {
	if _, err := os.Lstat(filepath.Join(dir, "sides")); err == nil {
		return nil, fmt.Errorf("%s holds an earlier run, which is never overwritten: choose another folder", dir)
	}
	var builds collect.BuildCache
	defer builds.Clear()
	failures, runs := make([]error, len(m.Sides)), make([]int, len(m.Sides))
	for round := range m.Repeat {
		for turn := range m.Sides {
			i := (round + turn) % len(m.Sides)
			if failures[i] != nil || ctx.Err() != nil {
				continue
			}
			side, opts := m.Sides[i], subject.Options
			if opts.Builds, opts.Guest = &builds, side.Guest; side.Toolchain != "" {
				opts.Env = append(slices.Clip(opts.Env), "GOROOT=", "GOTOOLCHAIN="+side.Toolchain)
			}
			m.Progress(fmt.Sprintf("%s on %s, run %d of %d", subject.Name, side.Name, round+1, m.Repeat))
			bundle := filepath.Join(Folder(dir, side), fmt.Sprintf("%02d", round+1))
			switch err := subject.Record(ctx, bundle, opts); {
			case ctx.Err() != nil:
				_ = os.RemoveAll(bundle) // a run that was cut short is no sample
			case err != nil:
				failures[i] = fmt.Errorf("%s on %s: %w", subject.Name, side.Name, err)
			default:
				runs[i]++
			}
		}
	}
	for i, side := range m.Sides {
		if runs[i] > 0 {
			recorded = append(recorded, side)
		}
	}
	// A program that does not build fails on every side in the same words.
	failures = slices.CompactFunc(failures, func(a, b error) bool {
		return a != nil && b != nil && errors.Unwrap(a).Error() == errors.Unwrap(b).Error()
	})
	return recorded, cmp.Or(errors.Join(failures...), context.Cause(ctx))
}
