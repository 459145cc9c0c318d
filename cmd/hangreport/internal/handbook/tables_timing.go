package handbook

import (
	"math"
	"path"
	"slices"
	"strings"
	"time"

	"github.com/hangreport/hangreport/internal/words"
)

// rowsPerSide bounds what one arm adds to a table.
const rowsPerSide = 5

type seconds interface{ Duration() time.Duration }

func duration(s seconds) string { return words.Duration(s.Duration()) }

func atLeast(open bool, s seconds) string {
	if open && s.Duration() > 0 {
		return "≥ " + duration(s)
	}
	return duration(s)
}

var counts = []struct{ metric, title string }{
	{"goroutines.program", "The program's goroutines, at the end"},
	{"goroutines.runnable", "… runnable"}, {"goroutines.in_syscall", "… in a system call"}, {"goroutines.in_cgo", "… in C"},
	{"goroutines.in_poller", "… in the poller"}, {"goroutines.in_sleep", "… asleep"},
	{"goroutines.in_send", "… in a send"}, {"goroutines.in_receive", "… in a receive"}, {"goroutines.in_select", "… in a select"},
	{"goroutines.on_nil_channel", "… on a nil channel"}, {"goroutines.in_lock", "… in Mutex.Lock"},
	{"goroutines.in_read_lock", "… in RWMutex.RLock"}, {"goroutines.in_write_lock", "… in RWMutex.Lock"},
	{"goroutines.in_waitgroup", "… in WaitGroup.Wait"}, {"goroutines.in_cond", "… in Cond.Wait"},
	{"threads.max", "Threads, at the peak"}, {"trace.gomaxprocs", "Ps"},
	{"trace.preempted", "Turns that preemption ended"}, {"trace.yielded", "Turns that Gosched ended"},
	{"trace.p_retaken", "Ps taken from a call"},
}

func countsTable(sides []sideReport) Table {
	t := Table{
		Title: "Goroutines and threads", Columns: columnsAcross(Column{"Count", textCell}, sides, numberCell),
		Note: "A blank was not measured: the run had no tracer, or ended before /proc was read.",
	}
	for _, count := range counts {
		if slices.ContainsFunc(sides, func(s sideReport) bool { return s.Metrics[count.metric] > 0 }) {
			t.addAcross(count.title, sides, func(s sideReport) string {
				if value, ok := s.Metrics[count.metric]; ok {
					return words.Number(int64(value))
				}
				return ""
			})
		}
	}
	if !slices.ContainsFunc(t.Rows, func(row []string) bool { return slices.Contains(row, "") }) {
		t.Note = ""
	}
	return t
}

func printedTable(sides []sideReport) Table {
	const maxKeys = 12
	t := Table{Title: "What the program printed", Columns: columnsAcross(Column{"Key", codeCell}, sides, numberCell)}
	var keys []string
	last := map[string]map[string]string{}
	for _, side := range sides {
		for _, line := range side.Output {
			key, value, ok := strings.Cut(line, "=")
			if !ok || !plainWord.MatchString(key) {
				continue
			}
			if last[key] == nil {
				keys, last[key] = append(keys, key), map[string]string{}
			}
			last[key][side.Name] = withoutFolders(value)
		}
	}
	if len(keys) > maxKeys {
		keys, t.Note = keys[:maxKeys], "These are the first of its "+words.Count(len(keys), "key")+"."
	}
	for _, key := range keys {
		t.addAcross(key, sides, func(s sideReport) string { return last[key][s.Name] })
	}
	return t
}

func latenessTable(sides []sideReport) Table {
	sides = slices.DeleteFunc(sides, func(s sideReport) bool { return len(s.TimerLateness) == 0 })
	t := Table{
		Title: "The histogram of lateness", Columns: columnsAcross(Column{"Late by", textCell}, sides, textCell),
		Note: "The share of each arm's logged timers, from the trace.",
	}
	if len(sides) == 0 {
		return t
	}
	buckets := sides[0].TimerLateness
	for i, bucket := range buckets {
		span := duration(bucket.From) + " or more"
		if i+1 < len(buckets) {
			span = duration(bucket.From) + " to " + duration(buckets[i+1].From)
		}
		t.addAcross(span, sides, func(s sideReport) string {
			return share(float64(s.TimerLateness[i].Count) / s.Metrics["timer_lateness.count"])
		})
	}
	return t
}

// share draws a bar beside a percentage, five characters long for the whole.
func share(part float64) string {
	switch {
	case part == 0:
		return "·"
	case part < 0.01:
		return "<1%"
	}
	eighths := int(math.Ceil(part * 5 * 8))
	return strings.Repeat("█", eighths/8) + []string{"", "▏", "▎", "▍", "▌", "▋", "▊", "▉"}[eighths%8] + " " + words.Percent(part)
}

func latenciesTable(sides []sideReport) Table {
	t := Table{
		Title:   "Latencies and pauses",
		Note:    "The observer's snapshots allocate, and can set off a collection of their own.",
		Columns: append([]Column{{"Measure", textCell}, armColumn}, numberColumns("Samples", "p50", "p99", "Max")...),
	}
	var measures []string
	rows := map[string][][]string{}
	for _, side := range sides {
		for _, d := range side.Latencies {
			if d.Samples == 0 || d.Metric == "probe_lateness" { // the probe is the observer's, not the program's
				continue
			}
			if rows[d.Name] == nil {
				measures = append(measures, d.Name)
			}
			rows[d.Name] = append(rows[d.Name], []string{side.Name, words.Number(d.Samples), duration(d.P50), duration(d.P99), duration(d.Max)})
		}
	}
	if !slices.ContainsFunc(sides, func(s sideReport) bool { return s.Metrics["gc_pause.count"] > 0 }) {
		t.Note = ""
	}
	for _, measure := range measures {
		t.addGroup(measure, rows[measure])
	}
	return t
}

func groupsTable(sides []sideReport) Table {
	t := Table{
		Title: "Where the goroutines spent their time",
		Note: "Times add up over the goroutines that were started to run one function. One marked ≥ had not ended with the recording. " +
			"Main's include the observer's start and its last snapshot.",
		Columns: append([]Column{armColumn, {"Function", codeCell}}, numberColumns("Goroutines", "Running", "Runnable", "In a call", "Waiting")...),
	}
	for _, side := range sides {
		var rows [][]string
		for _, g := range side.Groups {
			// A goroutine that the trace has no stack for may as well be the runtime's.
			if g.Owner == "program" && strings.Contains(g.Name, ".") {
				rows = append(rows, []string{
					path.Base(g.Name), words.Number(g.Goroutines), atLeast(g.Running.Open, g.Running.Seconds), atLeast(g.Runnable.Open, g.Runnable.Seconds),
					atLeast(g.Syscall.Open, g.Syscall.Seconds), atLeast(g.Blocked.Open, g.Blocked.Seconds),
				})
			}
		}
		t.addGroup(side.Name, t.trim(rows))
	}
	return t
}

// trim shortens one side's rows, and has the table say so.
func (t *Table) trim(rows [][]string) [][]string {
	if trimmed := "Only the first " + words.Count(rowsPerSide, "row") + " of an arm are shown."; len(rows) > rowsPerSide && !strings.HasSuffix(t.Note, trimmed) {
		t.Note = strings.TrimSpace(t.Note + " " + trimmed)
	}
	return rows[:min(len(rows), rowsPerSide)]
}

func schedtraceTable(sides []sideReport) Table {
	t := Table{
		Title:   "The lines of schedtrace",
		Columns: append([]Column{armColumn}, numberColumns("At", "Ps", "Idle Ps", "Threads", "Idle threads", "In the queues")...),
	}
	for _, side := range sides {
		var rows [][]string
		for _, l := range side.Scheduler {
			rows = append(rows, []string{
				duration(l.At), words.Number(l.MaxProcs), words.Number(l.IdleProcs), words.Number(l.Threads), words.Number(l.IdleThreads), words.Number(l.Runnable),
			})
		}
		t.addGroup(side.Name, t.trim(rows))
	}
	return t
}
