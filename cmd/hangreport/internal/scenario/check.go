package scenario

import (
	"fmt"
	"slices"
	"strings"

	"github.com/hangreport/hangreport/report"
)

// A Check is one statement about an arm's runs. It sets one of Verdict, FirstFinding, Output and Metric.
type Check struct {
	// Pass limits the check to one pass. Without it, it must hold in each.
	Pass Pass `json:"pass,omitempty"`

	Verdict      report.Status `json:"verdict,omitempty"`
	FirstFinding string        `json:"first_finding,omitempty"`
	// Output is a whole line that the program prints, such as "sleeps=60".
	Output string `json:"output,omitempty"`

	// Metric names one of the report's metrics, which must lie within Min and Max,
	// and be smaller than in the same pass of the arm BelowArm.
	Metric   string   `json:"metric,omitempty"`
	Min      *float64 `json:"min,omitempty"`
	Max      *float64 `json:"max,omitempty"`
	BelowArm string   `json:"below_arm,omitempty"`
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
	Detail string `json:"detail,omitempty"`
}

func (c Check) apply(arm string, runs []*Run) Result {
	result := Result{Arm: arm, Check: c, Status: Skipped, Detail: "it needs strace"}
	for _, run := range runs {
		if run.Arm != arm || c.Pass != "" && run.Pass != c.Pass || c.Pass == Kernel && !run.traced() {
			continue
		}
		if problem := c.problem(run, runs); problem != "" {
			return Result{Arm: arm, Check: c, Status: Failed, Detail: fmt.Sprintf("in the %s pass, %s", run.Pass, problem)}
		}
		result.Status, result.Detail = Passed, ""
	}
	return result
}

func (c Check) problem(run *Run, runs []*Run) string {
	r := run.Report
	switch {
	case c.Verdict != "":
		if r.Verdict.Status != c.Verdict {
			return fmt.Sprintf("the verdict is %s, not %s", r.Verdict.Status, c.Verdict)
		}
	case c.FirstFinding != "":
		if len(r.Findings) == 0 || string(r.Findings[0].Kind) != c.FirstFinding {
			return "the first finding is not " + c.FirstFinding
		}
	case c.Output != "":
		if !slices.Contains(strings.Split(strings.ReplaceAll(run.output, "\r\n", "\n"), "\n"), c.Output) {
			return "the program did not print " + c.Output
		}
	default:
		return c.metricProblem(run, runs)
	}
	return ""
}

func (c Check) metricProblem(run *Run, runs []*Run) string {
	value, ok := run.Report.Metrics[c.Metric]
	switch {
	case !ok:
		return "the report has no metric " + c.Metric
	case c.Min != nil && value < *c.Min:
		return fmt.Sprintf("%s is %g, under %g", c.Metric, value, *c.Min)
	case c.Max != nil && value > *c.Max:
		return fmt.Sprintf("%s is %g, over %g", c.Metric, value, *c.Max)
	case c.BelowArm == "":
		return ""
	}
	i := slices.IndexFunc(runs, func(other *Run) bool { return other.Arm == c.BelowArm && other.Pass == run.Pass })
	if i < 0 {
		return "there is no arm " + c.BelowArm
	}
	if other := runs[i].Report.Metrics[c.Metric]; value >= other {
		return fmt.Sprintf("%s is %g, not under the %g of arm %s", c.Metric, value, other, c.BelowArm)
	}
	return ""
}
