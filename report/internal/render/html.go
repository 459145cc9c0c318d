package render

import (
	"bytes"
	"crypto/sha256"
	"encoding/base64"
	"fmt"
	"html"
	"html/template"
	"io"
	"regexp"
	"slices"
	"strconv"
	"strings"

	"github.com/yuin/goldmark"
	"github.com/yuin/goldmark/ast"
	"github.com/yuin/goldmark/extension"
	"github.com/yuin/goldmark/parser"
	"github.com/yuin/goldmark/renderer"
	"github.com/yuin/goldmark/util"

	"github.com/hangreport/hangreport/internal/words"
	"github.com/hangreport/hangreport/report/internal/diagram"
	"github.com/hangreport/hangreport/report/internal/model"
)

// HTML writes one file that needs no network, and reads fully without its script.
func (t *Templates) HTML(w io.Writer, p Page) error {
	var body, page bytes.Buffer
	slots := &slots{}
	source, err := t.execute(p, slots)
	if err != nil {
		return err
	}
	converter := goldmark.New(
		goldmark.WithExtensions(extension.NewTable(extension.WithTableCellAlignMethod(extension.TableCellAlignAttribute))),
		goldmark.WithParserOptions(parser.WithAutoHeadingID()),
		goldmark.WithRendererOptions(renderer.WithNodeRenderers(util.Prioritized(slots, 1))),
	)
	if err := converter.Convert([]byte(source), &body); err != nil {
		return err
	}
	script, sections := "", []map[string]string{}
	if p.Interactive {
		script = t.script
		for _, m := range heading.FindAllStringSubmatch(body.String(), -1) {
			title, _, _ := strings.Cut(html.UnescapeString(m[2]), ":")
			title, _, _ = strings.Cut(title, ",")
			sections = append(sections, map[string]string{"id": m[1], "title": title})
		}
	}
	if err := t.frame.Execute(&page, map[string]any{
		"title": p.Title, "class": p.Class, "body": template.HTML(body.String()), "sections": sections,
		"style": template.CSS(t.style), "style_hash": hash(t.style), "script": template.JS(script), "script_hash": hash(script),
	}); err != nil {
		return err
	}
	_, err = page.WriteTo(w)
	return err
}

var heading = regexp.MustCompile(`<h2 id="([^"]+)">([^<]+)</h2>`)

// hash names a style sheet or a script in the content security policy.
func hash(text string) string {
	sum := sha256.Sum256([]byte(text))
	return base64.StdEncoding.EncodeToString(sum[:])
}

// slots holds the HTML that we make ourselves. The Markdown refers to it by
// number, so goldmark never has to let raw HTML through.
type slots struct{ html []string }

const slotLanguage = "slot-"

func (s *slots) add(html string) string {
	s.html = append(s.html, html)
	return fenced(slotLanguage+strconv.Itoa(len(s.html)-1), "")
}

func (s *slots) diagram(d model.Diagram) string {
	return s.add(fmt.Sprintf(`<figure><div class="drawing" tabindex="0">%s</div><details class="minor"><summary>Mermaid source</summary><pre class="mermaid-source">%s</pre></details></figure>`,
		diagram.SVG(d), html.EscapeString(diagram.Mermaid(d))))
}

func (s *slots) excerpt(e model.Excerpt) string {
	var b strings.Builder
	for _, line := range e.Lines {
		text := fmt.Sprintf(`<span class="number">%4d</span>  %s`, line.Number, highlightGo(sourceText(line)))
		if line.Note != "" {
			text = fmt.Sprintf(`<mark>%s  <b>&larr; %s</b></mark>`, text, escapeHTML(line.Note))
		}
		b.WriteString(text + "\n")
	}
	return s.add(`<pre class="source" tabindex="0">` + b.String() + `</pre>`)
}

func (s *slots) fold(summary string) string { return s.add(forge{}.fold(summary)) }

func (s *slots) unfold() string { return s.add(forge{}.unfold()) }

// stack shows the application's frames, and folds away the whole.
func (s *slots) stack(frames []model.Frame) string {
	block := func(frames []model.Frame) string {
		return `<pre tabindex="0">` + html.EscapeString(strings.Join(stackLines(frames), "")) + "</pre>"
	}
	own := slices.DeleteFunc(slices.Clone(frames), func(f model.Frame) bool { return f.Library })
	if len(own) == 0 || len(own) == len(frames) {
		return s.add(block(frames))
	}
	return s.add(block(own) + `<details class="minor"><summary>With the library's ` + words.Count(len(frames)-len(own), "frame") + "</summary>" + block(frames) + "</details>")
}

func (s *slots) panel(class string) string { return s.add(`<div class="` + escapeHTML(class) + `">`) }

func (s *slots) unpanel() string { return s.add("</div>") }

// RegisterFuncs makes slots goldmark's renderer of fenced blocks.
func (s *slots) RegisterFuncs(registry renderer.NodeRendererFuncRegisterer) {
	registry.Register(ast.KindFencedCodeBlock, func(w util.BufWriter, source []byte, node ast.Node, entering bool) (ast.WalkStatus, error) {
		if !entering {
			return ast.WalkContinue, nil
		}
		block := node.(*ast.FencedCodeBlock)
		language, content := string(block.Language(source)), string(block.Lines().Value(source))
		out := "<pre>" + html.EscapeString(content) + "</pre>"
		if language == "go" {
			out = `<pre class="listing"><span class="number" aria-hidden="true">` + lineNumbers(content) + "</span><span>" + highlightGo(content) + "</span></pre>"
		} else if number, ok := strings.CutPrefix(language, slotLanguage); ok {
			if i, err := strconv.Atoi(number); err == nil && i >= 0 && i < len(s.html) {
				out = s.html[i]
			}
		}
		_, err := w.WriteString(out + "\n")
		return ast.WalkContinue, err
	})
}
