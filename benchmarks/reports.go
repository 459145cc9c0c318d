//go:build unix

package main

import (
	"fmt"
	"os"
	"slices"
	"strconv"

	"github.com/hangreport/hangreport/internal/words"
)

var scales = map[string][]int{"usual": {1}, "large": {10}, "both": {1, 10}}

// reports measures the whole of hangreport report -o DIR.
func (b *bench) reports() {
	fmt.Print("| Input | hangreport | Peer | The peer | Time ratio | HTML |\n| --- | ---: | --- | ---: | ---: | ---: |\n")
	made := func(job string, size int) string {
		return b.input(fmt.Sprint(job, "-", size), b.path("subject"), job, strconv.Itoa(size))
	}
	small := made("dump", 30)
	b.against("Dump, 30 goroutines, first screen", 10**rounds, []string{small}, "`hangreport --version`", b.path("hangreport"), "--version")
	for _, scale := range scales[*sizes] {
		trace := made("trace", 85*scale)
		b.against("Trace", *rounds, b.toFolder(trace), "bare decoder", b.path("peer"), "decode-trace", trace)
		if *slow && scale == 1 {
			b.against("Trace", 1, b.toFolder(trace), "`go tool trace`", "go", "tool", "trace", "-pprof=syscall", trace)
		}
		for _, d := range [][2]string{{"dump", "in five waits"}, {"dump-waiters", "on one lock"}, {"dump-cycles", "in cycles of two"}} {
			dump := made(d[0], 100_000*scale)
			b.against(fmt.Sprint("Dump, ", words.Number(100_000*scale), " ", d[1]), *rounds, b.toFolder(dump), "gostackparse", b.path("peer"), "parse-dump", dump)
		}
		calls := made("trace-calls", 1_000_000*scale)
		log := b.input(fmt.Sprint("strace-", scale), b.path("peer"), "strace-of", calls)
		b.against("strace with its trace", *rounds, b.toFolder(log, calls), "awk", "awk", "{n[$1]++}", log)
	}
}

func (b *bench) toFolder(inputs ...string) []string { return append(inputs, "-o", b.path("report")) }

// against prints one row. The first of args is the input.
func (b *bench) against(title string, rounds int, args []string, peerName string, peer ...string) {
	commands := [][]string{slices.Concat([]string{b.path("hangreport"), "report"}, args), peer}
	_ = os.RemoveAll(b.path("report"))
	runs := inTurn(rounds, len(commands), func(i int) usage { return b.run(nil, commands[i]...) })
	if b.err == nil {
		fmt.Printf("| %s, %s | %v | %s | %v | %.2f | %s |\n", title, sizeOf(args[0]), typical(runs[0]), peerName, typical(runs[1]),
			median(ratios(runs[0], runs[1])), sizeOf(b.path("report/report.html")))
	}
}

func sizeOf(path string) string {
	switch info, err := os.Stat(path); {
	case err != nil:
		return ""
	case info.Size() < 1e6:
		return fmt.Sprint(info.Size()/1e3, " kB")
	default:
		return fmt.Sprint(info.Size()/1e6, " MB")
	}
}
