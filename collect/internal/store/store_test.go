package store_test

import (
	"fmt"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/hangreport/hangreport/collect/bundle"
	"github.com/hangreport/hangreport/collect/internal/store"
)

func TestStreamKeepsItsEndWithinItsLimit(t *testing.T) {
	const limit = 10_000
	dir := filepath.Join(t.TempDir(), "bundle")
	s, err := store.Create(dir, bundle.Manifest{})
	if err != nil {
		t.Fatal(err)
	}
	var all strings.Builder
	for i := range 20_000 {
		fmt.Fprintln(&all, "line", i)
	}
	log := s.Stream("strace.log", bundle.KindStrace, limit)
	for text := all.String(); text != ""; text = text[min(len(text), 37):] {
		_, _ = log.Write([]byte(text[:min(len(text), 37)])) // Close has any error
	}
	log.NoteTrimming(bundle.Strace)
	if err := s.Close(bundle.Ending{}); err != nil {
		t.Fatal(err)
	}

	data, _ := os.ReadFile(filepath.Join(dir, bundle.ManifestName))
	m, err := bundle.ReadManifest(strings.NewReader(string(data)))
	if err != nil {
		t.Fatal(err)
	}
	kept := ""
	for _, f := range m.Files {
		part, _ := os.ReadFile(filepath.Join(dir, f.Path))
		if kept += string(part); !strings.HasPrefix(string(part), "line ") {
			t.Errorf("%s begins within a line: %.20q", f.Path, part)
		}
	}
	if !strings.HasSuffix(all.String(), kept) || len(kept) > limit*11/10 || len(kept) < limit/2 {
		t.Errorf("%d bytes were kept, or not the last", len(kept))
	}
	if onDisk, _ := os.ReadDir(dir); len(onDisk) != len(m.Files)+1 || m.Collectors[0].Status != bundle.Partial {
		t.Errorf("%d files for %+v", len(onDisk), m)
	}
}
