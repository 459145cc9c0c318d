package report_test

import (
	"context"
	"encoding/json"
	"fmt"
	"os"
	"path/filepath"
	"regexp"
	"strings"
	"testing"
	"time"

	"github.com/chromedp/chromedp"

	"github.com/hangreport/hangreport/internal/testenv"
	"github.com/hangreport/hangreport/report"
)

// hostile would break out of a cell, a fence, an element, a mermaid label or a terminal.
const hostile = "x\x1b[2J\x1b]0;t\a\u009b\u202e`|```\n</pre></svg></summary><script>alert(1)</script><img src=//a.test/x> [l](//a.test) %%{init}%% end; #1; direction LR \"q\" style a:#f; ${x}"

// poisoned returns a report in which every string that input can reach is hostile.
func poisoned(t *testing.T, r *report.Report) *report.Report {
	t.Helper()
	fromInput := regexp.MustCompile(`("(?:function|file|path|text|summary|detail|target|call|wchan|value|title|note|holds|test|fix|unknown|next|remedy|join|read|p)": ")`)
	named := regexp.MustCompile(`("name": ")((?:goroutine|thread|main\.|read|pipe|\d)[^"]*")`)
	text := quote(hostile)
	text = strings.ReplaceAll(text[1:len(text)-1], "$", "$$")
	data := named.ReplaceAllString(fromInput.ReplaceAllString(written(t, r, report.JSON), "${1}"+text), "${1}"+text+"${2}")
	var changed report.Report
	if err := json.Unmarshal([]byte(data), &changed); err != nil {
		t.Fatal(err)
	}
	changed.Warnings = []string{hostile}
	return &changed
}

// samples returns reports that between them have every section and every shape of diagram.
func samples(t *testing.T) map[string]*report.Report {
	t.Helper()
	all := map[string]*report.Report{
		"bundle": fromPaths(t, report.Options{}, filepath.Join("testdata", "format-1.tar.gz")),
		"cycle":  fromText(t, form(t, "plain.txt"), shopSource(t)),
		"strace": fromText(t, form(t, "strace-r-yy.log")),
	}
	all["hostile bundle"], all["hostile cycle"] = poisoned(t, all["bundle"]), poisoned(t, all["cycle"])
	return all
}

// pages returns the samples, and two comparisons, in one format.
func pages(t *testing.T, format report.Format) map[string]string {
	t.Helper()
	all := map[string]string{}
	for name, r := range samples(t) {
		all[name] = written(t, r, format)
	}
	side := t.TempDir()
	for run := range 8 {
		writeFile(t, filepath.Join(side, fmt.Sprint(run, ".tar.gz")), readFile(t, "testdata/format-1.tar.gz"))
	}
	for name, label := range map[string]string{"comparison": "after", "hostile comparison": hostile} {
		var page strings.Builder
		c, err := report.Compare(t.Context(), []report.Side{{Name: "before", Path: side}, {Name: label, Path: side}}, report.Options{})
		if err == nil {
			err = report.Templates{}.WriteComparison(&page, c, format)
		}
		if all[name] = page.String(); err != nil {
			t.Fatal(err)
		}
	}
	return all
}

func TestInputStaysText(t *testing.T) {
	t.Parallel()
	for _, format := range []report.Format{report.Text, report.Markdown, report.HTML, report.JSON} {
		for name, page := range pages(t, format) {
			if strings.ContainsAny(page, "\x1b\a\u009b\u202e") {
				t.Errorf("%s as %s has a control character", name, format)
			}
			page = strings.ReplaceAll(page, `<a href="https://github.com/hangreport/hangreport/blob/main/docs/handbook/`, "")
			if format == report.HTML && regexp.MustCompile(`<script>alert|<img|<a href="[^#]|raw HTML omitted`).MatchString(page) {
				t.Errorf("%s: input became markup", name)
			}
			if lines := strings.Count(page, "\n"); format == report.Text && lines > 25 {
				t.Errorf("%s: the first screen has %d lines", name, lines)
			}
		}
	}
}

func TestJSONContract(t *testing.T) {
	t.Parallel()
	for name, page := range pages(t, report.JSON) {
		if strings.Contains(page, ": null") {
			t.Errorf("%s has a null, where a script expects a list: %s", name, regexp.MustCompile(`.*: null`).FindString(page))
		}
	}
	var got struct {
		Schema   int
		Verdict  struct{ Status, Summary string }
		Findings []struct {
			Kind, Confidence string
			Location         struct {
				Function, File string
				Line           int
			}
			Goroutines []int
		}
		Snapshots []struct{ Goroutines int }
		Syscalls  struct {
			Total, Attributed int
			ByGoroutine       []struct {
				Goroutine, Calls int
				Name             string
				Seconds          float64
			} `json:"by_goroutine"`
		}
		Warnings []string
	}
	if err := json.Unmarshal([]byte(written(t, samples(t)["bundle"], report.JSON)), &got); err != nil {
		t.Fatal(err)
	}
	f, top, attributed := got.Findings[0], got.Syscalls.ByGoroutine[0], 0
	for _, row := range got.Syscalls.ByGoroutine {
		attributed += row.Calls
	}
	if want := "1 hung syscall-block likely {main.readReply main.go 39} read"; fmt.Sprintln(got.Schema, got.Verdict.Status, f.Kind, f.Confidence, f.Location, top.Name) != want+"\n" ||
		top.Goroutine != f.Goroutines[0] || f.Goroutines[1] != 1 || top.Seconds == 0 || attributed != got.Syscalls.Attributed || got.Snapshots[0].Goroutines != 1 {
		t.Errorf("%+v", got)
	}
}

func browser(t *testing.T) context.Context {
	t.Helper()
	options := append(chromedp.DefaultExecAllocatorOptions[:], chromedp.ExecPath(testenv.Tool(t, "chromium", "chromium-browser", "google-chrome")),
		chromedp.WindowSize(1100, 800), chromedp.DisableGPU, chromedp.Flag("disable-component-update", true), chromedp.Flag("disable-quic", true),
		chromedp.Flag("host-resolver-rules", "MAP * ~NOTFOUND"), chromedp.WSURLReadTimeout(2*time.Minute))
	if os.Geteuid() == 0 {
		options = append(options, chromedp.NoSandbox) // Chromium refuses to start as root with it
	}
	ctx, cancel := chromedp.NewExecAllocator(context.WithoutCancel(t.Context()), options...)
	t.Cleanup(cancel)
	ctx, cancel = chromedp.NewContext(ctx)
	t.Cleanup(cancel)
	return ctx
}

// visit opens a page and returns what a script gives. HANGREPORT_SCREENSHOTS names a folder to keep a picture in.
func visit(ctx context.Context, t *testing.T, name, page, script string) []string {
	t.Helper()
	path := writeFile(t, filepath.Join(t.TempDir(), "page.html"), page)
	if err := chromedp.Do(ctx, chromedp.Navigate("file://"+filepath.ToSlash(path))); err != nil {
		t.Fatal(err)
	}
	result, err := chromedp.Run(ctx, chromedp.Evaluate[[]string](script, chromedp.EvalAwaitPromise))
	if err != nil {
		t.Fatalf("%s: %v", name, err)
	}
	if dir := os.Getenv("HANGREPORT_SCREENSHOTS"); dir != "" {
		picture, err := chromedp.Run(ctx, chromedp.FullScreenshot(100))
		if err != nil {
			t.Fatal(err)
		}
		writeFile(t, filepath.Join(dir, name+".png"), string(picture))
	}
	return result
}

func TestHTMLInChromium(t *testing.T) {
	ctx := browser(t)
	const problems = `[
		document.scripts.length && "it has a script",
		performance.getEntriesByType("resource").length && "it loads something",
		getComputedStyle(document.body).borderTopWidth !== "5px" && "the policy blocks the style sheet",
		document.documentElement.scrollWidth > innerWidth && "it scrolls sideways",
		...[...document.querySelectorAll("svg text")].map(text => {
			const inner = text.getBoundingClientRect(), outer = text.ownerSVGElement.getBoundingClientRect();
			return (inner.left < outer.left - 1 || inner.right > outer.right + 1 || inner.top < outer.top - 1 || inner.bottom > outer.bottom + 1) && "cut off: " + text.textContent;
		}),
		...[...document.querySelectorAll("p")].map(p => p.textContent.startsWith("|") && "a broken table: " + p.textContent),
	].filter(Boolean)`
	for name, page := range pages(t, report.HTML) {
		for _, problem := range visit(ctx, t, name, page, problems) {
			t.Errorf("%s: %s", name, problem)
		}
	}
}

func TestMermaidRendersEveryDiagram(t *testing.T) {
	library := os.Getenv("HANGREPORT_MERMAID")
	if library == "" {
		testenv.Missing(t, "HANGREPORT_MERMAID, the path of mermaid.min.js from npm")
	}
	ctx, kinds := browser(t), map[string]bool{}
	for name, page := range pages(t, report.Markdown) {
		var sources []string
		for _, m := range regexp.MustCompile("(?s)\n```mermaid\n(.*?)```\n").FindAllStringSubmatch(page, -1) {
			sources = append(sources, m[1])
		}
		encoded, _ := json.Marshal(append([]string{}, sources...)) // strings always encode
		rendered := visit(ctx, t, name+" in mermaid", `<meta charset="utf-8"><body><script src="file://`+filepath.ToSlash(library)+`"></script>`, `(async () => {
			const seen = [];
			for (const [i, source] of `+string(encoded)+`.entries()) {
				const {svg, diagramType} = await mermaid.render("d" + i, source);
				const holder = document.body.appendChild(document.createElement("div"));
				holder.innerHTML = svg;
				holder.querySelectorAll("svg > style").forEach(style => document.head.append(style));
				seen.push(diagramType + " " + holder.querySelectorAll("script, img, a").length + " " + holder.textContent);
			}
			return seen;
		})()`)
		for _, diagram := range rendered {
			kind, rest, _ := strings.Cut(diagram, " ")
			if kinds[kind] = true; !strings.HasPrefix(rest, "0 ") || regexp.MustCompile(`#\d+;|ﬂ°`).MatchString(strings.ReplaceAll(rest, "#1;", "")) {
				t.Errorf("%s: a label is not text in %s", name, diagram)
			}
		}
		if name == "bundle" {
			wantText(t, strings.Join(rendered, "\n"), "read on pipe:[", "takes P0 away", "1x", "WaitGroup.Wait")
		}
	}
	if len(kinds) != 5 {
		t.Errorf("the samples have the diagrams %v, want all five shapes", kinds)
	}
}
