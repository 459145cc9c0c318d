package scenario

import (
	"encoding/json"
	"io/fs"
	"slices"
	"strings"
	"testing"
	"testing/fstest"

	"github.com/hangreport/hangreport/scenarios"
)

func folderOf(definition string) fs.FS {
	return fstest.MapFS{"mine/scenario.json": {Data: []byte(definition)}}
}

func withArm(fields string) string {
	return `{"summary": "s", "arms": [{"name": "a", "timeout": "1s", ` + fields + `}]}`
}

func withCheck(check string) string { return withArm(`"checks": [` + check + `]`) }

func TestMistakesAreNamed(t *testing.T) {
	for definition, want := range map[string]string{
		"{\n\n\"arms\": [,]}":                            "mine/scenario.json:3:",
		withCheck("") + "{}":                             "text after the end",
		`{"arms": []}`:                                   "no arms",
		`{"name": "other", "arms": []}`:                  "not that of its folder",
		`{"arms": [{"name": "a"}]}`:                      "needs a timeout",
		`{"arms": [{"name": "../a", "timeout": "1s"}]}`:  "letters and digits",
		`{"needs": ["gpu"], "arms": [{}]}`:               `no need "gpu"`,
		withArm(`"chekcs": []`):                          `unknown field "chekcs"`,
		withArm(`"linger": "1s"`):                        "until",
		withArm(`"env": ["GOGC"]`):                       "NAME=VALUE",
		withArm(`"collectors": ["bpf"]`):                 `no collector "bpf"`,
		withArm(`"fails_to_build": true`):                "first arm must build",
		withCheck(`{}`):                                  "check 1: it must have one of",
		withCheck(`{"output": "a", "verdict": "hung"}`):  "must have one of",
		withCheck(`{"metric": "findings"}`):              "at least one of equals",
		withCheck(`{"output": "a", "min": 1}`):           "and only they",
		withCheck(`{"verdict": "stuck"}`):                `no verdict "stuck"`,
		withCheck(`{"log": "stderr", "min": 1}`):         "go together",
		withCheck(`{"log": "stderr", "matching": "("}`):  "missing closing )",
		withCheck(`{"value": "n", "below_arm": "none"}`): `no arm "none"`,

		withCheck(`{"metric": "syscalls.total", "min": 1, "pass": "timing"}`):            "has no strace",
		withArm(`"collectors": [], "checks": [{"metric": "trace.preempted", "max": 0}]`): "the arm leaves out",
		withCheck(`{"output": "a", "claims": ["unheard-of"]}`):                           `the claim "unheard-of"`,
	} {
		if _, err := Open(folderOf(definition), ""); err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("%s: the error is %v, want one with %q", definition, err, want)
		}
	}
}

func TestDefinitionsAsEditorsSaveThem(t *testing.T) {
	clean := strings.ReplaceAll(withCheck(`{"output": "a"}`), ", ", ",\n")
	var utf16 strings.Builder
	for _, b := range []byte(clean) {
		utf16.Write([]byte{b, 0})
	}
	var loaded []string
	for _, definition := range []string{clean, "\ufeff" + strings.ReplaceAll(clean, "\n", "\r\n"), "\xff\xfe" + utf16.String()} {
		all, err := Load(folderOf(definition))
		if err != nil {
			t.Fatal(err)
		}
		text, _ := json.Marshal(all)
		loaded = append(loaded, string(text))
	}
	if len(slices.Compact(loaded)) != 1 {
		t.Errorf("they differ: %q", loaded)
	}
}

func TestBuiltInCatalogue(t *testing.T) {
	c, err := Open(scenarios.FS, "")
	if err != nil {
		t.Fatal(err)
	}
	checked := map[ClaimID]bool{}
	for _, s := range c.Scenarios {
		text, _ := fs.ReadFile(s.Files(), "README.md")
		if s.Summary == "" || s.Topic == "" || !strings.Contains(string(text), "## In production") {
			t.Errorf("%s lacks a summary, a topic or its text", s.Name)
		}
		for _, arm := range s.Arms {
			if arm.About == "" || len(arm.Checks) == 0 {
				t.Errorf("%s, arm %s: it is not explained, or not checked", s.Name, arm.Name)
			}
			for _, check := range arm.Checks {
				if check.Says == "" {
					t.Errorf("%s: %s is not put into words", s.Name, check.Rule())
				}
				if durationMetric.MatchString(check.Metric) && (check.Equals != nil || check.Min != nil || check.Max != nil || check.Pass != Timing) {
					t.Errorf("%s: %s must be an ordering, in the timing pass", s.Name, check.Rule())
				}
				for _, id := range check.Claims {
					checked[id] = true
				}
			}
		}
	}
	for _, claim := range c.Claims {
		if !checked[claim.ID] && claim.Verdict != Untested {
			t.Errorf("no check bears out the verdict on %s", claim.ID)
		}
	}
}

func TestUntilNeedsAWholeLine(t *testing.T) {
	for writes, want := range map[string]int{
		"ready\n": 1, "re|ady|\r\n": 1, "x\nready\nready\n": 1, strings.Repeat("long|", 50) + "\nready\n": 1,
		"ready": 0, "not ready\n": 0, "ready or not\n": 0, "ready\r\r\r\n": 0,
	} {
		calls := 0
		w := &lineWatcher{line: "ready", seen: func() { calls++ }}
		for part := range strings.SplitSeq(writes, "|") {
			_, _ = w.Write([]byte(part))
		}
		if calls != want {
			t.Errorf("%q: seen %d times, want %d", writes, calls, want)
		}
	}
}
