package scenario

import (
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

	"github.com/hangreport/hangreport/internal/files"
)

// SavedIn returns the scenarios that an earlier run of one or of several left in a folder.
func (c *Catalogue) SavedIn(dir string) ([]*Scenario, error) {
	var names []string
	for _, pattern := range []string{sourceFolder + "/*/" + definitionFile, "*/" + sourceFolder + "/*/" + definitionFile, "*/" + skippedFile} {
		found, _ := fs.Glob(os.DirFS(dir), pattern) // the patterns are well formed
		for _, file := range found {
			names = append(names, path.Base(path.Dir(file)))
		}
	}
	if len(names) == 0 {
		return nil, fmt.Errorf("%s has no saved run of a scenario", dir)
	}
	found, err := c.Find(names)
	if err != nil {
		return nil, fmt.Errorf("%s was built with --scenarios, or by another release: %w", dir, err)
	}
	return found, nil
}

// Saved checks what an earlier run left in a folder, or in its first round. The text and
// the checks may have changed since, and the program and the arms' setups may not.
func (s *Scenario) Saved(ctx context.Context, dir string) (*Outcome, error) {
	if _, err := os.Stat(filepath.Join(dir, sourceFolder, s.Name, definitionFile)); err != nil {
		dir = filepath.Join(dir, s.Name)
	}
	source := filepath.Join(dir, sourceFolder, s.Name)
	if _, err := os.Stat(source); err != nil {
		if obstacle, err := files.Text(os.DirFS(dir), skippedFile); err == nil {
			return s.Skip(strings.TrimSpace(obstacle)), nil
		}
		return nil, fmt.Errorf("%s has no saved run of %s", filepath.Dir(dir), s.Name)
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
