//go:build unix

package main

import (
	"fmt"
	"os"
	"strings"
)

// A load is a fixed amount of the subject's work, sized to take a few seconds.
type load struct{ job, size string }

var loads = []load{{"cpu", "60000"}, {"syscalls", "6000000"}, {"http", "60000"}}

// collectors measures how much longer the subject's work takes under each collector.
func (b *bench) collectors() {
	fmt.Print("| `--collect` | CPU-bound | System calls | HTTP |\n| --- | ---: | ---: | ---: |\n")
	b.costs(loads, "profiles", "trace", "proc", "profiles,trace,proc")
	// The same loads would take minutes.
	b.costs([]load{loads[0], {"syscalls", "200000"}, {"http", "16000"}}, "strace", "strace --strace-all")
}

func (b *bench) costs(loads []load, settings ...string) {
	rows := make([]string, len(settings))
	for _, l := range loads {
		runs := inTurn(*rounds, 1+len(settings), func(i int) usage { return b.work(l, append([]string{"none"}, settings...)[i]) })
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
	dir := b.path("run")
	_ = os.RemoveAll(dir)
	args := append([]string{b.path("hangreport"), "run", "-o", dir, "--collect"}, strings.Fields(setting)...)
	if b.run(&out, append(args, "./benchmarks/subject", "--", l.job, l.size)...); b.err == nil {
		_, b.err = fmt.Sscan(out.String(), &u.seconds)
	}
	return u
}

// slowdown gives the median over the rounds, and their middle half.
func slowdown(runs, base []usage) string {
	all := ratios(runs, base)
	low, middle, high := all[len(all)/4], median(all), all[len(all)-1-len(all)/4]
	if middle >= 2 {
		return fmt.Sprintf("%.1f× (%.1f to %.1f)", middle, low, high)
	}
	return fmt.Sprintf("%+.1f%% (%+.0f to %+.0f)", 100*(middle-1), 100*(low-1), 100*(high-1))
}
