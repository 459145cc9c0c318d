package scenario

import (
	"cmp"
	"errors"
	"fmt"
	"regexp"
	"slices"

	"github.com/hangreport/hangreport/collect/bundle"
	"github.com/hangreport/hangreport/internal/words"
	"github.com/hangreport/hangreport/report"
)

// A Check is one statement about an arm's runs. It sets one of Verdict, FirstFinding, Output, Metric, Value and Log.
type Check struct {
	// Says is the statement in words.
	Says string `json:"says,omitempty"`
	// Claims lists those whose verdict rests on the check.
	Claims []ClaimID `json:"claims,omitempty"`
	// Pass limits the check to one pass. Without it, it must hold in each.
	Pass Pass `json:"pass,omitempty"`

	Verdict      report.Status `json:"verdict,omitempty"`
	FirstFinding string        `json:"first_finding,omitempty"`
	// Output is a whole line that the program prints, such as "sleeps=60".
	Output string `json:"output,omitempty"`

	// Metric names one of the report's metrics, and Value the key of a number that the program prints.
	Metric string `json:"metric,omitempty"`
	Value  string `json:"value,omitempty"`
	// Log counts the lines of one of the bundle's files that have Matching.
	Log      Log            `json:"log,omitempty"`
	Matching *regexp.Regexp `json:"matching,omitempty"`

	// The figure must meet each bound that is set. Another arm's is that of the same pass.
	Equals   *float64 `json:"equals,omitempty"`
	Min      *float64 `json:"min,omitempty"`
	Max      *float64 `json:"max,omitempty"`
	BelowArm string   `json:"below_arm,omitempty"`
	AboveArm string   `json:"above_arm,omitempty"`
}

// A Status is how a check came out.
type Status string

// The statuses. A check whose evidence could not be collected is skipped, and never passed.
const (
	Passed  Status = "passed"
	Failed  Status = "failed"
	Skipped Status = "skipped"
)

// A Result is the outcome of one check.
type Result struct {
	Arm    string `json:"arm"`
	Check  Check  `json:"check"`
	Status Status `json:"status"`
	// Seen is what the first pass that it applies to showed, or the one that it failed in.
	Seen string `json:"seen,omitempty"`
	// Quote is the first line that a check of a log counted.
	Quote string `json:"quote,omitempty"`
	// Detail says why it did not pass.
	Detail string `json:"detail,omitempty"`
}

func (c Check) validate(s *Scenario, arm Arm) error {
	subjects := slices.DeleteFunc([]string{string(c.Verdict), c.FirstFinding, c.Output, c.Metric, c.Value, string(c.Log)}, func(s string) bool { return s == "" })
	bounded := cmp.Or(c.Equals, c.Min, c.Max) != nil || c.BelowArm+c.AboveArm != ""
	switch {
	case len(subjects) != 1:
		return errors.New("it must have one of verdict, first_finding, output, metric, value and log")
	case c.isFigure() != bounded:
		return errors.New("metric, value and log, and only they, take at least one of equals, min, max, below_arm and above_arm")
	case (c.Log != "") != (c.Matching != nil):
		return errors.New("log and matching go together")
	case c.Log != "" && c.Log != BuildLog && logKinds[c.Log] == nil:
		return fmt.Errorf("there is no log %q: choose from stdout, stderr, strace, dump and build", c.Log)
	case (c.Log == BuildLog) != arm.FailsToBuild:
		return errors.New("the build log is the evidence of an arm with fails_to_build, and its only one")
	case c.Pass != "" && c.Pass != Timing && c.Pass != Kernel:
		return fmt.Errorf("the pass is %q, not timing or kernel", c.Pass)
	case c.Pass == Timing && c.collector() == bundle.Strace:
		return errors.New("the timing pass has no strace")
	// Without profiles, a signal still gets a dump.
	case c.collector() != "" && c.collector() != bundle.Profiles && !arm.allows(c.collector()), c.Pass == Kernel && !arm.allows(bundle.Strace),
		callMetric.MatchString(c.Metric) && !arm.allows(bundle.Trace):
		return errors.New("it needs a collector that the arm leaves out")
	case c.Verdict != "" && !slices.Contains([]report.Status{report.Hung, report.Degraded, report.NoHangFound, report.Inconclusive}, c.Verdict):
		return fmt.Errorf("there is no verdict %q", c.Verdict)
	}
	for _, other := range []string{c.BelowArm, c.AboveArm} {
		if other != "" && !s.hasArm(other) {
			return fmt.Errorf("there is no arm %q", other)
		}
	}
	return nil
}

func (c Check) isFigure() bool { return c.Metric != "" || c.Value != "" || c.Log != "" }

func (c Check) apply(arm Arm, runs []*Run) Result {
	result := Result{Arm: arm.Name, Check: c, Status: Skipped, Detail: "it needs the collector strace"}
	pass := c.Pass
	if c.collector() == bundle.Strace {
		pass = Kernel
	}
	for _, run := range runs {
		if run.Arm != arm.Name || pass != "" && run.Pass != pass {
			continue
		}
		if lacking := c.lacks(arm, run); lacking != "" {
			if result.Status == Skipped {
				result.Detail = "it needs the collector " + string(lacking)
			}
			continue
		}
		seen, problem := c.examine(run, runs)
		if arm.Until != "" && !slices.Contains(run.Output, arm.Until) { // or a count of nothing would pass
			problem = "the program never printed " + arm.Until
		}
		if problem != "" {
			return Result{Arm: arm.Name, Check: c, Status: Failed, Seen: seen, Detail: fmt.Sprintf("in the %s pass, %s", run.Pass, problem)}
		}
		if result.Status == Skipped {
			result.Status, result.Seen, result.Detail = Passed, seen, ""
			_, result.Quote, _ = run.grep(c.Log, c.Matching) // it has just been read
		}
	}
	return result
}

// lacks names a collector that the check needs, and that was left out of the run or could not work.
func (c Check) lacks(arm Arm, run *Run) bundle.CollectorName {
	needed := []bundle.CollectorName{c.collector()}
	if c.Verdict != "" || c.FirstFinding != "" {
		needed = []bundle.CollectorName{bundle.Profiles, bundle.Trace}
	} else if callMetric.MatchString(c.Metric) { // the trace tells which calls are the program's
		needed = append(needed, bundle.Trace)
	}
	if run.Pass == Kernel {
		needed = append(needed, bundle.Strace)
	}
	for _, name := range needed {
		if name != "" && arm.allows(name) && !run.collected(name) {
			return name
		}
	}
	return ""
}

func (c Check) examine(run *Run, runs []*Run) (seen, problem string) {
	switch r := run.Report; {
	case c.Verdict != "":
		return string(r.Verdict.Status), unless(r.Verdict.Status == c.Verdict, fmt.Sprintf("the verdict is %s, not %s", r.Verdict.Status, c.Verdict))
	case c.FirstFinding != "":
		if seen = "none"; len(r.Findings) > 0 {
			seen = string(r.Findings[0].Kind)
		}
		return seen, unless(seen == c.FirstFinding, fmt.Sprintf("the first finding is %s, not %s", seen, c.FirstFinding))
	case c.Output != "":
		if !slices.Contains(run.Output, c.Output) {
			return "not printed", "the program did not print " + c.Output
		}
		return "printed", ""
	}
	return c.examineFigure(run, runs)
}

func (c Check) examineFigure(run *Run, runs []*Run) (seen, problem string) {
	value, err := c.figure(run)
	if err != nil {
		return "nothing", err.Error()
	}
	if seen = c.format(value); c.Log != "" {
		seen = words.Count(int(value), "line")
	}
	holds := (c.Equals == nil || value == *c.Equals) && (c.Min == nil || value >= *c.Min) && (c.Max == nil || value <= *c.Max)
	for _, order := range []struct {
		arm  string
		sign int
	}{{c.BelowArm, -1}, {c.AboveArm, 1}} {
		if order.arm == "" {
			continue
		}
		other, err := c.figure(find(runs, order.arm, run.Pass))
		if err != nil {
			return seen, fmt.Sprintf("for arm %s, %v", order.arm, err)
		}
		seen += " against " + c.format(other)
		holds = holds && cmp.Compare(value, other) == order.sign
	}
	return seen, unless(holds, fmt.Sprintf("wanted %s, and saw %s", c.Rule(), seen))
}
