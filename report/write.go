package report

import (
	"bytes"
	"fmt"
	"io"
	"os"
	"path/filepath"
	"strings"

	"github.com/hangreport/hangreport/internal/files"
	"github.com/hangreport/hangreport/report/internal/model"
	"github.com/hangreport/hangreport/report/internal/render"
	"golang.org/x/sync/errgroup"
)

// A Format is a way to write a Report.
type Format string

// The formats.
const (
	// Text is the first screen: at most 25 lines.
	Text     Format = "text"
	Markdown Format = "md"
	// HTML is one file that needs no network, and reads fully with scripts off.
	HTML Format = "html"
	JSON Format = "json"
)

// Write writes a report in one format, with the built-in templates.
func Write(w io.Writer, r *Report, format Format) error { return Templates{}.Write(w, r, format) }

// WriteFiles writes report.md, report.html and report.json in dir, which it
// creates if need be. Each replaces an older one only once it is whole.
func WriteFiles(dir string, r *Report) error { return Templates{}.WriteFiles(dir, r) }

// Templates shapes the Markdown and the HTML. The zero value is the built-in set.
type Templates struct {
	// MaxMarkdown, if not zero, is the most bytes of a report's Markdown. Whole sections go, the least important first.
	MaxMarkdown int

	own *render.Templates
}

// LoadTemplates lays the templates in a folder over the built-in ones, as docs/handbook-builds.md describes.
func LoadTemplates(dir string) (Templates, error) {
	if info, err := os.Stat(dir); err != nil || !info.IsDir() {
		return Templates{}, fmt.Errorf("%s is not a folder", dir)
	}
	own, err := render.Load(os.DirFS(dir))
	if err != nil {
		return Templates{}, err
	}
	return Templates{own: own}, nil
}

// Write is the package's Write, with these templates.
func (t Templates) Write(w io.Writer, r *Report, format Format) error {
	switch format {
	case Text:
		return render.Text(w, r)
	case JSON:
		return render.JSON(w, r)
	case Markdown:
		if t.MaxMarkdown > 0 {
			return t.writeFitted(w, r)
		}
	}
	return t.WritePage(w, render.ReportPage(r), format)
}

func (t Templates) writeFitted(w io.Writer, r *Report) error {
	var whole strings.Builder
	if err := t.WritePage(&whole, render.ReportPage(r), Markdown); err != nil {
		return err
	}
	page, err := render.Fit(whole.String(), t.MaxMarkdown)
	if err == nil {
		_, err = io.WriteString(w, page)
	}
	return err
}

// WriteFiles is the package's WriteFiles, with these templates.
func (t Templates) WriteFiles(dir string, r *Report) error {
	return writeFiles(dir, func(w io.Writer, format Format) error { return t.Write(w, r, format) })
}

func writeFiles(dir string, write func(io.Writer, Format) error) error {
	if err := os.MkdirAll(dir, 0o700); err != nil {
		return err
	}
	var all errgroup.Group
	for _, format := range []Format{JSON, Markdown, HTML} {
		all.Go(func() error {
			var page bytes.Buffer
			if err := write(&page, format); err != nil {
				return err
			}
			return files.Replace(filepath.Join(dir, "report."+string(format)), page.Bytes(), 0o600)
		})
	}
	return all.Wait()
}

// A Diagram is one of a Report's drawings, which a template's function "diagram" draws.
type Diagram = model.Diagram

// A Page is a template with what it shows: a document that is made of reports, or of parts of them.
type Page = render.Page

// WritePage writes a page as Markdown or HTML. It writes nothing if the template fails.
func (t Templates) WritePage(w io.Writer, p Page, format Format) (err error) {
	set := t.own
	if set == nil {
		if set, err = render.BuiltIn(); err != nil {
			return err
		}
	}
	switch format {
	case Markdown:
		return set.Markdown(w, p)
	case HTML:
		return set.HTML(w, p)
	}
	return fmt.Errorf("unknown format %q", format)
}
