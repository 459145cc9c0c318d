package lines_test

import (
	"slices"
	"strings"
	"testing"
	"testing/iotest"

	"pgregory.net/rapid"

	"github.com/hangreport/hangreport/internal/testenv"
	"github.com/hangreport/hangreport/report/internal/lines"
)

func TestMain(m *testing.M) { testenv.Seeded(m) }

// A line's ending may fall across two reads.
func TestEndings(t *testing.T) {
	rapid.Check(t, func(t *rapid.T) {
		want := rapid.SliceOfN(rapid.StringMatching(`(\t?[a-zé]{1,5})?`), 1, 8).Draw(t, "lines")
		ending := rapid.SampledFrom([]string{"\n", "\r\n", "\r"}).Draw(t, "ending")
		r := lines.NewReader(iotest.OneByteReader(strings.NewReader(strings.Join(want, ending) + ending)))
		var got []string
		for line, ok := r.Next(); ok; line, ok = r.Next() {
			got = append(got, line)
		}
		if !slices.Equal(got, want) || r.Err() != nil {
			t.Fatalf("%q, %v", got, r.Err())
		}
	})
}
