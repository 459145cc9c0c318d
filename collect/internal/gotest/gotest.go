// Package gotest follows what go test prints, to keep the output of each package that did not finish.
package gotest

import (
	"bytes"
	"context"
	"encoding/json"
	"io"
	"os"
	"regexp"
	"strings"
	"time"

	"github.com/hangreport/hangreport/collect/internal/guard"
)

// An Output is the end of what one package printed, from the line that says that it was stuck.
type Output struct {
	Package string
	Time    time.Time
	Text    []byte
}

// maxOutput is enough for the dump of a few hundred thousand goroutines.
const maxOutput = 256 << 20

// A Splitter passes go test's output on unchanged.
type Splitter struct {
	user io.Writer
	line []byte
	// kept is by package with -json. Otherwise packages take turns, and the key is empty.
	kept  map[string]*bytes.Buffer
	stuck []Output
}

// NewSplitter returns a Splitter that writes to user, which may be nil.
func NewSplitter(user io.Writer) *Splitter {
	return &Splitter{user: user, kept: map[string]*bytes.Buffer{}}
}

// Stuck returns the packages that have failed by a time-out or a deadlock.
func (s *Splitter) Stuck() []Output { return s.stuck }

// Write never fails: a reader that went away must not end the tests.
func (s *Splitter) Write(p []byte) (int, error) {
	const longestLine = 1 << 20
	if s.user != nil {
		_, _ = s.user.Write(p)
	}
	for part := range bytes.Lines(p) {
		if s.line = append(s.line, part...); bytes.HasSuffix(part, []byte("\n")) || len(s.line) > longestLine {
			s.add(s.line)
			s.line = s.line[:0]
		}
	}
	return len(p), nil
}

var (
	// stuckLine is the testing package's alarm, the runtime's own check, or the go command's signal to a binary that ignores both.
	stuckLine = regexp.MustCompile(`panic: test timed out after |fatal error: all goroutines are asleep|^SIGQUIT: quit`)
	// lastLine ends a package's output.
	lastLine = regexp.MustCompile(`^(ok  |FAIL)\t(\S+)\s`)
)

func (s *Splitter) add(line []byte) {
	var event struct{ Package, Output string }
	if bytes.HasPrefix(line, []byte(`{"`)) && json.Unmarshal(line, &event) == nil && event.Package != "" {
		line = []byte(event.Output)
	} else {
		event.Package = ""
	}
	kept := s.kept[event.Package]
	if kept == nil && stuckLine.Match(line) {
		kept = &bytes.Buffer{}
		s.kept[event.Package] = kept
	}
	if kept == nil {
		return
	}
	if kept.Len() < maxOutput {
		kept.Write(line)
	}
	if last := lastLine.FindSubmatch(line); last != nil {
		if delete(s.kept, event.Package); string(last[1]) == "FAIL" {
			s.stuck = append(s.stuck, Output{string(last[2]), time.Now(), kept.Bytes()})
		}
	}
}

// List returns the import paths of some packages by their folders, as far as it can.
func List(goCommand, dir string, packages []string) map[string]string {
	const patience = 5 * time.Second
	ctx, cancel := context.WithTimeout(context.Background(), patience)
	defer cancel()
	var out strings.Builder
	_ = guard.Run(ctx, guard.Command{
		Path: goCommand, Args: append([]string{"go", "list", "-e", "-find", "-f", "{{.ImportPath}} {{.Dir}}"}, packages...), Dir: dir, Env: os.Environ(), Stdout: &out,
	})
	paths := map[string]string{}
	for line := range strings.Lines(out.String()) {
		importPath, folder, _ := strings.Cut(strings.TrimRight(line, "\r\n"), " ")
		paths[folder] = importPath
	}
	return paths
}
