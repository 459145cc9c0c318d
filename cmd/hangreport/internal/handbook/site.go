package handbook

import (
	"bytes"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"regexp"
	"slices"
	"strconv"
	"strings"

	"github.com/hangreport/hangreport/cmd/hangreport/internal/scenario"
	"github.com/hangreport/hangreport/internal/files"
	"github.com/hangreport/hangreport/report"
)

// A Generator is a static site generator that is to be given the Markdown.
type Generator string

// The generators.
const (
	Hugo   Generator = "hugo"
	MkDocs Generator = "mkdocs"
)

// The pages that are no lesson.
const (
	indexPage  = "index"
	gmpPage    = "gmp"
	claimsPage = "claims"
	// ClaimsFile has the verdicts.
	ClaimsFile = claimsPage + ".md"
)

// signature is in every page, and is how a later build knows that it may replace it.
const signature = "<!-- Built by hangreport docs. The next build replaces this file. -->"

// A Site is a folder of pages.
type Site struct {
	Dir       string
	Templates report.Templates
	// Generator, if set, gets Markdown with front matter, and makes the HTML itself.
	Generator Generator
}

type page struct {
	report.Page
	name, description string
}

func newPage[T *Handbook | *Lesson](name, template, title, description string, data T) page {
	return page{report.Page{Template: "handbook-" + template + ".md.tmpl", Title: title, Class: "handbook " + template, Data: data}, name, description}
}

func (h *Handbook) claimsPage() page {
	return newPage(claimsPage, claimsPage, "Claims, verdicts and evidence", "What is said of Go's scheduler, beside what the checks found.", h)
}

func (h *Handbook) pages() []page {
	pages := []page{
		newPage(indexPage, indexPage, "The scheduler handbook", "Go's scheduler and its hangs, measured in small programs.", h),
		newPage(gmpPage, gmpPage, "G, M and P", "The three things that Go's scheduler is made of.", h),
		h.claimsPage(),
	}
	for _, lesson := range h.Lessons {
		pages = append(pages, newPage(lesson.Name, "scenario", lesson.Title, lesson.Summary, lesson))
	}
	return pages
}

func (s Site) formats() []report.Format {
	if s.Generator != "" {
		return []report.Format{report.Markdown}
	}
	return []report.Format{report.Markdown, report.HTML}
}

func (s Site) fileName(page string, format report.Format) string {
	if s.Generator == Hugo && page == indexPage {
		page = "_index" // with index.md, Hugo would take the others for its attachments
	}
	return page + "." + string(format)
}

// Index returns the path of the page to open first.
func (s Site) Index() string {
	formats := s.formats()
	return filepath.Join(s.Dir, s.fileName(indexPage, formats[len(formats)-1]))
}

// Vacant returns an error if a build of some scenarios would replace a file that no build wrote.
func (s Site) Vacant(chosen []*scenario.Scenario) error {
	names := []string{indexPage, gmpPage, claimsPage}
	for _, each := range chosen {
		names = append(names, each.Name)
	}
	for _, name := range names {
		for _, format := range s.formats() {
			path := filepath.Join(s.Dir, s.fileName(name, format))
			old, err := os.ReadFile(path)
			if err == nil && !bytes.Contains(old, []byte(signature)) {
				return fmt.Errorf("%s is not a page of the handbook, and would be lost: choose another folder", path)
			} else if err != nil && !errors.Is(err, fs.ErrNotExist) {
				return err
			}
		}
	}
	return nil
}

// Write writes every page or, if a template fails, none.
func (s Site) Write(h *Handbook) error {
	pages, contents := h.pages(), map[string][]byte{}
	for position, p := range pages {
		for _, format := range s.formats() {
			var out bytes.Buffer
			out.WriteString(s.frontMatter(p, position))
			p.Edit = func(markdown string) string { return s.adapt(markdown, pages, format) }
			if err := s.Templates.WritePage(&out, p.Page, format); err != nil {
				return err
			}
			if s.Generator != Hugo { // which has it in the front matter, and would warn of HTML in the text
				out.WriteString("\n" + signature + "\n")
			}
			contents[s.fileName(p.name, format)] = out.Bytes()
		}
	}
	if err := os.MkdirAll(s.Dir, 0o755); err != nil {
		return err
	}
	for name, content := range contents {
		if err := files.Replace(filepath.Join(s.Dir, name), content, 0o644); err != nil {
			return err
		}
	}
	return nil
}

// frontMatter is YAML, whose quoted strings have the escapes of Go's.
func (s Site) frontMatter(p page, position int) string {
	common := fmt.Sprintf("---\ntitle: %s\ndescription: %s\n", strconv.Quote(p.Title), strconv.Quote(p.description))
	switch s.Generator {
	case Hugo:
		return fmt.Sprintf("%sweight: %d\n# %s\n---\n\n", common, position+1, signature)
	case MkDocs:
		return common + "---\n\n"
	}
	return ""
}

var (
	firstHeading = regexp.MustCompile(`(?m)^# .*\n\n?`)
	shortcode    = regexp.MustCompile(`\{\{([<%])(.*?)([>%])\}\}`)
	// Python-Markdown knows no backslash before these, and shows it.
	foreignEscape = regexp.MustCompile("`[^`\n]*`|\\\\[\\\\<&~$@:=]")
)

// adapt points a page's links at the files of a format, and undoes those to pages that this build lacks.
func (s Site) adapt(markdown string, pages []page, format report.Format) string {
	switch s.Generator {
	case Hugo:
		if at := firstHeading.FindStringIndex(markdown); at != nil { // a theme shows the title
			markdown = markdown[:at[0]] + markdown[at[1]:]
		}
		markdown = shortcode.ReplaceAllString(markdown, "{{$1/*$2*/$3}}")
	case MkDocs:
		markdown = inProse(markdown, foreignEscape, asEntity)
	}
	return relink(markdown, func(name, anchor string) string {
		switch {
		case !slices.ContainsFunc(pages, func(p page) bool { return p.name == name }):
			return ""
		case s.Generator == Hugo:
			return `{{< relref "./` + s.fileName(name, format) + anchor + `" >}}`
		}
		return s.fileName(name, format) + anchor
	})
}

func asEntity(m []string) string {
	if strings.HasPrefix(m[0], "`") {
		return m[0]
	}
	return fmt.Sprintf("&#%d;", m[0][1])
}
