package scenario

import (
	"bufio"
	"cmp"
	"errors"
	"fmt"
	"math"
	"os"
	"regexp"
	"slices"
	"strconv"
	"strings"
	"time"

	"github.com/hangreport/hangreport/collect/bundle"
	"github.com/hangreport/hangreport/internal/words"
)

// A Log is a text that a run left.
type Log string

// The logs.
const (
	Stdout    Log = "stdout"
	Stderr    Log = "stderr"
	StraceLog Log = "strace"
	// Dump is the last list of goroutines that hangreport took.
	Dump Log = "dump"
	// BuildLog is what the go command said of an arm that does not build.
	BuildLog Log = "build"
)

var logKinds = map[Log][]bundle.FileKind{
	Stdout: {bundle.KindStdout}, Stderr: {bundle.KindStderr}, StraceLog: {bundle.KindStrace},
	Dump: {bundle.KindDump, bundle.KindSignalDump},
}

// metricSources gives the collector behind a metric, by the first part of its name.
var metricSources = map[string]bundle.CollectorName{
	"syscalls": bundle.Strace, "threads": bundle.Proc, "goroutines": bundle.Profiles, "probe_lateness": bundle.Trace,
	"trace": bundle.Trace, "sched_latency": bundle.Trace, "handoff": bundle.Trace,
	"gc_pause": bundle.Trace, "other_pause": bundle.Trace, "timer_lateness": bundle.Trace,
}

// collector returns the one that the check's figure comes from, if it takes one.
func (c Check) collector() bundle.CollectorName {
	switch c.Log {
	case StraceLog:
		return bundle.Strace
	case Dump:
		return bundle.Profiles
	}
	family, _, _ := strings.Cut(c.Metric, ".")
	return metricSources[family]
}

var (
	callMetric     = regexp.MustCompile(`^syscalls\.\w+\.(calls|open|errors)$`)
	durationMetric = regexp.MustCompile(`\.(p50|p99|seconds)$`)
)

func (c Check) figure(run *Run) (float64, error) {
	switch {
	case run == nil || run.Report == nil && c.Log != BuildLog:
		return 0, errors.New("there is no such run")
	case c.Log != "":
		count, _, err := run.grep(c.Log, c.Matching)
		return float64(count), err
	case c.Value != "":
		for _, line := range slices.Backward(run.Output) {
			if text, ok := strings.CutPrefix(line, c.Value+"="); ok {
				if value, err := strconv.ParseFloat(text, 64); err == nil && !math.IsNaN(value) {
					return value, nil
				}
				return 0, fmt.Errorf("%s is not a number", line)
			}
		}
		return 0, fmt.Errorf("the program did not print %s=", c.Value)
	}
	value, ok := run.Report.Metrics[c.Metric]
	// A call that was never made has no metric. Nor has any, if the log could not be joined to the trace.
	if !ok && (!callMetric.MatchString(c.Metric) || !strings.HasPrefix(run.Report.Syscalls.Join, "Joined")) {
		return 0, errors.New("the report has no metric " + c.Metric)
	}
	return value, nil
}

func (r *Run) grep(log Log, matching *regexp.Regexp) (count int, first string, err error) {
	err = r.eachLine(log, func(line string) {
		if matching.MatchString(line) {
			count, first = count+1, cmp.Or(first, line)
		}
	})
	return count, first, err
}

// longestLine is above the size of any file of a bundle that has lines of the program's.
const longestLine = 256 << 20

func (r *Run) eachLine(log Log, visit func(string)) error {
	for _, path := range r.logFiles(log) {
		f, err := os.Open(path)
		if err != nil {
			return err
		}
		lines := bufio.NewScanner(f)
		for lines.Buffer(nil, longestLine); lines.Scan(); {
			visit(lines.Text())
		}
		if err := errors.Join(lines.Err(), f.Close()); err != nil {
			return err
		}
	}
	return nil
}

func (c Check) format(value float64) string {
	switch {
	case durationMetric.MatchString(c.Metric):
		return words.Duration(time.Duration(value * float64(time.Second)))
	case value == math.Trunc(value) && math.Abs(value) < 1<<53:
		return words.Number(int64(value))
	}
	return strconv.FormatFloat(value, 'g', -1, 64)
}

// Rule returns what the check asks, as a formula.
func (c Check) Rule() string {
	subject := c.Metric
	switch {
	case c.Verdict != "":
		return "verdict = " + string(c.Verdict)
	case c.FirstFinding != "":
		return "first finding = " + c.FirstFinding
	case c.Output != "":
		return "prints " + c.Output
	case c.Value != "":
		subject = "printed " + c.Value
	case c.Log != "":
		subject = fmt.Sprintf("%s lines with /%s/", c.Log, c.Matching)
	}
	var bounds []string
	for i, bound := range []*float64{c.Equals, c.Min, c.Max} {
		if bound != nil {
			bounds = append(bounds, []string{"= ", ">= ", "<= "}[i]+c.format(*bound))
		}
	}
	for i, arm := range []string{c.BelowArm, c.AboveArm} {
		if arm != "" {
			bounds = append(bounds, []string{"< ", "> "}[i]+"that of "+arm)
		}
	}
	return subject + " " + strings.Join(bounds, " and ")
}

// Source says what the check's evidence is.
func (c Check) Source() string {
	switch collector := c.collector(); {
	case c.Verdict != "" || c.FirstFinding != "":
		return "the report"
	case c.Log == BuildLog:
		return "the go command"
	case c.Log == Stderr || strings.HasPrefix(c.Metric, "schedtrace."):
		return "standard error"
	case collector != "":
		return map[bundle.CollectorName]string{
			bundle.Strace: "strace", bundle.Proc: "/proc", bundle.Profiles: "the dump", bundle.Trace: "the trace",
		}[collector]
	case c.Metric == "exit_code":
		return "the exit status"
	case c.Metric != "":
		return "the report"
	}
	return "the program"
}
