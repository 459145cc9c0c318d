//go:build unix

package main

import (
	"fmt"
	"io"
	"os"
	"os/exec"
	"path/filepath"
	"runtime"
	"slices"
	"strings"
	"syscall"
	"time"

	"github.com/hangreport/hangreport/collect"
)

// A bench runs commands, until the first that fails.
type bench struct {
	dir    string
	err    error
	builds collect.BuildCache
}

func (b *bench) path(name string) string { return filepath.Join(b.dir, name) }

// A usage is what one process took.
type usage struct{ seconds, peakMiB float64 }

func (b *bench) run(stdout io.Writer, args ...string) usage {
	if b.err != nil {
		return usage{}
	}
	var stderr strings.Builder
	command := exec.Command(args[0], args[1:]...)
	command.Stdout, command.Stderr = stdout, &stderr
	began := time.Now()
	if err := command.Run(); err != nil {
		b.err = fmt.Errorf("%s: %w\n%s", strings.Join(args, " "), err, &stderr)
		return usage{}
	}
	took := time.Since(began)
	peak := float64(command.ProcessState.SysUsage().(*syscall.Rusage).Maxrss) / 1024
	if runtime.GOOS == "darwin" { // which counts bytes
		peak /= 1024
	}
	return usage{took.Seconds(), peak}
}

// input returns the path of a file that holds a command's output.
func (b *bench) input(name string, args ...string) string {
	path := b.path(name)
	if _, err := os.Stat(path); err == nil || b.err != nil {
		return path
	}
	var file *os.File
	if file, b.err = os.Create(path + ".new"); b.err != nil {
		return path
	}
	defer file.Close()
	if b.run(file, args...); b.err == nil {
		b.err = os.Rename(file.Name(), path)
	}
	return path
}

// inTurn takes each measurement once a round, so that a drift of the machine affects all alike.
func inTurn(rounds, n int, measure func(i int) usage) [][]usage {
	all := make([][]usage, n)
	for round := range rounds {
		for i := range n {
			i = (i + round) % n
			all[i] = append(all[i], measure(i))
		}
	}
	return all
}

// ratios returns each round's time over that of the base in the same round, in rising order.
func ratios(runs, base []usage) (sorted []float64) {
	for i := range runs {
		sorted = append(sorted, runs[i].seconds/base[i].seconds)
	}
	slices.Sort(sorted)
	return sorted
}

// typical returns the median time and the highest peak.
func typical(runs []usage) (u usage) {
	var times []float64
	for _, run := range runs {
		times, u.peakMiB = append(times, run.seconds), max(u.peakMiB, run.peakMiB)
	}
	slices.Sort(times)
	u.seconds = median(times)
	return u
}

func median(sorted []float64) float64 { return (sorted[(len(sorted)-1)/2] + sorted[len(sorted)/2]) / 2 }

func (u usage) String() string { return fmt.Sprintf("%.3g s, %.0f MiB", u.seconds, u.peakMiB) }
