package scenario

import (
	"cmp"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path"
	"path/filepath"
	"slices"
	"strings"

	"github.com/hangreport/hangreport/collect/bundle"
	"github.com/hangreport/hangreport/internal/files"
	"github.com/hangreport/hangreport/report"
)

// A Run is one pass of one arm. That of an arm that fails to build has no Manifest and no Report.
type Run struct {
	Arm      string
	Pass     Pass
	Bundle   string
	Manifest *bundle.Manifest
	Report   *report.Report
	// Output is the lines of the program's standard output.
	Output []string
}

func (r *Run) collected(name bundle.CollectorName) bool {
	return r.Manifest != nil && slices.ContainsFunc(r.Manifest.Collectors, func(c bundle.Collector) bool {
		return c.Name == name && c.Status != bundle.Unavailable
	})
}

func (r *Run) logFiles(log Log) (paths []string) {
	if log == BuildLog {
		return []string{filepath.Join(r.Bundle, buildLogFile)}
	}
	for _, file := range r.Manifest.Files {
		if slices.Contains(logKinds[log], file.Kind) && filepath.IsLocal(file.Path) {
			paths = append(paths, filepath.Join(r.Bundle, file.Path))
		}
	}
	if log == Dump {
		return paths[max(len(paths)-1, 0):]
	}
	return paths
}

// Quote returns the first line of a log that a check counts, or nothing.
func (r *Run) Quote(c Check) (first string) {
	if r != nil && c.Log != "" {
		_ = r.eachLine(c.Log, func(line string) { // the check has reported any error
			if first == "" && c.Matching.MatchString(line) {
				first = line
			}
		})
	}
	return first
}

// An Outcome is every run of a scenario, checked.
type Outcome struct {
	// Obstacle, if not empty, says why nothing ran. Every result is then Skipped.
	Obstacle string
	Runs     []*Run
	// Described is the run that the scenario's own report describes.
	Described *Run
	Results   []Result
}

// Find returns one pass of an arm, or nil.
func (o *Outcome) Find(arm string, pass Pass) *Run { return find(o.Runs, arm, pass) }

func find(runs []*Run, arm string, pass Pass) *Run {
	if i := slices.IndexFunc(runs, func(r *Run) bool { return r.Arm == arm && r.Pass == pass }); i >= 0 {
		return runs[i]
	}
	return nil
}

// Skip returns the outcome of a scenario that cannot run.
func (s *Scenario) Skip(obstacle string) *Outcome {
	outcome := &Outcome{Obstacle: obstacle}
	for _, arm := range s.Arms {
		for _, check := range arm.Checks {
			outcome.Results = append(outcome.Results, Result{Arm: arm.Name, Check: check, Status: Skipped, Detail: obstacle})
		}
	}
	return outcome
}

// Saved checks what an earlier run left in dir, or in its first round. The text and
// the checks may have changed since, and the program and the arms' setups may not.
func (s *Scenario) Saved(ctx context.Context, dir string) (*Outcome, error) {
	source := filepath.Join(dir, sourceFolder, s.Name)
	if _, err := os.Stat(source); err != nil {
		if obstacle, err := files.Text(os.DirFS(dir), skippedFile); err == nil {
			return s.Skip(strings.TrimSpace(obstacle)), nil
		}
		return nil, fmt.Errorf("%s has no saved run of %s", dir, s.Name)
	}
	if err := s.sameAs(os.DirFS(source)); err != nil {
		return nil, fmt.Errorf("%s is not the scenario that ran in %s: %w", s.Name, dir, err)
	}
	runs := filepath.Join(dir, RunsFolder)
	if _, err := os.Stat(RoundFolder(runs, 1)); err == nil {
		runs = RoundFolder(runs, 1)
	}
	return s.read(ctx, source, runs)
}

// RoundFolder returns where one of several rounds goes. They count from 1.
func RoundFolder(runs string, round int) string {
	return filepath.Join(runs, fmt.Sprintf("%03d", round))
}

func (s *Scenario) sameAs(saved fs.FS) error {
	var old Scenario
	if err := decode(saved, definitionFile, &old); err != nil {
		return err
	}
	if old.setups() != s.setups() {
		return errors.New("its arms have changed")
	}
	programs, err := s.Programs()
	for _, program := range programs {
		if then, _ := files.Text(saved, program.Name); then != program.Text {
			return errors.New(program.Name + " has changed")
		}
	}
	return err
}

func (s *Scenario) setups() string {
	byArm := map[string]Setup{}
	for _, arm := range s.Arms {
		byArm[arm.Name] = arm.Setup
	}
	text, _ := json.Marshal(byArm) // strings and numbers always encode
	return string(text)
}

// A SourceFile is one file of a scenario's program.
type SourceFile struct {
	Name string `json:"name"`
	// Language is "go" or "c".
	Language string `json:"language"`
	Text     string `json:"text"`
}

// Programs returns the source in the scenario's own folder, main.go first.
func (s *Scenario) Programs() ([]SourceFile, error) {
	entries, err := fs.ReadDir(s.files, ".")
	var found []SourceFile
	for _, entry := range entries {
		file := SourceFile{Name: entry.Name(), Language: map[string]string{".go": "go", ".c": "c", ".h": "c"}[path.Ext(entry.Name())]}
		if file.Language == "" || entry.IsDir() || strings.HasSuffix(file.Name, "_test.go") {
			continue
		}
		if file.Text, err = files.Text(s.files, file.Name); err != nil {
			return nil, err
		}
		if found = append(found, file); file.Name == "main.go" {
			found = slices.Insert(found[:len(found)-1], 0, file)
		}
	}
	return found, err
}

// read checks bundles from what is on the disk alone, so that a later reading gives the same.
func (s *Scenario) read(ctx context.Context, source, runs string) (*Outcome, error) {
	outcome := &Outcome{}
	for _, arm := range s.Arms {
		for _, pass := range []Pass{Timing, Kernel} {
			run := &Run{Arm: arm.Name, Pass: pass, Bundle: bundleOf(runs, arm, pass)}
			if _, err := os.Stat(run.Bundle); err != nil && pass == Kernel {
				continue
			}
			if outcome.Runs = append(outcome.Runs, run); arm.FailsToBuild {
				continue
			}
			if err := run.read(ctx, source); err != nil {
				return nil, fmt.Errorf("%s, arm %s: %w", s.Name, arm.Name, err)
			}
		}
	}
	outcome.Described = cmp.Or(outcome.Find(s.Arms[0].Name, s.ReportPass), outcome.Runs[0])
	for _, arm := range s.Arms {
		for _, check := range arm.Checks {
			outcome.Results = append(outcome.Results, check.apply(arm, outcome.Runs))
		}
	}
	return outcome, nil
}

func (r *Run) read(ctx context.Context, source string) error {
	manifest, err := os.Open(filepath.Join(r.Bundle, bundle.ManifestName))
	if err != nil {
		return err
	}
	defer manifest.Close()
	if r.Manifest, err = bundle.ReadManifest(manifest); err != nil {
		return err
	}
	if r.Report, err = report.Read(ctx, []string{r.Bundle}, report.Options{Source: []string{source}}); err != nil {
		return err
	}
	return r.eachLine(Stdout, func(line string) { r.Output = append(r.Output, line) })
}
