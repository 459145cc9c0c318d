package render

import (
	"fmt"
	htmltemplate "html/template"
	"io/fs"
	"path"
	"reflect"
	"regexp"
	"strings"
	"sync"
	"text/template"

	"github.com/hangreport/hangreport/internal/files"
	"github.com/hangreport/hangreport/templates"
)

const (
	frameName  = "page.html.tmpl"
	styleName  = "style.css"
	scriptName = "report.js"
	// A misspelt field is an error, and not a blank on the page.
	strict = "missingkey=error"
)

// Templates is the built-in templates with a user's laid over them. It is safe for concurrent use.
type Templates struct {
	markdown      *template.Template
	frame         *htmltemplate.Template
	style, script string
}

// BuiltIn returns the embedded templates.
var BuiltIn = sync.OnceValues(func() (*Templates, error) { return Load(nil) })

// Load parses the embedded templates and then, unless it is nil, those in a user's folder.
// A file there replaces the one of its name, and a {{define}} the block of its name.
func Load(own fs.FS) (*Templates, error) {
	t := &Templates{markdown: template.New("").Option(strict).Funcs(onPublished(functions)).Funcs(functionsOf(forge{}))}
	if err := t.add(templates.FS, false); err != nil || own == nil {
		return t, err
	}
	return t, t.add(own, true)
}

func (t *Templates) add(folder fs.FS, overriding bool) error {
	entries, err := fs.ReadDir(folder, ".")
	if err != nil {
		return err
	}
	found := false
	for _, entry := range entries {
		name := entry.Name()
		if strings.HasPrefix(name, ".") || name != styleName && name != scriptName && path.Ext(name) != ".tmpl" {
			continue
		}
		text, err := files.Text(folder, name)
		switch {
		case err != nil:
		case name == styleName:
			t.style = text
		case name == scriptName:
			t.script = text
		case name == frameName:
			t.frame, err = htmltemplate.New(name).Option(strict).Parse(text)
		case !strings.HasSuffix(name, ".md.tmpl"), overriding && t.markdown.Lookup(name) == nil && !definesBlock.MatchString(text):
			err = fmt.Errorf("%s replaces no template and defines no block: the built-in files are %s", name, builtInNames())
		default:
			_, err = t.markdown.New(name).Parse(text)
		}
		if err != nil {
			return err
		}
		found = true
	}
	if !found {
		return fmt.Errorf("it has no template: the built-in files are %s", builtInNames())
	}
	return nil
}

var definesBlock = regexp.MustCompile(`\{\{-?\s*define\s`)

func builtInNames() string {
	names, _ := fs.Glob(templates.FS, "*") // the pattern is well formed
	return strings.Join(names, ", ")
}

func functionsOf(d dialect) template.FuncMap {
	return onPublished(template.FuncMap{
		"diagram": d.diagram, "excerpt": d.excerpt, "fold": d.fold, "unfold": d.unfold,
		"stack": d.stack, "panel": d.panel, "unpanel": d.unpanel,
	})
}

var blankLines = regexp.MustCompile(`\n{3,}`)

// execute returns a page's Markdown in a dialect.
func (t *Templates) execute(p Page, d dialect) (string, error) {
	set, err := t.markdown.Clone()
	if err != nil {
		return "", err
	}
	var out strings.Builder
	if err := set.Option(strict).Funcs(functionsOf(d)).ExecuteTemplate(&out, p.Template, published(reflect.ValueOf(p.Data))); err != nil {
		return "", err
	}
	page := strings.TrimSpace(blankLines.ReplaceAllString(out.String(), "\n\n")) + "\n"
	if p.Edit != nil {
		page = p.Edit(page)
	}
	return page, nil
}
