package handbook

import (
	"os"
	"regexp"
	"slices"
	"strings"
	"testing"

	"github.com/hangreport/hangreport/cmd/hangreport/internal/scenario"
	"github.com/hangreport/hangreport/internal/files"
	"github.com/hangreport/hangreport/report"
	"github.com/hangreport/hangreport/scenarios"
)

func TestCompareVerdicts(t *testing.T) {
	table := func(verdict string) Verdicts {
		page := "| A | B |\n| - | - |\n| x | y |\n\n| Verdict | Claim |\n|:--|--|\n| | **Topic** |\n"
		if verdict != "" {
			page += "| **" + verdict + "** | a \\| b |\n"
		}
		rows, err := ParseVerdicts(page)
		if err != nil {
			t.Fatal(err)
		}
		return rows
	}
	for _, c := range []struct {
		committed, fresh string
		whole            bool
		broken, notes    int
	}{
		{"true", "true", true, 0, 0}, {"true", "false", true, 1, 0}, {"true", "check failed", true, 1, 0},
		{"true", "skipped", true, 0, 1}, {"skipped", "true", true, 0, 1}, {"skipped", "check failed", true, 1, 0},
		{"true", "", true, 1, 0}, {"true", "", false, 0, 0}, {"", "true", true, 0, 1},
	} {
		if broken, notes := table(c.committed).Compare(table(c.fresh), c.whole); len(broken) != c.broken || len(notes) != c.notes {
			t.Errorf("%+v: broken %q, notes %q", c, broken, notes)
		}
	}
	if _, err := ParseVerdicts("# Emptied\n"); err == nil {
		t.Error("a page without the table contradicts nothing")
	}
}

func TestLinksFollowTheFormat(t *testing.T) {
	const text = "# T\n\n[a](here.md#x) [b](gone.md) [c](https://example.com/here.md) `[d](here.md)` \\[e\\](here.md) \\< {{< x >}}\n```\n[f](here.md) \\<\n```\n"
	pages := []page{{name: "here"}}
	for _, c := range []struct {
		generator Generator
		format    report.Format
		changes   []string
	}{
		{"", report.Markdown, nil},
		{"", report.HTML, []string{"here.md#x", "here.html#x"}},
		{MkDocs, report.Markdown, []string{`\< {`, "&#60; {"}},
		{Hugo, report.Markdown, []string{"# T\n\n", "", "here.md#x", `{{< relref "./here.md#x" >}}`, "{{< x >}}", "{{</* x */>}}"}},
	} {
		want := strings.NewReplacer(append(c.changes, "[b](gone.md)", "b")...).Replace(text)
		if got := (Site{Generator: c.generator}).adapt(text, pages, c.format); got != want {
			t.Errorf("%s %s:\n%s\nwant:\n%s", c.generator, c.format, got, want)
		}
	}
}

func TestFoldersStayPrivate(t *testing.T) {
	got := withoutFolders(`/opt/go/pkg/link: read(3</home/ann/x.db>) 4</dev/null> "/etc/a" a/b/c`)
	if want := `.../link: read(3<.../x.db>) 4</dev/null> ".../a" a/b/c`; got != want {
		t.Errorf("%s, want %s", got, want)
	}
}

// TestCommittedHandbookIsCurrent needs no run: the text, the programs and the checks are the catalogue's.
func TestCommittedHandbookIsCurrent(t *testing.T) {
	catalogue, err := scenario.Open(scenarios.FS, "")
	if err != nil {
		t.Fatal(err)
	}
	committed := func(name string) string {
		page, err := files.Text(os.DirFS("../../../../docs/handbook"), name+".md")
		if err != nil {
			t.Fatal(err)
		}
		if path := regexp.MustCompile(`/(tmp|root|home|Users|usr)/\S*`).FindString(page); path != "" {
			t.Errorf("%s has a path of the machine that built it: %s", name, path)
		}
		return strings.ReplaceAll(page, `\`, "")
	}
	wantIn := func(name string, parts ...string) {
		page := committed(name)
		for _, part := range parts {
			if !strings.Contains(page, strings.ReplaceAll(part, `\`, "")) {
				t.Errorf("run hangreport docs -o docs/handbook: %s.md lacks\n%s", name, part)
			}
		}
	}
	for _, s := range catalogue.Scenarios {
		lesson, err := newLesson(s, s.Skip("it is not run"))
		if err != nil {
			t.Fatal(err)
		}
		parts := []string{lesson.Title, lesson.Opening, lesson.Closing}
		for _, program := range lesson.Programs {
			parts = append(parts, program.Text)
		}
		for _, arm := range lesson.Arms {
			parts = append(parts, arm.Command)
			for _, check := range arm.Checks {
				parts = append(parts, check.Says, check.Rule)
			}
		}
		wantIn(s.Name, parts...)
		wantIn(indexPage, s.Summary)
	}
	verdicts, err := ParseVerdicts(committed(claimsPage))
	if err != nil || len(verdicts) != len(catalogue.Claims) {
		t.Fatalf("%v, with %d of %d claims", err, len(verdicts), len(catalogue.Claims))
	}
	for _, claim := range catalogue.Claims {
		if !slices.Contains(verdicts, verdictRow{claim.Text, claim.Verdict}) && !slices.Contains(verdicts, verdictRow{claim.Text, unchecked}) {
			t.Errorf("the committed table does not call this %s: %s", claim.Verdict, claim.Text)
		}
	}
}
