package render

import (
	"bytes"
	"crypto/sha256"
	"encoding/base64"
	"fmt"
	"html"
	"html/template"
	"io"
	"strconv"
	"strings"

	"github.com/yuin/goldmark"
	"github.com/yuin/goldmark/ast"
	"github.com/yuin/goldmark/extension"
	"github.com/yuin/goldmark/parser"
	"github.com/yuin/goldmark/renderer"
	"github.com/yuin/goldmark/util"

	"github.com/hangreport/hangreport/report/internal/diagram"
	"github.com/hangreport/hangreport/report/internal/model"
	"github.com/hangreport/hangreport/templates"
)

// HTML writes one file that needs no network and has no script.
func HTML(w io.Writer, r *model.Report) error {
	var source, body bytes.Buffer
	slots := &slots{}
	if err := execute(&source, r, slots); err != nil {
		return err
	}
	converter := goldmark.New(
		goldmark.WithExtensions(extension.NewTable(extension.WithTableCellAlignMethod(extension.TableCellAlignAttribute))),
		goldmark.WithParserOptions(parser.WithAutoHeadingID()),
		goldmark.WithRendererOptions(renderer.WithNodeRenderers(util.Prioritized(slots, 1))),
	)
	if err := converter.Convert(source.Bytes(), &body); err != nil {
		return err
	}
	style, err := templates.FS.ReadFile("style.css")
	if err != nil {
		return err
	}
	page, err := template.ParseFS(templates.FS, "page.html.tmpl")
	if err != nil {
		return err
	}
	style = bytes.ReplaceAll(style, []byte("\r\n"), []byte("\n")) // as a browser does before it hashes
	sum := sha256.Sum256(style)
	return page.Execute(w, struct {
		Title, StyleHash string
		Status           model.Status
		Style            template.CSS
		Body             template.HTML
	}{headline(r.Verdict), base64.StdEncoding.EncodeToString(sum[:]), r.Verdict.Status, template.CSS(style), template.HTML(body.String())})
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
	return s.add(fmt.Sprintf(`<figure><div class="drawing" tabindex="0">%s</div><details><summary>Mermaid source</summary><pre class="mermaid-source">%s</pre></details></figure>`,
		diagram.SVG(d), html.EscapeString(diagram.Mermaid(d))))
}

func (s *slots) excerpt(e model.Excerpt) string {
	var b strings.Builder
	for _, line := range e.Lines {
		text := fmt.Sprintf(`<span class="number">%4d</span>  %s`, line.Number, html.EscapeString(sourceText(line)))
		if line.Note != "" {
			text = fmt.Sprintf(`<mark>%s  <b>&larr; %s</b></mark>`, text, escapeHTML(line.Note))
		}
		b.WriteString(text + "\n")
	}
	return s.add(`<pre class="source">` + b.String() + `</pre>`)
}

func (s *slots) fold(summary string) string { return s.add(forge{}.fold(summary)) }

func (s *slots) unfold() string { return s.add(forge{}.unfold()) }

// RegisterFuncs makes slots goldmark's renderer of fenced blocks.
func (s *slots) RegisterFuncs(registry renderer.NodeRendererFuncRegisterer) {
	registry.Register(ast.KindFencedCodeBlock, func(w util.BufWriter, source []byte, node ast.Node, entering bool) (ast.WalkStatus, error) {
		if !entering {
			return ast.WalkContinue, nil
		}
		block := node.(*ast.FencedCodeBlock)
		out := "<pre>" + html.EscapeString(string(block.Lines().Value(source))) + "</pre>"
		if number, ok := strings.CutPrefix(string(block.Language(source)), slotLanguage); ok {
			if i, err := strconv.Atoi(number); err == nil && i >= 0 && i < len(s.html) {
				out = s.html[i]
			}
		}
		_, err := w.WriteString(out + "\n")
		return ast.WalkContinue, err
	})
}
