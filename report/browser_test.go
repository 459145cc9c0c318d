package report_test

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"regexp"
	"strings"
	"testing"
	"time"

	"github.com/chromedp/cdproto/emulation"
	"github.com/chromedp/chromedp"

	"github.com/hangreport/hangreport/internal/testenv"
	"github.com/hangreport/hangreport/report"
)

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

// A setting is how a page is looked at.
type setting struct {
	name           string
	width          int64
	scheme, media  string
	withoutScripts bool
}

func (s setting) apply(ctx context.Context, t *testing.T) {
	t.Helper()
	_, mediaErr := chromedp.Call(ctx, emulation.SetEmulatedMedia, emulation.SetEmulatedMediaParams{
		Media: s.media, Features: []*emulation.MediaFeature{{Name: "prefers-color-scheme", Value: s.scheme}},
	})
	_, scriptErr := chromedp.Call(ctx, emulation.SetScriptExecutionDisabled, emulation.SetScriptExecutionDisabledParams{Value: s.withoutScripts})
	if err := errors.Join(mediaErr, scriptErr, chromedp.Do(ctx, chromedp.EmulateViewport(s.width, 760))); err != nil {
		t.Fatal(err)
	}
}

func TestHTMLInChromium(t *testing.T) {
	ctx, all := browser(t), pages(t, report.HTML)
	const problems = `[
		document.scripts.length !== 1 && "input became a script",
		!!document.querySelector("nav input") === setting.withoutScripts && "the policy blocks the script, or the page needs it",
		performance.getEntriesByType("resource").length && "it loads something",
		getComputedStyle(document.body).borderTopWidth !== "5px" && "the policy blocks the style sheet",
		(getComputedStyle(document.body).backgroundColor === "rgb(255, 255, 255)") !== setting.light && "it ignores the colour scheme",
		document.documentElement.scrollWidth > innerWidth && "it scrolls sideways",
		setting.wide && document.querySelector(".story table")?.getBoundingClientRect().bottom > innerHeight && "the chain needs scrolling",
		...[...document.querySelectorAll("nav a")].map(a => !document.getElementById(a.hash.slice(1)) && "a broken link: " + a.hash),
		...[...document.querySelectorAll("svg text")].map(text => {
			const inner = text.getBoundingClientRect(), outer = text.ownerSVGElement.getBoundingClientRect();
			return (inner.left < outer.left - 1 || inner.right > outer.right + 1 || inner.top < outer.top - 1 || inner.bottom > outer.bottom + 1) && "cut off: " + text.textContent;
		}),
		...[...document.querySelectorAll("p")].map(p => p.textContent.startsWith("|") && "a broken table: " + p.textContent),
	].filter(Boolean)`
	for _, s := range []setting{
		{name: "light", width: 1280, scheme: "light"}, {name: "dark without scripts", width: 1280, scheme: "dark", withoutScripts: true},
		{name: "narrow", width: 380, scheme: "light"}, {name: "print", width: 760, scheme: "dark", media: "print"},
	} {
		s.apply(ctx, t)
		for name, page := range all {
			script := fmt.Sprintf("var setting = {withoutScripts: %v, light: %v, wide: %v};", s.withoutScripts, s.scheme == "light" || s.media == "print", s.width > 1000 && !strings.HasPrefix(name, "hostile"))
			for _, problem := range visit(ctx, t, name+", "+s.name, page, script+problems) {
				t.Errorf("%s, %s: %s", name, s.name, problem)
			}
		}
	}
}

func TestFilterAndSortByKeyboard(t *testing.T) {
	ctx := browser(t)
	visit(ctx, t, "keyboard", pages(t, report.HTML)["bundle"], `[]`)
	after := func(focus, keys, script string) string {
		t.Helper()
		_, focusErr := chromedp.Run(ctx, chromedp.Evaluate[bool](focus+`; true`))
		keyErr := chromedp.Do(ctx, chromedp.KeyEvent(keys))
		got, err := chromedp.Run(ctx, chromedp.Evaluate[string](script))
		if err = errors.Join(focusErr, keyErr, err); err != nil {
			t.Fatal(err)
		}
		return got
	}
	const table = `var table = document.querySelector("#the-longest-calls + table");`
	const times = `[...table.tBodies[0].rows].map(row => row.cells[3].textContent).join()`
	falling := after(table+`table.tHead.querySelectorAll("button")[3].focus()`, "\r", times)
	rising := after(``, "\r", times)
	if !regexp.MustCompile(`^≥ [\d.]+ s,[\d.]+ ms,.* us$`).MatchString(falling) || !regexp.MustCompile(`^\d+ us,.* ms,≥ [\d.]+ s$`).MatchString(rising) {
		t.Errorf("sorting gives %s, and then %s", falling, rising)
	}
	if focused := after(``, "/", `document.activeElement.type`); focused != "search" {
		t.Errorf("a slash leads to %s", focused)
	}
	shown := after(`document.activeElement.value = ""`, "READREPLY", `[...document.querySelectorAll(".stacks > details")].filter(stack => stack.checkVisibility()).map(stack => stack.firstChild.textContent).join("|")`)
	if !strings.HasPrefix(shown, "1 × main.readReply") || strings.Contains(shown, "|") {
		t.Errorf("the filter leaves %s", shown)
	}
}

// mermaidPage returns an empty page that loads the real mermaid.
func mermaidPage(t *testing.T) string {
	t.Helper()
	library := os.Getenv("HANGREPORT_MERMAID")
	if library == "" {
		testenv.Missing(t, "HANGREPORT_MERMAID, the path of mermaid.min.js from npm")
	}
	return `<meta charset="utf-8"><body><script src="file://` + filepath.ToSlash(library) + `"></script>`
}

func TestMermaidRendersEveryDiagram(t *testing.T) {
	withMermaid := mermaidPage(t)
	ctx, kinds := browser(t), map[string]bool{}
	for name, page := range pages(t, report.Markdown) {
		var sources []string
		for _, m := range regexp.MustCompile("(?s)\n```mermaid\n(.*?)```\n").FindAllStringSubmatch(page, -1) {
			sources = append(sources, m[1])
		}
		encoded, _ := json.Marshal(append([]string{}, sources...)) // strings always encode
		rendered := visit(ctx, t, name+" in mermaid", withMermaid, `(async () => {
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
