package report_test

import (
	"encoding/json"
	"fmt"
	"path/filepath"
	"regexp"
	"strings"
	"testing"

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
	changed.Warnings, changed.Title, changed.Notes = []string{hostile}, hostile, hostile+"\n\n## Notes\n    x\n===\n<!--"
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
	writeFile(t, filepath.Join(side, "odd one", "dump.txt"), form(t, "go127-labels.txt")) // so that something varies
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
