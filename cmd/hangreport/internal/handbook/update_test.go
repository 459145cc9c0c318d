package handbook

import (
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/hangreport/hangreport/report"
)

const (
	begin = "<!-- hangreport:begin table=printed scenario=s -->\n"
	end   = "<!-- hangreport:end -->\n"
)

func refresh(t *testing.T, text string) (string, error) {
	t.Helper()
	path := filepath.Join(t.TempDir(), "page.md")
	if err := os.WriteFile(path, []byte(text), 0o600); err != nil {
		t.Fatal(err)
	}
	page, err := ReadUserPage(path)
	if err != nil {
		return "", err
	}
	sides := Sides{{Name: "a", Timing: &report.Report{}, Output: []string{"n=1 | <b>"}}}
	return page.Refreshed(map[Origin]Sides{{Scenario: "s"}: sides}, report.Templates{})
}

func TestOnlyRegionsChange(t *testing.T) {
	const table = "\n| Key | a |\n| --- | ---: |\n| `n` | 1 \\| \\<b\\> |\n\n"
	example := "````md\n```\n" + begin + "kept\n" + end + "````\n~~~\n" + begin + "~~~\n"
	page := func(content string) string {
		return begin + content + end + "\n\n\nlatin-1 \xe9, trailing  \n" + example + begin + content + strings.TrimSpace(end)
	}
	for name, saved := range map[string]func(string) string{
		"plain":        func(s string) string { return s },
		"BOM and CRLF": func(s string) string { return "\ufeff" + strings.ReplaceAll(s, "\n", "\r\n") },
	} {
		for _, old := range []string{"", "stale\n```\ncode\n```\n", table} {
			if got, err := refresh(t, saved(page(old))); err != nil || got != saved(page(table)) {
				t.Errorf("%s, from %q: %v\n%q, want\n%q", name, old, err, got, saved(page(table)))
			}
		}
	}
	if got, _ := refresh(t, "- item\n  "+begin+"  "+end); !strings.Contains(got, "\n\n  | Key") {
		t.Errorf("the table left its list:\n%s", got)
	}
}

func TestBadMarkers(t *testing.T) {
	marked := func(attributes string) string { return "<!-- hangreport:begin " + attributes + " -->\n" + end }
	for text, want := range map[string]string{
		"no markers\n":                           "has no marked region",
		"\xff\xfe<\x00":                          "not UTF-8",
		"\n" + begin + "text\n":                  "page.md:2: the region has no",
		begin + begin + end:                      "page.md:1: the region has not ended",
		end:                                      "no region has begun",
		"<!-- hangreport:start -->\n":            "a line of its own",
		marked("scenario=s"):                     "one table= or one diagram=",
		marked("table=counts"):                   "one scenario= or one bundle=",
		marked("table=nope scenario=s"):          "choose from [counts",
		marked("diagram=nope scenario=s"):        "choose from [procs",
		marked("table=counts scenario=s x=1"):    `"x=1" is unknown`,
		marked("table=printed scenario=s arm=z"): `no arm "z"`,
		marked("diagram=states scenario=s"):      "no evidence for states",
	} {
		if _, err := refresh(t, text); err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("%q: the error is %v, want one with %q", text, err, want)
		}
	}
}
