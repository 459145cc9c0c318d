//go:build unix

// Benchmarks runs hangreport beside its peers, and prints the ratios as Markdown. Run it from the module's root.
package main

import (
	"flag"
	"fmt"
	"log"
	"os"
	"slices"
)

var (
	rounds = flag.Int("rounds", 5, "how often each long command runs; brief ones run more often")
	sizes  = flag.String("sizes", "both", "usual, large (ten times that) or both")
	slow   = flag.Bool("slow-peers", false, "also run go tool trace, which needs 5 GiB")
	keep   = flag.String("dir", "", "a folder that keeps the inputs for the next time (default: a temporary one)")
)

var parts = map[string]func(*bench){"report": (*bench).reports, "collect": (*bench).collectors, "watchdog": (*bench).watchdog}

func main() {
	log.SetFlags(0)
	flag.Usage = func() {
		log.Println("usage: go run ./benchmarks [FLAGS] [report] [collect] [watchdog]")
		flag.PrintDefaults()
	}
	flag.Parse()
	names := flag.Args()
	if len(names) == 0 {
		names = []string{"report", "collect", "watchdog"}
	}
	if *rounds < 1 || scales[*sizes] == nil || slices.ContainsFunc(names, func(name string) bool { return parts[name] == nil }) {
		flag.Usage()
		os.Exit(2)
	}
	if err := run(names); err != nil {
		log.Fatal(err)
	}
}

func run(names []string) (err error) {
	b := &bench{dir: *keep}
	if b.dir == "" {
		if b.dir, err = os.MkdirTemp("", "hangreport-benchmarks"); err != nil {
			return err
		}
		defer func() { _ = os.RemoveAll(b.dir) }()
	}
	b.run(nil, "go", "build", "-o", b.dir+"/", "./cmd/hangreport", "./benchmarks/subject", "./benchmarks/peer", "./examples/watchdog")
	for _, name := range names {
		parts[name](b)
		fmt.Println()
	}
	return b.err
}
