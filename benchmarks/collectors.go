//go:build unix

package main

import (
	"context"
	"fmt"
	"os"
	"strings"

	"github.com/hangreport/hangreport/collect"
	"github.com/hangreport/hangreport/collect/bundle"
)

// A load is a fixed amount of the subject's work. Each is brief, so that a round is over before the machine drifts.
type load struct{ job, size string }

const (
	straceAll = " --strace-all"
	// bareTracer has the subject trace itself to nowhere, with no collector: the least that a trace can cost.
	bareTracer = "none, with trace.Start(io.Discard)"
)

// collectors measures how much longer the subject's work takes under each collector.
func (b *bench) collectors() {
	defer b.builds.Clear()
	fmt.Print("| `--collect` | CPU-bound | System calls | HTTP |\n| --- | ---: | ---: | ---: |\n")
	cpu := load{"cpu", "12000"}
	b.costs(3**rounds, []load{cpu, {"syscalls", "4000000"}, {"http", "24000"}}, bareTracer, "profiles", "trace", "proc", "profiles,trace,proc")
	// The same loads would take minutes.
	b.costs(*rounds, []load{cpu, {"syscalls", "80000"}, {"http", "4000"}}, "strace", "strace"+straceAll)
}

func (b *bench) costs(rounds int, loads []load, settings ...string) {
	rows := make([]string, len(settings))
	for _, l := range loads {
		runs := inTurn(rounds, 1+len(settings), func(i int) usage { return b.work(l, append([]string{""}, settings...)[i]) })
		for i := range settings {
			rows[i] += " " + slowdown(runs[i+1], runs[0]) + " |"
		}
	}
	for i, setting := range settings {
		if b.err == nil {
			fmt.Printf("| `%s` |%s\n", setting, rows[i])
		}
	}
}

// work returns the time that the subject itself measured.
func (b *bench) work(l load, setting string) (u usage) {
	var out strings.Builder
	opts := collect.RunOptions{Target: "./benchmarks/subject", Args: []string{l.job, l.size}, Builds: &b.builds, Stdout: &out}
	if setting == bareTracer {
		setting, opts.Env = "", []string{"SUBJECT_TRACES_ITSELF=1"}
	}
	setting, opts.StraceAll = strings.CutSuffix(setting, straceAll)
	for name := range strings.FieldsFuncSeq(setting, func(r rune) bool { return r == ',' }) {
		opts.Collectors = append(opts.Collectors, bundle.CollectorName(name))
	}
	dir := b.path("bundle")
	if _ = os.RemoveAll(dir); b.err == nil {
		b.err = collect.Run(context.Background(), dir, opts)
	}
	if b.err == nil {
		_, b.err = fmt.Sscan(out.String(), &u.seconds)
	}
	return u
}

// slowdown gives the median over the rounds, and their middle half.
func slowdown(runs, base []usage) string {
	all := ratios(runs, base)
	low, middle, high := all[len(all)/4], median(all), all[len(all)-1-len(all)/4]
	if middle >= 2 {
		return fmt.Sprintf("%.0f× (%.0f to %.0f)", middle, low, high)
	}
	return fmt.Sprintf("%+.0f%% (%+.0f to %+.0f)", 100*(middle-1), 100*(low-1), 100*(high-1))
}
