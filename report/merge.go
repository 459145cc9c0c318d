package report

import (
	"slices"

	"github.com/hangreport/hangreport/report/internal/correlate"
	"github.com/hangreport/hangreport/report/internal/diagnose"
	"github.com/hangreport/hangreport/report/internal/evidence"
	"github.com/hangreport/hangreport/report/internal/model"
	"github.com/hangreport/hangreport/report/internal/summary"
)

// Merge makes one report of those on the packages whose tests did not finish. It
// is the most serious of them, with the findings and warnings of all. With none, it says that no test hung.
func Merge(reports []*Report) *Report {
	if len(reports) == 0 {
		verdict := model.Verdict{Status: NoHangFound, Summary: "No test reached its time-out."}
		return summary.Build(&correlate.Evidence{Set: &evidence.Set{}}, &diagnose.Diagnosis{Verdict: verdict, Process: &correlate.Process{}})
	}
	rank := func(r *Report) int {
		return slices.Index([]Status{Hung, Degraded, Inconclusive, NoHangFound}, r.Verdict.Status)
	}
	reports = slices.SortedStableFunc(slices.Values(reports), func(a, b *Report) int { return rank(a) - rank(b) })
	merged := *reports[0]
	merged.Findings, merged.Warnings = []model.Finding{}, []string{}
	var suspects []model.Finding
	for _, r := range reports {
		merged.Warnings = append(merged.Warnings, r.Warnings...)
		for _, f := range r.Findings {
			if f.Confidence == model.Possible {
				suspects = append(suspects, f)
			} else {
				merged.Findings = append(merged.Findings, f)
			}
		}
	}
	merged.Findings = append(merged.Findings, suspects...)
	return &merged
}
