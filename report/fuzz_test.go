package report_test

import (
	"bytes"
	"io"
	"os"
	"path/filepath"
	"testing"

	"github.com/hangreport/hangreport/report"
)

// FuzzReport takes any input through the readers, the rules and every renderer.
func FuzzReport(f *testing.F) {
	paths, _ := filepath.Glob(filepath.Join("testdata", "forms", "*.*"))
	for _, path := range paths {
		data, err := os.ReadFile(path)
		if err != nil {
			f.Fatal(err)
		}
		f.Add(data)
	}
	source := shopSource(f)
	f.Fuzz(func(t *testing.T, data []byte) {
		r, err := report.Read(t.Context(), []string{"-"}, report.Options{Stdin: bytes.NewReader(data), Source: []string{source}})
		if err != nil {
			return
		}
		if c := r.Census; c.Culprits+c.Blocked+c.Suspects+c.Active+c.Idle+c.Runtime != c.Total {
			t.Errorf("the census does not add up: %+v", c)
		}
		for _, format := range []report.Format{report.Text, report.HTML, report.JSON} {
			if err := report.Write(io.Discard, r, format); err != nil {
				t.Error(err)
			}
		}
	})
}
