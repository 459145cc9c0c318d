package handbook

import (
	"fmt"
	"path"
	"slices"
	"sort"
	"strings"

	"github.com/hangreport/hangreport/internal/words"
)

func place(function, file string, line int) string {
	if function == "" {
		return ""
	}
	return fmt.Sprintf("%s %s:%d", path.Base(function), file, line)
}

func kernelWaitsTable(sides []sideReport) Table {
	t := Table{
		Title:   "Goroutines that wait for the kernel",
		Note:    "Those that wait alike are one row, with the descriptor of the first. In the poller, the call is the one that found nothing.",
		Columns: []Column{armColumn, {"Goroutines", numberCell}, {"At", codeCell}, {"Call", codeCell}, {"On", codeCell}, {"Its thread", textCell}},
	}
	type alike struct{ at, call, thread string }
	for _, side := range sides {
		var rows [][]string
		var kinds []alike
		count := map[alike]int{}
		for _, w := range side.KernelWaits {
			if w.Location.Function == "" { // it was only passing through, in a sample that a dump did not match
				continue
			}
			kind := alike{place(w.Location.Function, w.Location.File, w.Location.Line), w.Call, "none: it is parked"}
			if w.Thread != 0 && len(w.Wchan) > 1 {
				kind.thread = "sleeps in " + w.Wchan
			} else if w.Thread != 0 {
				kind.thread = "is held"
			}
			if count[kind]++; count[kind] == 1 {
				kinds, rows = append(kinds, kind), append(rows, []string{"", kind.at, kind.call, withoutFolders(w.Target), kind.thread})
			}
		}
		for i, kind := range kinds {
			rows[i][0] = words.Number(count[kind])
		}
		t.addGroup(side.Name, t.trim(rows))
	}
	return t
}

func callsTable(sides []sideReport) Table {
	t := Table{
		Title:   "System calls",
		Note:    "The calls of the program's own goroutines, the most frequent first.",
		Columns: append([]Column{armColumn, {"Call", codeCell}}, numberColumns("Count", "Failed", "Never returned", "p50", "Max")...),
	}
	for _, side := range sides {
		traced := len(side.Groups) > 0
		if untied := " An arm without a trace has all that were logged, with the runtime's and the writes of any last dump."; !traced && !strings.Contains(t.Note, untied) {
			t.Note += untied
		}
		calls := slices.Clone(side.Syscalls.ByName)
		sort.SliceStable(calls, func(a, b int) bool { return calls[a].Calls > calls[b].Calls })
		var rows [][]string
		for _, c := range calls {
			if c.Owner == "program" || !traced {
				rows = append(rows, []string{c.Name, words.Number(c.Calls), words.Number(c.Errors), words.Number(c.Open), duration(c.P50), atLeast(c.Open > 0, c.Max)})
			}
		}
		t.addGroup(side.Name, t.trim(rows))
	}
	return t
}

func longestCallsTable(sides []sideReport) Table {
	t := Table{
		Title: "The longest calls, joined to their goroutines",
		Note:  "strace has the call and the kernel's time. The trace has the goroutine, its line and Go's time, which includes the way in and out.",
		Columns: append([]Column{armColumn, {"Call", codeCell}, {"Error", codeCell}, {"Goroutine", numberCell}, {"At", codeCell}},
			numberColumns("Kernel's time", "Go's time")...),
	}
	for _, side := range sides[:min(len(sides), 1)] { // the broken arm
		var rows [][]string
		for _, c := range side.Syscalls.Longest {
			if c.Goroutine != 0 && len(rows) < 3 {
				rows = append(rows, []string{
					c.Name, c.Errno, fmt.Sprint(c.Goroutine), place(c.Location.Function, c.Location.File, c.Location.Line), atLeast(c.Open, c.Kernel), atLeast(c.Open, c.Go),
				})
			}
		}
		t.addGroup(side.Name, rows)
	}
	return t
}
