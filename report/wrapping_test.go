package report_test

import (
	"encoding/csv"
	"encoding/json"
	"fmt"
	"slices"
	"strconv"
	"strings"
	"testing"
	"time"

	"github.com/google/go-cmp/cmp"
)

// A wrapping writes a dump's lines as some logger would.
type wrapping func(lines []string) []string

func each(wrap func(i int, line string) string) wrapping {
	return func(lines []string) (wrapped []string) {
		for i, line := range lines {
			wrapped = append(wrapped, wrap(i, line))
		}
		return wrapped
	}
}

func whole(wrap func(dump string) string) wrapping {
	return func(lines []string) []string { return strings.Split(wrap(strings.Join(lines, "\n")+"\n"), "\n") }
}

func prefix(text func(i int) string) wrapping {
	return each(func(i int, line string) string { return text(i) + line })
}

func fixed(text string) wrapping { return prefix(func(int) string { return text }) }

func (w wrapping) then(outer wrapping) wrapping {
	return func(lines []string) []string { return outer(w(lines)) }
}

func quote(text string) string {
	data, _ := json.Marshal(text) // a string always encodes
	return string(data)
}

// stamp crosses midnight and the year's end within the dump.
func stamp(i int, layout string) string {
	return time.Date(2026, 12, 31, 23, 59, 57, 0, time.UTC).Add(time.Duration(i) * 125 * time.Millisecond).Format(layout)
}

func newestFirst(lines []string) []string {
	lines = slices.Clone(lines)
	slices.Reverse(lines)
	return lines
}

func interleaved(others ...string) wrapping {
	return func(lines []string) (mixed []string) {
		for i, line := range lines {
			if mixed = append(mixed, line); i%2 == 0 {
				mixed = append(mixed, others[i/2%len(others)])
			}
		}
		return mixed
	}
}

func csvRow(columns ...string) string {
	var b strings.Builder
	_ = csv.NewWriter(&b).WriteAll([][]string{columns}) // a Builder does not fail
	return strings.TrimSuffix(b.String(), "\n")
}

var (
	dockerJSON = each(func(i int, line string) string {
		return fmt.Sprintf(`{"log":%s,"stream":"stderr","time":"%s"}`, quote(line+"\n"), stamp(i, time.RFC3339Nano))
	})
	jsonField = whole(func(dump string) string {
		return `{"level":"error","n":5,"stacks":` + quote(dump) + `,"caller":"watch.go:12"}`
	})
	journal = prefix(func(i int) string { return stamp(i, time.Stamp) + " web1 shop[2903]: " })
)

var wrappings = map[string]wrapping{
	"quoted in mail":      fixed("> > "),
	"indented":            fixed("        "),
	"a diff":              fixed("+"),
	"a comment":           fixed("// "),
	"grep -n":             prefix(func(i int) string { return fmt.Sprintf("app.log:%d:", i+95) }),
	"cat -n":              prefix(func(i int) string { return fmt.Sprintf("%6d\t", i+1) }),
	"dmesg":               prefix(func(i int) string { return fmt.Sprintf("[%12.6f] shop[1]: ", 9998+float64(i)/8) }),
	"journal":             journal,
	"weekday":             prefix(func(i int) string { return stamp(i, time.UnixDate) + " " }),
	"trimmed nanoseconds": prefix(func(i int) string { return stamp(i, time.RFC3339Nano) + " " }),
	"kubectl --prefix":    prefix(func(i int) string { return "[pod/shop-7d9f-x2/app] " + stamp(i, time.RFC3339) + " " }),
	"klog":                prefix(func(i int) string { return "I" + stamp(i, "0102 15:04:05.000000") + "    2903 watch.go:12] " }),
	"logcat":              prefix(func(i int) string { return stamp(i, "01-02 15:04:05.000") + "  2903  2950 E Go      : " }),
	"buildkit":            prefix(func(i int) string { return fmt.Sprintf("#12 %.3g ", 9+float64(i)/8) }),
	"elapsed seconds":     prefix(func(i int) string { return fmt.Sprintf("INFO[%04d] ", i/10) }),
	"a sequence number":   prefix(func(i int) string { return fmt.Sprintf("seq=%d host=a | ", i) }),
	"a word that changes": prefix(func(i int) string { return fmt.Sprintf("id-%c%c: ", 'a'+i/26, 'a'+i%26) }),
	"a name with spaces":  fixed("Build (linux, 1.26)\tRun go test ./...\t"),
	"glued":               fixed("shop|"),
	"not ASCII":           fixed("商店 │ "),
	"colours":             each(func(_ int, line string) string { return "\x1b[36mshop-1  |\x1b[0m \x1b[1;31m" + line + "\x1b[m\x1b[K" }),
	"a table":             each(func(i int, line string) string { return fmt.Sprintf("| %d | %-100s | stderr |", 1798212519000+i, line) }),
	"tab-separated":       each(func(i int, line string) string { return stamp(i, time.RFC3339) + "\tweb1\t" + line }),
	"CSV":                 each(func(i int, line string) string { return csvRow(stamp(i, time.DateTime), "web1", line, "stderr") }),
	"CSV, in one cell":    whole(func(dump string) string { return csvRow("2026-03-04", "web1", dump, "stderr") }),
	"logfmt": each(func(i int, line string) string {
		return fmt.Sprintf("ts=%s msg=%q pod=a", stamp(i, time.RFC3339), line)
	}),
	"logfmt, quoting at need": each(func(i int, line string) string {
		if strings.ContainsAny(line, " \t") || line == "" {
			line = strconv.Quote(line)
		}
		return fmt.Sprintf("time=%s level=INFO msg=%s source=stderr", stamp(i, time.RFC3339), line)
	}),
	"JSON lines": dockerJSON,
	"nested JSON with an id for each line": each(func(i int, line string) string {
		return fmt.Sprintf(`{"insertId":"%x","jsonPayload":{"message":%s},"resource":{"pod":"shop-1"}}`, (i+7)*0x9e3779b97, quote(line))
	}),
	"JSON in any order": each(func(i int, line string) string {
		if i%3 == 0 {
			return fmt.Sprintf(`{"_PID":"2903","MESSAGE":%s,"PRIORITY":"6"}`, quote(line))
		}
		return fmt.Sprintf(`{"MESSAGE":%s,"PRIORITY":"6","_PID":"2903"}`, quote(line))
	}),
	"indented JSON":                 each(func(_ int, line string) string { return "  {\n    \"textPayload\": " + quote(line) + "\n  }," }),
	"an array of lines":             each(func(_ int, line string) string { return "    " + quote(line) + "," }),
	"an array of pairs":             each(func(i int, line string) string { return fmt.Sprintf(`["%d",%s],`, 1798212519000000000+i, quote(line)) }),
	"a prefix within JSON":          journal.then(dockerJSON),
	"JSON within a prefix":          dockerJSON.then(journal),
	"JSON within JSON":              dockerJSON.then(dockerJSON),
	"one JSON field":                jsonField,
	"one field, within JSON":        jsonField.then(dockerJSON),
	"one field, within a prefix":    jsonField.then(journal),
	"one field, of a prefixed dump": journal.then(jsonField),
	"one field, slashes escaped":    jsonField.then(each(func(_ int, line string) string { return strings.ReplaceAll(line, "/", `\/`) })),
	"one array": whole(func(dump string) string {
		return `{"lines":[` + strings.Join(each(func(_ int, l string) string { return quote(l) })(strings.Split(dump, "\n")), ",") + `]}`
	}),
	"%q":            whole(func(dump string) string { return "2026/03/04 10:16:42 stacks: " + strconv.Quote(dump) }),
	"Python's repr": whole(func(dump string) string { return "b'" + strings.Trim(strconv.Quote(dump), `"`) + "'" }),
	"rsyslog, on one line": whole(func(dump string) string {
		return "Mar  4 10:16:42 web1 shop: " + strings.NewReplacer("\n", "#012", "\t", "#011").Replace(dump)
	}),
	"breaks lost":                 whole(func(dump string) string { return "error: " + strings.Join(strings.Fields(dump), " ") }),
	"log.Printf":                  whole(func(dump string) string { return "2026/03/04 10:16:42 watchdog fired: " + dump }),
	"log.Printf, within a prefix": whole(func(dump string) string { return "2026/03/04 10:16:42 watchdog fired: " + dump }).then(journal),
	"log.Printf, within JSON":     whole(func(dump string) string { return "E0304 watch.go:12] fired: " + dump }).then(dockerJSON),
	"double-spaced":               each(func(_ int, line string) string { return line + "\n" }),
	"a web page's spaces":         each(func(_ int, line string) string { return strings.ReplaceAll(line, "\t", "\u00a0\u00a0") + " \u00a0" }),
	"old Mac endings":             whole(func(dump string) string { return strings.ReplaceAll(dump, "\n", "\r") }),
	"ssh's endings":               each(func(_ int, line string) string { return line + "\r\r" }),
	"other output between":        interleaved("2026/03/04 10:16:42 GET /health 200", "connecting to db.example.com:5432", "worker(3) is ready", "", `{"msg":"tick"}`),
	"another program's stack":     fixed("shop-1 | ").then(interleaved("api-1  | main.other(0x1)", "api-1  | \t/app/other.go:7 +0x1d", "db     | SELECT now()")),
	"newest first":                newestFirst,
	"newest first, with prefix":   journal.then(newestFirst),
	"newest first, in JSON":       dockerJSON.then(newestFirst),
	"newest first, interleaved":   fixed("shop | ").then(interleaved("db | checkpoint")).then(newestFirst),
}

func linesOf(text string) []string { return strings.Split(strings.TrimSuffix(text, "\n"), "\n") }

func TestWrappings(t *testing.T) {
	t.Parallel()
	plain := form(t, "plain.txt")
	for kind, dump := range map[string]string{
		"requested": plain,
		"labelled":  strings.ReplaceAll(plain, "Lock]:", `Lock, 3 minutes] {user: "a]: b", k: v}:`),
		"fatal":     "fatal error: all goroutines are asleep - deadlock!\n\n" + strings.Replace(plain, "[running]", "[chan receive]", 1),
	} {
		want := fromText(t, dump)
		for name, wrap := range wrappings {
			t.Run(kind+"/"+name, func(t *testing.T) {
				got := fromText(t, "starting up\n"+strings.Join(wrap(linesOf(dump)), "\n")+"\nshutting down\n")
				if diff := cmp.Diff(meaning(t, want), meaning(t, got)); diff != "" || len(got.Snapshots) != 1 || got.Snapshots[0].Cause != want.Snapshots[0].Cause {
					t.Errorf("snapshots %+v\n%.1500s", got.Snapshots, diff)
				}
			})
		}
	}
}

func TestSeveralDumpsInOneLog(t *testing.T) {
	t.Parallel()
	plain := form(t, "plain.txt")
	for name, wrap := range wrappings {
		t.Run(name, func(t *testing.T) {
			once := strings.Join(wrap(linesOf(plain)), "\n") + "\n"
			if r := fromText(t, once+once+once); !slices.Equal(counts(r), []int{5, 5, 5}) {
				t.Errorf("snapshots %+v, want three of five goroutines", r.Snapshots)
			}
		})
	}
}

func TestProcessesAreNeverMerged(t *testing.T) {
	t.Parallel()
	first := linesOf(form(t, "plain.txt"))
	second := linesOf(strings.NewReplacer("goroutine 19 ", "goroutine 40 ", "0x3b4f6ab96", "0x1111ab96").Replace(form(t, "plain.txt")))[:37]
	for name, as := range map[string]func(id int) wrapping{
		"containers": func(id int) wrapping { return fixed(fmt.Sprintf("shop-%d  | ", id)) },
		"pids": func(id int) wrapping {
			return prefix(func(i int) string { return fmt.Sprintf("%s web1 shop[290%d]: ", stamp(i, time.Stamp), id) })
		},
		"hosts": func(id int) wrapping { return fixed(fmt.Sprintf("10.0.0.%d: ", id)) },
		"packages": func(id int) wrapping {
			return each(func(_ int, line string) string {
				return fmt.Sprintf(`{"Action":"output","Package":"m/p%d","Output":%s}`, id, quote(line+"\n"))
			})
		},
	} {
		a, b := as(1)(first), as(2)(second)
		var mixed []string
		for i := range a {
			if mixed = append(mixed, a[i]); i < len(b) {
				mixed = append(mixed, b[i])
			}
		}
		for order, lines := range map[string][]string{"line by line": mixed, "in turn": slices.Concat(a, b)} {
			r := fromText(t, strings.Join(lines, "\n"))
			if !slices.Equal(counts(r), []int{5, 3}) || r.Snapshots[0].Process == r.Snapshots[1].Process || r.Verdict.Status == "hung" {
				t.Errorf("%s, %s: %s with %+v", name, order, r.Verdict.Status, r.Snapshots)
			}
		}
	}
}

// Container runtimes split a long line into pieces of 16 KiB, which are not joined again.
func TestLongLineInPiecesIsCut(t *testing.T) {
	t.Parallel()
	var log strings.Builder
	for piece := range slices.Chunk([]byte(jsonField(linesOf(form(t, "plain.txt")))[0]), 1000) {
		fmt.Fprintf(&log, "2026-03-04T10:16:42Z stderr P %s\n", piece)
	}
	wantText(t, strings.Join(fromText(t, log.String()).Warnings, "\n"), "the dump is cut")
}
