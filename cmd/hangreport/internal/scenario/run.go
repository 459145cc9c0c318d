package scenario

import (
	"bytes"
	"cmp"
	"context"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"os"
	"path/filepath"
	"slices"
	"time"

	"github.com/hangreport/hangreport/collect"
	"github.com/hangreport/hangreport/collect/bundle"
)

// The layout of the folder that a scenario is run in.
const (
	sourceFolder = "source"
	// RunsFolder holds a bundle for each pass of each arm.
	RunsFolder   = "runs"
	skippedFile  = "skipped.txt"
	buildLogFile = "build.log"
)

// Unpack writes the program to dir/source as a module of its own, where a report's paths then lead.
func (s *Scenario) Unpack(dir string) (string, error) {
	source := filepath.Join(dir, sourceFolder, s.Name)
	if err := os.MkdirAll(dir, 0o700); err != nil {
		return "", err
	}
	if err := os.CopyFS(source, s.files); errors.Is(err, fs.ErrExist) {
		return "", fmt.Errorf("%s holds an earlier run, which is never overwritten: %w", dir, err)
	} else if err != nil {
		return "", fmt.Errorf("copying %s: %w", s.Name, err)
	}
	if _, err := fs.Stat(s.files, "go.mod"); err == nil {
		return source, nil
	}
	return source, os.WriteFile(filepath.Join(source, "go.mod"), []byte("module "+s.Name+"\n\ngo 1.25\n"), 0o600)
}

// NoteSkipped leaves in a scenario's folder, for Saved, why it did not run.
func NoteSkipped(dir, obstacle string) error {
	if err := os.MkdirAll(dir, 0o700); err != nil {
		return err
	}
	return os.WriteFile(filepath.Join(dir, skippedFile), []byte(obstacle+"\n"), 0o600)
}

// options returns how to collect one pass of an arm, given the folder that Unpack made.
func (a Arm) options(source string, pass Pass, collectors []bundle.CollectorName) collect.RunOptions {
	// The caller's own settings of the runtime would change what is measured.
	neutral := []string{"GOWORK=off", "GOMAXPROCS=", "GODEBUG=", "GOGC=", "GOMEMLIMIT=", "GOTRACEBACK="}
	return collect.RunOptions{
		Target: ".", Dir: source, Args: a.Args, Timeout: time.Duration(a.Timeout), StraceAll: a.StraceAll,
		Env: append(neutral, a.Env...),
		Collectors: slices.DeleteFunc(slices.Clone(collectors), func(name bundle.CollectorName) bool {
			return !a.allows(name) || name == bundle.Strace && pass == Timing
		}),
	}
}

func (a Arm) allows(name bundle.CollectorName) bool {
	return a.Collectors == nil || slices.Contains(a.Collectors, name)
}

// Run runs each arm in each pass, into a bundle under runs, and checks the bundles.
func (s *Scenario) Run(ctx context.Context, source, runs string, collectors []bundle.CollectorName) (*Outcome, error) {
	var builds collect.BuildCache
	defer builds.Clear()
	return s.RunWith(ctx, &builds, source, runs, collectors)
}

// RunWith is Run for a caller that runs one source many times.
func (s *Scenario) RunWith(ctx context.Context, builds *collect.BuildCache, source, runs string, collectors []bundle.CollectorName) (*Outcome, error) {
	for _, arm := range s.Arms {
		for _, pass := range []Pass{Timing, Kernel} {
			opts := arm.options(source, pass, collectors)
			opts.Builds = builds
			if pass == Kernel && (arm.FailsToBuild || !slices.Contains(opts.Collectors, bundle.Strace)) {
				continue
			}
			if err := arm.record(ctx, bundleOf(runs, arm, pass), opts); err != nil {
				return nil, fmt.Errorf("%s, arm %s: %w", s.Name, arm.Name, err)
			}
		}
	}
	return s.read(ctx, source, runs)
}

func bundleOf(runs string, arm Arm, pass Pass) string {
	return filepath.Join(runs, arm.Name+"-"+string(pass))
}

func (a Arm) record(ctx context.Context, dir string, opts collect.RunOptions) error {
	recording, end := context.WithCancel(ctx)
	defer end()
	opts.Stdout, opts.Stderr = io.Discard, io.Discard
	if a.Until != "" {
		opts.Stdout = &lineWatcher{line: a.Until, seen: func() { time.AfterFunc(time.Duration(a.Linger), end) }}
	}
	err := collect.Run(recording, dir, opts)
	if !a.FailsToBuild || ctx.Err() != nil {
		return cmp.Or(context.Cause(ctx), err)
	}
	var complaint []byte
	if err != nil {
		complaint = []byte(err.Error() + "\n")
	}
	return cmp.Or(os.MkdirAll(dir, 0o700), os.WriteFile(filepath.Join(dir, buildLogFile), complaint, 0o600))
}

// A lineWatcher calls seen the first time that a whole line is written to it.
type lineWatcher struct {
	line    string
	seen    func()
	pending []byte
}

func (w *lineWatcher) Write(p []byte) (int, error) {
	for part := range bytes.Lines(p) {
		// Past the length of the line with its end, the rest cannot matter.
		w.pending = append(w.pending, part[:min(len(part), len(w.line)+len("\r\n")+1-len(w.pending))]...)
		if part[len(part)-1] != '\n' {
			continue
		}
		if text := string(w.pending); w.seen != nil && (text == w.line+"\n" || text == w.line+"\r\n") {
			w.seen()
			w.seen = nil
		}
		w.pending = w.pending[:0]
	}
	return len(p), nil
}
