package evidence_test

import (
	"math"
	"slices"
	"testing"
	"time"

	"pgregory.net/rapid"

	"github.com/hangreport/hangreport/internal/testenv"
	"github.com/hangreport/hangreport/report/internal/evidence"
)

func TestMain(m *testing.M) { testenv.Seeded(m) }

func TestQuantilesKeepTheStatedError(t *testing.T) {
	rapid.Check(t, func(t *rapid.T) {
		values := rapid.SliceOfN(rapid.Int64Range(0, int64(1000*time.Hour)), 1, 300).Draw(t, "values")
		var h evidence.Histogram
		for _, v := range values {
			h.Add(time.Duration(v))
		}
		slices.Sort(values)
		for _, q := range []float64{0.01, 0.5, 0.99, 1} {
			exact := float64(values[int(math.Ceil(q*float64(len(values))))-1])
			if got := float64(h.Quantile(q)); math.Abs(got-exact) > 0.016*exact {
				t.Fatalf("quantile %v is %v, want %v", q, got, exact)
			}
		}
	})
}
