// Package input turns files, folders, archives and pipes into evidence, and tells
// each one's kind by its content.
package input

import (
	"bytes"
	"context"
	"errors"
	"fmt"
	"io"
	"slices"
	"strings"

	"github.com/hangreport/hangreport/report/internal/evidence"
	"github.com/hangreport/hangreport/report/internal/exectrace"
	"github.com/hangreport/hangreport/report/internal/profile"
)

// Stdin is the name of standard input among the paths.
const Stdin = "-"

// A Loader reads the inputs of one report. Close it when the Set's sources are no longer needed.
type Loader struct {
	ctx   context.Context
	stdin io.Reader
	set   *evidence.Set
	spool spool
	meter meter
	// strangers says what each file that held no evidence looked like.
	strangers []stranger
}

type stranger struct {
	file file
	what string
}

// NewLoader returns a loader that reads Stdin from stdin. Unless it is nil, progress
// hears of the bytes that Load reads, and then of those read from the Set's sources.
func NewLoader(ctx context.Context, stdin io.Reader, progress func(done, total int64)) *Loader {
	return &Loader{ctx: ctx, stdin: stdin, meter: meter{report: progress}, set: &evidence.Set{}}
}

// Close removes what was unpacked.
func (l *Loader) Close() { l.spool.close() }

// Load reads the paths. A bad one costs a warning. It is an error only if none holds evidence.
func (l *Loader) Load(paths []string) (*evidence.Set, error) {
	var files []file
	for _, path := range paths {
		files = append(files, l.list(path)...)
	}
	files = distinct(files)
	var size, streamed int64
	for i := range files {
		l.meter.watch(&files[i].Source)
		size += files[i].Size
	}
	l.meter.begin(size)
	for _, f := range l.readBundle(files) {
		if l.ctx.Err() != nil {
			break
		}
		l.read(f)
	}
	if l.ctx.Err() != nil {
		return nil, context.Cause(l.ctx)
	}
	l.orderSnapshots()
	if s := l.set; s.Manifest == nil && len(s.Snapshots)+len(s.TraceParts)+len(s.StraceLogs)+len(s.Sched)+len(s.Contention) == 0 {
		return nil, l.NothingRecognised()
	}
	for _, s := range l.strangers {
		// What lies beside a bundle is the report made from it.
		if s.file.named || l.set.Manifest == nil {
			l.warn(s.file.Name, "no evidence here: "+s.what)
		}
	}
	for _, s := range slices.Concat(l.set.TraceParts, l.set.StraceLogs) {
		streamed += s.Size
	}
	l.meter.begin(streamed)
	return l.set, nil
}

// NothingRecognised returns the error for input that holds no evidence.
func (l *Loader) NothingRecognised() error {
	const listed = 10
	seen := l.set.Warnings.List
	for _, s := range l.strangers {
		seen = append(seen, s.file.Name+": "+s.what)
	}
	if len(seen) > listed {
		seen = append(seen[:listed:listed], fmt.Sprintf("and %d more", len(seen)-listed))
	}
	return fmt.Errorf(`nothing recognised: no goroutine dump, profile, trace or strace log could be read
  %s
To capture a goroutine dump, do one of these:
  curl -o dump.txt 'http://HOST:PORT/debug/pprof/goroutine?debug=2'
  kill -QUIT PID             ends the process, which prints the dump on its standard error
  hangreport run PACKAGE     runs the program and collects everything`, strings.Join(seen, "\n  "))
}

func (l *Loader) warn(name, message string) {
	l.set.Warnings.Add(evidence.Position{File: name}, message)
}

func (l *Loader) holds(name, what string) {
	l.set.Inputs = append(l.set.Inputs, evidence.Input{Name: name, Holds: what})
}

func (l *Loader) reject(f file, what string) {
	l.strangers = append(l.strangers, stranger{f, what})
	l.holds(f.Name, "")
}

// read tells the kind of a file that is not packed, and reads it.
func (l *Loader) read(f file) {
	head, err := f.head()
	if err != nil {
		l.warn(f.Name, err.Error())
		return
	}
	if _, ok := exectrace.Version(head); ok {
		l.set.TraceParts = append(l.set.TraceParts, f.Source)
		l.holds(f.Name, "execution trace")
		return
	}
	if what := nearMissByHead(head); what != "" {
		l.reject(f, what)
		return
	}
	if bytes.ContainsFunc(head, isControl) && l.readProfile(f) {
		return
	}
	l.readText(f)
}

func isControl(r rune) bool { return r < '\t' }

// maxProfile is far above any goroutine profile, which grows only with distinct stacks.
const maxProfile = 128 << 20

// readProfile reports whether f is a protobuf profile.
func (l *Loader) readProfile(f file) bool {
	if f.Size > maxProfile {
		return false
	}
	data, err := f.readAll()
	if err != nil {
		return false
	}
	snapshot, contention, err := profile.Read(f.Name, data, &l.set.Stacks)
	switch {
	case errors.Is(err, profile.ErrNotProfile):
		return false
	case err != nil:
		l.reject(f, err.Error())
	case snapshot != nil:
		l.set.Snapshots = append(l.set.Snapshots, snapshot)
		l.holds(f.Name, "goroutine profile")
	default:
		l.set.Contention = append(l.set.Contention, contention...)
		l.holds(f.Name, "block or mutex profile")
	}
	return true
}
