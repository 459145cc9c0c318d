package logtext_test

import (
	"fmt"
	"slices"
	"strconv"
	"strings"
	"testing"

	"pgregory.net/rapid"

	"github.com/hangreport/hangreport/internal/testenv"
	"github.com/hangreport/hangreport/report/internal/dump"
	"github.com/hangreport/hangreport/report/internal/logtext"
)

func TestMain(m *testing.M) { testenv.Seeded(m) }

var original = []string{
	"goroutine 1 [chan receive, 2 minutes]:", "main.(*T).wait(0xc0, {0x1, 0x2})", "C:/My Code/m.go:3 +0x1", "main.main()", "/m.go:9",
	"goroutine 7 [select]:", "main.f(...)", "/m.go:20", "created by main.main in goroutine 1", "/m.go:8 +0x2",
}

func unwrap(lines []string) (recovered []logtext.Line) {
	u := logtext.New(dump.Grammar{}, func(l logtext.Line) { recovered = append(recovered, l) })
	for i, line := range lines {
		u.Add(line, i+1)
	}
	u.Finish()
	return recovered
}

// A prefix of a shape that no list of formats has is learnt all the same.
func TestAnyPrefix(t *testing.T) {
	field := rapid.OneOf(
		rapid.StringMatching(`[a-z]{2,8}(-[0-9])?`),
		rapid.SampledFrom([]string{"10:16:%02d", "2026-03-04T10:16:%02d.5Z", "%d", "n=%d", "[%5d.25]", "<%d>", "17982125%02d"}),
	)
	rapid.Check(t, func(t *rapid.T) {
		format := ""
		for range rapid.IntRange(1, 5).Draw(t, "fields") {
			format += field.Draw(t, "field") + rapid.SampledFrom([]string{" ", "\t", " | ", ": ", " - ", "> ", "; "}).Draw(t, "separator")
		}
		first, quoted := rapid.IntRange(1, 50).Draw(t, "first"), rapid.Bool().Draw(t, "quoted")
		var lines []string
		for i, line := range original {
			prefix := format
			for strings.Contains(prefix, "%") {
				start := strings.IndexByte(prefix, '%')
				end := start + strings.IndexByte(prefix[start:], 'd') + 1
				prefix = prefix[:start] + fmt.Sprintf(prefix[start:end], first+i) + prefix[end:]
			}
			if quoted {
				line = "text=" + strconv.Quote(line) + " more=1"
			}
			lines = append(lines, prefix+line)
		}
		if got := unwrap(lines); !slices.EqualFunc(got, original, func(l logtext.Line, want string) bool { return l.Text == want && l.Writer == 0 }) {
			t.Fatalf("%+v from:\n%s", got, strings.Join(lines, "\n"))
		}
	})
}

func FuzzUnwrapper(f *testing.F) {
	for _, format := range []string{"a[1]: %s\n", `{"log":%q,"t":"2026-03-04T10:16:42Z"}` + "\n", "1,%q,x\n", `%s\n`, "%s#012", "%s ", `["%s",`} {
		var seed strings.Builder
		for _, line := range original {
			fmt.Fprintf(&seed, format, line)
		}
		f.Add(seed.String())
	}
	f.Fuzz(func(t *testing.T, text string) {
		lines := strings.Split(text, "\n")
		for _, l := range unwrap(lines) {
			if l.Time(); l.Number < 1 || l.Number > len(lines) {
				t.Errorf("line %d of %d", l.Number, len(lines))
			}
		}
	})
}
