package report_test

import (
	"encoding/json"
	"os"
	"path"
	"path/filepath"
	"regexp"
	"testing"

	"github.com/hangreport/hangreport/internal/files"
	"github.com/hangreport/hangreport/internal/testenv"
	"github.com/hangreport/hangreport/report"
	"github.com/hangreport/hangreport/report/internal/model"
)

func manualPage(t *testing.T, name string) string {
	t.Helper()
	page, err := files.Text(os.DirFS("../docs"), name)
	if err != nil {
		t.Fatal(err)
	}
	return page
}

func TestEveryKindHasItsPage(t *testing.T) {
	t.Parallel()
	source, err := os.ReadFile("internal/model/finding.go")
	kinds := regexp.MustCompile(`Kind = "(.+)"`).FindAllSubmatch(source, -1)
	if err != nil || len(kinds) == 0 {
		t.Fatalf("%v, with %d kinds", err, len(kinds))
	}
	for _, kind := range kinds {
		wantText(t, manualPage(t, "handbook/"+path.Base(model.Kind(kind[1]).HandbookPage())), "## The fix")
	}
	r := samples(t)["cycle"]
	for _, format := range []report.Format{report.Markdown, report.HTML, report.JSON} {
		wantText(t, written(t, r, format), "docs/handbook/lock-cycle.md")
	}
}

func TestMermaidRendersTheHandbook(t *testing.T) {
	testenv.Long(t)
	withMermaid := mermaidPage(t)
	var diagrams [][2]string
	pages, _ := filepath.Glob("../docs/handbook/*.md")
	for _, page := range pages {
		for _, m := range regexp.MustCompile("(?s)```mermaid\n(.*?)```").FindAllStringSubmatch(manualPage(t, "handbook/"+filepath.Base(page)), -1) {
			diagrams = append(diagrams, [2]string{page, m[1]})
		}
	}
	if len(diagrams) < len(pages) {
		t.Fatalf("%d diagrams in %d pages", len(diagrams), len(pages))
	}
	encoded, _ := json.Marshal(diagrams) // strings always encode
	for _, problem := range visit(browser(t), t, "handbook", withMermaid, `(async () => {
		const problems = [];
		for (const [i, [page, source]] of `+string(encoded)+`.entries()) {
			await mermaid.render("d" + i, source).catch(error => problems.push(page + ": " + error));
		}
		return problems;
	})()`) {
		t.Error(problem)
	}
}
