package dump_test

import (
	"fmt"
	"reflect"
	"strings"
	"testing"

	"pgregory.net/rapid"

	"github.com/hangreport/hangreport/report/internal/dump"
	"github.com/hangreport/hangreport/report/internal/evidence"
)

// parseSkimming also returns how many goroutines were skimmed.
func parseSkimming(text string) (_ dump.Result, skimmed int) {
	p := dump.NewParser("dump", &evidence.Stacks{})
	for number, more := 1, true; more; number++ {
		var line string
		line, text, more = strings.Cut(text, "\n")
		if p.Add(dump.Line{Text: strings.TrimSpace(line), Number: number}); line == "" {
			rest, goroutines, lines := p.Skim(text, number+1)
			text, skimmed, number = rest, skimmed+goroutines, number+lines
		}
	}
	return p.Finish(), skimmed
}

// flatten leaves out the order in which frames were interned.
func flatten(r dump.Result) (parts []string) {
	for _, s := range r.Snapshots {
		for _, g := range s.Goroutines {
			parts = append(parts, fmt.Sprint(describe(g), g.Parent, g.Words, g.SP, g.Truncated, s.At, s.Cause, s.Cut))
			if c := g.Creator; c != nil {
				parts = append(parts, fmt.Sprint(c.Function, c.File, c.Line))
			}
		}
	}
	return append(parts, fmt.Sprint(r.Used, r.Disorder, r.FirstDisorder))
}

func TestSkimEqualsAdd(t *testing.T) {
	frame := rapid.Custom(func(t *rapid.T) [2]string {
		return [2]string{functions.Draw(t, "function"), fmt.Sprint(files.Draw(t, "file"), ":", rapid.SampledFrom([]int{1, 12}).Draw(t, "line"), offsets.Draw(t, "offset"))}
	})
	odd := rapid.SampledFrom([]string{"\n", "\n\n", "x", " ", "0", ")", "?", "panic: no\n", "...additional frames elided...\n", "goroutine 3 [running]:\n"})
	skimmed := 0
	rapid.Check(t, func(t *rapid.T) {
		stacks := rapid.SliceOfN(rapid.SliceOfN(frame, 0, 3), 1, 3).Draw(t, "stacks")
		var b strings.Builder
		for range rapid.IntRange(1, 20).Draw(t, "goroutines") {
			fmt.Fprintf(&b, "goroutine %d%s [%s%s]:\n", rapid.IntRange(0, 60).Draw(t, "id"), maybe(t, " gp=0xc0 m=nil"), states.Draw(t, "state"), maybe(t, ", 3 minutes"))
			for _, f := range rapid.SampledFrom(stacks).Draw(t, "stack") {
				fmt.Fprintf(&b, "%s(%s)\n\t%s\n", f[0], arguments.Draw(t, "arguments"), f[1])
			}
			fmt.Fprintf(&b, "created by main.start%s%s\n\t/a/b.go:7 +0x1\n\n", maybe(t, "2"), maybe(t, " in goroutine 41"))
		}
		text := b.String()
		for range rapid.IntRange(0, 3).Draw(t, "faults") {
			at := rapid.IntRange(0, len(text)).Draw(t, "at")
			text = text[:at] + odd.Draw(t, "fault") + text[at:]
		}
		got, n := parseSkimming(text)
		if skimmed += n; !reflect.DeepEqual(flatten(got), flatten(parse(text))) {
			t.Fatalf("got\n%s\nwant\n%s\nfrom\n%s", strings.Join(flatten(got), "\n"), strings.Join(flatten(parse(text)), "\n"), text)
		}
	})
	if skimmed < 100 {
		t.Errorf("only %d goroutines were skimmed", skimmed)
	}
}
