//go:build unix

package main

import (
	"encoding/json"
	"os"
	"path/filepath"
	"regexp"
	"strings"
	"testing"

	"github.com/google/go-cmp/cmp"

	"github.com/hangreport/hangreport/cmd/hangreport/internal/handbook"
)

// ownScenarios writes a user's folder, as an editor on Windows would save it.
func ownScenarios(t *testing.T, wanted string) string {
	t.Helper()
	dir := t.TempDir()
	for name, text := range map[string]string{
		"claims.json": `[{"id": "naps", "verdict": "true", "claim": "A sleeper is <parked> | idle.", "reality": "It is."},
			{"id": "quota", "verdict": "true", "claim": "This needs C.", "reality": "It does."}]`,
		"nap/README.md": "# A \"nap\": <b>\n\nSee [the claims](claims.md), and [a page that is not built](accept.md).\n\n## In production\n\n<script>alert(1)</script>\n\n## The fix\n\nWake up.\n",
		"nap/main.go":   "package main\n\nimport (\n\t\"fmt\"\n\t\"time\"\n)\n\nfunc main() {\n\tgo time.Sleep(time.Hour)\n\tfmt.Println(\"said=<img src=x>\\nready=true\")\n\ttime.Sleep(time.Hour)\n}\n",
		"nap/scenario.json": `{"summary": "Two sleepers.", "arms": [{"name": "asleep", "timeout": "5m", "until": "ready=true", "linger": "200ms",
			"checks": [{"claims": ["naps"], "metric": "goroutines.program", "equals": ` + wanted + `}]}]}`,
		"in-c/main.go": "package main\n",
		"in-c/scenario.json": `{"summary": "Cannot run.", "needs": ["cgo"], "arms": [{"name": "a", "timeout": "1s",
			"checks": [{"claims": ["quota"], "output": "x"}]}]}`,
	} {
		write(t, filepath.Join(dir, name), "\ufeff"+strings.ReplaceAll(text, "\n", "\r\n"))
	}
	return dir
}

func docs(t *testing.T, own string, args ...string) *invocation {
	t.Helper()
	return hangreport(t, append([]string{"docs", "--scenarios", own}, args...)...).with("CGO_ENABLED=0")
}

func pagesIn(t *testing.T, dir string) map[string]string {
	t.Helper()
	pages := map[string]string{}
	paths, _ := filepath.Glob(filepath.Join(dir, "[^.]*"))
	for _, path := range paths {
		pages[filepath.Base(path)] = read(t, path)
	}
	return pages
}

var relativeLink = regexp.MustCompile(`(?:\]\(|href=")([\w.-]+\.(?:md|html))(?:#([\w-]+))?[)"]`)

func wantNoBrokenLink(t *testing.T, pages map[string]string) {
	t.Helper()
	links := 0
	for name, page := range pages {
		for _, m := range relativeLink.FindAllStringSubmatch(page, -1) {
			links++
			target, exists := pages[m[1]]
			if !exists || filepath.Ext(m[1]) != filepath.Ext(name) ||
				m[2] != "" && !strings.Contains(target, `id="`+m[2]+`"`) && !hasHeading(target, m[2]) {
				t.Errorf("%s has the broken link %s", name, m[0])
			}
		}
	}
	if links < len(pages) {
		t.Errorf("%d links in %d pages", links, len(pages))
	}
}

func TestCommittedHandbookHasNoBrokenLink(t *testing.T) {
	t.Parallel()
	wantNoBrokenLink(t, pagesIn(t, filepath.Join("..", "..", committedHandbook)))
}

func TestDocs(t *testing.T) {
	own, first := ownScenarios(t, "2"), filepath.Join(t.TempDir(), "first")
	in := docs(t, own, "-o", first, "own", "lock-cycle").exits(0)
	wantText(t, in.stderr.String(), "[3/3]", "in-c: skipped, since it needs cgo")
	pages := pagesIn(t, first)
	dir := filepath.Join(t.TempDir(), "moved")
	if err := os.Rename(first, dir); err != nil {
		t.Fatal(err)
	}

	t.Run("the pages", func(t *testing.T) {
		if wantNoBrokenLink(t, pages); len(pages) != 12 {
			t.Errorf("%d files, want six pages in two formats", len(pages))
		}
		wantText(t, pages["lock-cycle.md"], "## In production", "func restock(", "```mermaid\nstateDiagram", "flowchart", "| Count | broken | fixed |", "## The fix")
		wantText(t, pages["lock-cycle.html"], "<svg", `<span class="keyword">func</span>`)
		wantText(t, pages["claims.md"], `| A sleeper is \<parked\> \| idle. | **true** |`, "| This needs C. | *skipped* |", "checked with go1.")
		wantText(t, pages["in-c.md"], "**Skipped**, since it needs cgo")
		if strings.Contains(pages["in-c.md"], "passed") {
			t.Errorf("a skipped scenario passed:\n%s", pages["in-c.md"])
		}
		for name, page := range pages {
			if strings.Contains(page, filepath.Dir(first)) || strings.Contains(page, "\r") ||
				filepath.Ext(name) == ".html" && regexp.MustCompile(`<(script|img|parked)`).MatchString(page) {
				t.Errorf("%s has a path, a carriage return or a user's markup", name)
			}
		}
	})
	t.Run("saved bundles give the same bytes, without Go", func(t *testing.T) {
		again := t.TempDir()
		docs(t, own, "--from", dir, "-o", again).with("PATH=").exits(0)
		if diff := cmp.Diff(pages, pagesIn(t, again)); diff != "" {
			t.Error(diff)
		}
		wantText(t, hangreport(t, "docs", "--from", dir).exits(exitUsage).stderr.String(), "--scenarios")
	})
	t.Run("saved bundles are not passed off as another program's", func(t *testing.T) {
		changed := ownScenarios(t, "2")
		write(t, filepath.Join(changed, "nap", "main.go"), "package main\n")
		wantText(t, docs(t, changed, "--from", dir, "-o", t.TempDir()).exits(exitFailed).stderr.String(), "main.go has changed")
	})
	t.Run("front matter", func(t *testing.T) {
		for generator, index := range map[string]string{"hugo": "_index.md", "mkdocs": "index.md"} {
			out := t.TempDir()
			for range 2 { // the second build knows the first one's pages
				docs(t, own, "--from", dir, "-o", out, "--front-matter", generator).exits(0)
			}
			if got := pagesIn(t, out); len(got) != 6 || got[index] == "" || !strings.HasPrefix(got["nap.md"], "---\ntitle: \"A \\\"nap\\\": <b>\"\n") {
				t.Errorf("%s: %d files, with\n%s", generator, len(got), got["nap.md"])
			}
		}
	})
	t.Run("a template sees what --format json prints", func(t *testing.T) {
		templates, out := t.TempDir(), t.TempDir()
		write(t, filepath.Join(templates, "handbook-index.md.tmpl"), "{{.machine.go}}{{range .scenarios}} {{.name}}:{{.status}}{{end}}")
		var book handbook.Handbook
		if err := json.Unmarshal(docs(t, own, "--from", dir, "-o", out, "--templates", templates, "--format", "json").exits(0).stdout.Bytes(), &book); err != nil {
			t.Fatal(err)
		}
		wantText(t, read(t, out, "index.md"), book.Machine.Go+" ", "nap:passed", "in-c:skipped")
	})
	t.Run("a user's page is not replaced", func(t *testing.T) {
		mine := write(t, filepath.Join(t.TempDir(), "index.md"), "mine")
		wantText(t, docs(t, own, "-o", filepath.Dir(mine)).exits(exitFailed).stderr.String(), "would be lost")
		if read(t, mine) != "mine" {
			t.Error("it is lost")
		}
	})
	t.Run("check", func(t *testing.T) {
		docs(t, own, "--check", "-o", dir, "nap").exits(0)
		if diff := cmp.Diff(pages, pagesIn(t, dir)); diff != "" {
			t.Errorf("it wrote: %s", diff)
		}
		failing := docs(t, ownScenarios(t, "3"), "--check", "--from", dir, "-o", dir).exits(exitTripped)
		wantText(t, failing.stderr.String(), "wanted goroutines.program = 3, and saw 2", `is committed as "true", and is now "check failed"`)

		edited := filepath.Dir(write(t, filepath.Join(t.TempDir(), "claims.md"), strings.Replace(pages["claims.md"], "**true**", "**false**", 1)))
		wantText(t, docs(t, own, "--check", "--from", dir, "-o", edited).exits(exitTripped).stderr.String(), `is committed as "false", and is now "true"`)
		docs(t, own, "--check", "-o", t.TempDir()).exits(exitFailed)
	})
	t.Run("a failed check shows on its pages", func(t *testing.T) {
		out := t.TempDir()
		docs(t, ownScenarios(t, "3"), "--from", dir, "-o", out).exits(exitTripped)
		wantText(t, read(t, out, "nap.md"), "1 check FAILED")
		wantText(t, read(t, out, "claims.md"), "| **check failed** |")
	})
	t.Run("update", func(t *testing.T) { testUpdate(t, own, dir) })
}

func testUpdate(t *testing.T, own, built string) {
	region := func(attributes string) string {
		return "<!-- hangreport:begin " + attributes + " -->\nstale\n<!-- hangreport:end -->\n"
	}
	dir := t.TempDir()
	link := filepath.Join(dir, "link.md")
	before := "# Mine\n" + region("table=counts scenario=nap") + "between\n" + region(`diagram=wait-for bundle="the incident"`) + "after"
	page := write(t, filepath.Join(dir, "page.md"), before)
	for target, name := range map[string]string{
		page: link, filepath.Join(built, bundlesFolder, "lock-cycle", "runs", "broken-timing"): filepath.Join(dir, "the incident"),
	} {
		if err := os.Symlink(target, name); err != nil {
			t.Fatal(err)
		}
	}
	for attributes, want := range map[string]string{
		"table=lateness scenario=nap": "no evidence for lateness", "table=counts scenario=in-c": "it needs cgo",
		"table=counts scenario=none": `bad.md:1: there is no scenario "none"`, "table=counts bundle=none": "bad.md:1",
	} {
		bad := write(t, filepath.Join(dir, "bad.md"), region(attributes))
		if wantText(t, docs(t, own, "--from", built, "--update", page, bad).exits(exitFailed).stderr.String(), want); read(t, page) != before {
			t.Fatalf("%s: a page changed, though another could not", attributes)
		}
	}

	wantText(t, docs(t, own, "--update", link).exits(0).stdout.String(), "2 regions refreshed")
	after := read(t, page)
	wantText(t, after, "| The program's goroutines, at the end | 2 |", "```mermaid\nflowchart")
	if emptied := regexp.MustCompile(`(?s)-->\n\n.*?<!--`).ReplaceAllString(after, "-->\nstale\n<!--"); emptied != before {
		t.Errorf("more than the regions changed:\n%s", after)
	}
	if info, err := os.Stat(page); err != nil || info.Mode().Perm() != 0o700 {
		t.Errorf("the page lost its mode: %v, %v", info, err)
	}
}

func TestOwnScenariosAreListedAndRun(t *testing.T) {
	own, out := ownScenarios(t, "3"), t.TempDir()
	wantText(t, hangreport(t, "scenarios", "list", "--scenarios", own).exits(0).stdout.String(), "Two sleepers.", "syscall-block")
	in := hangreport(t, "scenarios", "run", "--scenarios", own, "--repeat", "2", "--jobs", "2", "-o", out, "own").with("CGO_ENABLED=0").exits(exitTripped)
	wantText(t, in.stderr.String(), "nap, round 2: a check of arm asleep failed", "in all: of 3 checks, 0 passed, 2 failed and 1 were skipped")
	docs(t, ownScenarios(t, "2"), "--from", out, "-o", t.TempDir()).exits(0)
}

func TestDocsUsage(t *testing.T) {
	t.Parallel()
	for _, args := range []string{
		"unknown", "own", "--update", "--update --check x.md", "--front-matter jekyll", "--jobs 0",
		"--scenarios nowhere", "--scenarios " + t.TempDir(), "--from " + t.TempDir(), "--templates nowhere",
	} {
		hangreport(t, append([]string{"docs"}, strings.Fields(args)...)...).exits(exitUsage)
	}
}

func TestTemplatesShapeReports(t *testing.T) {
	t.Parallel()
	templates, out := t.TempDir(), t.TempDir()
	write(t, filepath.Join(templates, "report.md.tmpl"), "# Ours: {{.verdict.status}}\n")
	in := hangreport(t, "report", "--templates", templates, "--format", "md", "-o", out, forms+"two-dumps.log").exits(0)
	if want := "# Ours: hung\n"; in.stdout.String() != want || read(t, out, "report.md") != want {
		t.Errorf("standard output is %q", &in.stdout)
	}
	wantText(t, read(t, out, "report.html"), ">Ours: hung</h1>")
}
