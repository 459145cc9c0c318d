package report

import (
	"bytes"
	"errors"
	"fmt"
	"io"
	"os"
	"path/filepath"

	"github.com/hangreport/hangreport/report/internal/render"
)

// A Format is a way to write a Report.
type Format string

// The formats.
const (
	// Text is the first screen: at most 25 lines.
	Text     Format = "text"
	Markdown Format = "md"
	// HTML is one file that needs no network and no script.
	HTML Format = "html"
	JSON Format = "json"
)

// Write writes a report in one format.
func Write(w io.Writer, r *Report, format Format) error {
	switch format {
	case Text:
		return render.Text(w, r)
	case Markdown:
		return render.Markdown(w, r)
	case HTML:
		return render.HTML(w, r)
	case JSON:
		return render.JSON(w, r)
	}
	return fmt.Errorf("unknown format %q", format)
}

// WriteFiles writes report.md, report.html and report.json in dir, which it
// creates if need be. Each replaces an older one only once it is whole.
func WriteFiles(dir string, r *Report) error {
	if err := os.MkdirAll(dir, 0o700); err != nil {
		return err
	}
	for _, format := range []Format{JSON, Markdown, HTML} {
		var page bytes.Buffer
		if err := Write(&page, r, format); err != nil {
			return err
		}
		if err := replace(filepath.Join(dir, "report."+string(format)), page.Bytes()); err != nil {
			return err
		}
	}
	return nil
}

func replace(path string, data []byte) error {
	f, err := os.CreateTemp(filepath.Dir(path), "."+filepath.Base(path)+"-*")
	if err != nil {
		return err
	}
	_, err = f.Write(data)
	if err = errors.Join(err, f.Close()); err == nil {
		err = os.Rename(f.Name(), path)
	}
	if err != nil {
		_ = os.Remove(f.Name())
		return fmt.Errorf("writing %s: %w", path, err)
	}
	return nil
}
