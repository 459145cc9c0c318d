package schedtrace_test

import (
	"fmt"
	"strings"
	"testing"
	"time"

	"pgregory.net/rapid"

	"github.com/hangreport/hangreport/internal/testenv"
	"github.com/hangreport/hangreport/report/internal/evidence"
	"github.com/hangreport/hangreport/report/internal/schedtrace"
)

func TestMain(m *testing.M) { testenv.Seeded(m) }

func TestEveryLayoutReadsAlike(t *testing.T) {
	rapid.Check(t, func(t *rapid.T) {
		n := rapid.SliceOfN(rapid.IntRange(0, 9999), 7, 7).Draw(t, "numbers")
		head := fmt.Sprintf("SCHED %dms: gomaxprocs=2 idleprocs=%d threads=%d spinningthreads=1 needspinning=0 idlethreads=%d runqueue=%d", n[0], n[1], n[2], n[3], n[4])
		want := evidence.SchedLine{Since: time.Duration(n[0]) * time.Millisecond, MaxProcs: 2, IdleProcs: n[1], Threads: n[2], IdleThreads: n[3], Runnable: n[4] + n[5] + n[6]}
		for layout, goroutines := range map[string]int{
			" [%d %d]": 0, " [ %d %d ] schedticks=[ 2 3 ]": 0,
			" gcwaiting=false\n  P0: status=0 runqsize=%d\n  P1: status=1 runqsize=%d\n  M0: p=nil curg=7\n  G5: status=4(GC worker (idle)) m=nil\n  G6: status=6() m=nil": 1,
		} {
			var p schedtrace.Parser
			for line := range strings.SplitSeq(head+fmt.Sprintf(layout, n[5], n[6]), "\n") {
				if !p.Add("app | " + line) {
					t.Fatalf("%q is not recognised", line)
				}
			}
			if want.Goroutines = goroutines; len(p.Lines) != 1 || p.Lines[0] != want {
				t.Fatalf("%+v, want %+v", p.Lines, want)
			}
		}
	})
}

func FuzzParser(f *testing.F) {
	f.Add("SCHED 1ms: gomaxprocs=2 runqueue=1 [ 1 2 ]\n  P0: status=0 runqsize=1\n  G1: status=4() m=nil")
	f.Fuzz(func(t *testing.T, text string) {
		var p schedtrace.Parser
		for line := range strings.SplitSeq(text, "\n") {
			p.Add(line)
		}
		for _, line := range p.Lines {
			if line.Runnable < 0 || line.Since < 0 {
				t.Errorf("%+v", line)
			}
		}
	})
}
