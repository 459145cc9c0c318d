package report_test

import (
	"encoding/json"
	"fmt"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"github.com/hangreport/hangreport/report"
)

func withTemplates(t *testing.T, r *report.Report, format report.Format, files map[string]string) (string, error) {
	t.Helper()
	dir := t.TempDir()
	for name, text := range files {
		writeFile(t, filepath.Join(dir, name), text)
	}
	templates, err := report.LoadTemplates(dir)
	if err != nil {
		return "", err
	}
	var page strings.Builder
	err = templates.Write(&page, r, format)
	return page.String(), err
}

// paths returns the way to each scalar of decoded JSON, as a template writes it, with the scalar.
func paths(prefix string, value any) (found [][2]string) {
	switch value := value.(type) {
	case map[string]any:
		for key, inner := range value {
			found = append(found, paths(fmt.Sprintf("(index %s %q)", prefix, key), inner)...)
		}
	case []any:
		for i, inner := range value[:min(len(value), 2)] {
			found = append(found, paths(fmt.Sprintf("(index %s %d)", prefix, i), inner)...)
		}
	case string:
		found = append(found, [2]string{prefix, fmt.Sprintf("%q", value)})
	default:
		found = append(found, [2]string{prefix, fmt.Sprint(value)})
	}
	return found
}

func TestTemplatesSeeTheJSON(t *testing.T) {
	t.Parallel()
	r := samples(t)["bundle"]
	var decoded any
	if err := json.Unmarshal([]byte(written(t, r, report.JSON)), &decoded); err != nil {
		t.Fatal(err)
	}
	all := paths(".", decoded)
	var template strings.Builder
	for _, path := range all {
		fmt.Fprintf(&template, "{{printf \"%%#v\" %s}}\n", path[0])
	}
	page, err := withTemplates(t, r, report.Markdown, map[string]string{"report.md.tmpl": template.String()})
	if err != nil {
		t.Fatal(err)
	}
	for i, got := range slices.Collect(strings.Lines(page)) {
		var seen any
		if err := json.Unmarshal([]byte(got), &seen); err != nil || paths("", seen)[0][1] != all[i][1] {
			t.Errorf("%s is %s to a template, and %s in the JSON", all[i][0], got, all[i][1])
		}
	}
}

func TestTemplatesSeeNothingMore(t *testing.T) {
	t.Parallel()
	r := samples(t)["cycle"]
	for text, want := range map[string]string{
		"{{.Verdict}}": `no entry for key "Verdict"`, "{{.verdict.state}}": `no entry for key "state"`,
		"{{(index .findings 0).kind.Stalls}}": "can't evaluate field Stalls", `{{env "HOME"}}`: `"env" not defined`,
		"\n{{if}}": "report.md.tmpl:2", "{{duration .verdict}}": "error calling duration",
	} {
		if page, err := withTemplates(t, r, report.HTML, map[string]string{"report.md.tmpl": text}); err == nil || page != "" || !strings.Contains(err.Error(), want) {
			t.Errorf("%q: the error is %v, want one with %q and no page", text, err, want)
		}
	}
	for _, files := range []map[string]string{{}, {"reprot.md.tmpl": "x"}, {"report.tmpl": "x"}} {
		if _, err := withTemplates(t, r, report.Markdown, files); err == nil || !strings.Contains(err.Error(), "report.md.tmpl") {
			t.Errorf("%v: the error is %v, want the names that would work", files, err)
		}
	}
}

func TestOverridingAPart(t *testing.T) {
	t.Parallel()
	r := samples(t)["cycle"]
	var pages []string
	for _, saved := range []*strings.Replacer{strings.NewReplacer("^", ""), strings.NewReplacer("^", "\ufeff", "\n", "\r\n")} {
		page, err := withTemplates(t, r, report.HTML, map[string]string{
			"ours.md.tmpl": saved.Replace("^{{define \"finding\"}}\nCall us about {{place .location}}{{.test}}.\n{{end}}\n"),
			"style.css":    saved.Replace("^body {\n  color: teal;\n}\n"),
		})
		if err != nil {
			t.Fatal(err)
		}
		pages = append(pages, page)
	}
	if wantText(t, pages[0], "Call us about <code>main.", "color: teal", "What was read"); pages[0] != pages[1] {
		t.Error("a byte order mark or carriage returns change the page")
	}
	if strings.Contains(written(t, r, report.HTML), "Call us") {
		t.Error("the built-in templates changed")
	}
}
