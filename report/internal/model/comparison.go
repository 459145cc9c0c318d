package model

import (
	"math"
	"strconv"
	"strings"

	"github.com/hangreport/hangreport/internal/words"
)

// A Comparison sets sides against the first. Its JSON form is a contract.
type Comparison struct {
	Schema int `json:"schema"`
	// Subject is what was run, if that is known.
	Subject string `json:"subject,omitempty"`
	// Summary says what changed.
	Summary string `json:"summary"`
	// Regression says that some side is worse than the first.
	Regression  bool         `json:"regression"`
	Sides       []Side       `json:"sides"`
	Environment []Difference `json:"environment"`
	Behaviour   []Difference `json:"behaviour"`
	Metrics     []Metric     `json:"metrics"`
	// Method says how the metrics were tested, or why they were not.
	Method string `json:"method"`
	// RunsNeeded is how many runs of each side it takes to test every metric. It is 0 if there are enough.
	RunsNeeded int       `json:"runs_needed"`
	Diagrams   []Diagram `json:"diagrams"`
	Warnings   []string  `json:"warnings"`
}

// A Side is one setting, with its repeated runs. Kernel and Go are empty if they are not known.
type Side struct {
	Name     string `json:"name"`
	Kernel   string `json:"kernel"`
	Go       string `json:"go"`
	Runs     int    `json:"runs"`
	Hung     int    `json:"hung"`
	Emulated bool   `json:"emulated"`
}

// A Difference is one thing that is not the same on every side.
type Difference struct {
	Topic Topic  `json:"topic"`
	Name  string `json:"name"`
	// Values has one for each side.
	Values []string `json:"values"`
}

// A Topic is the kind of a Difference.
type Topic string

// The topics.
const (
	OfEnvironment Topic = "environment"
	OfVerdict     Topic = "verdict"
	OfFinding     Topic = "finding"
	OfError       Topic = "error"
	OfCall        Topic = "system call"
	OfKernelWait  Topic = "kernel wait"
	OfGroup       Topic = "goroutines"
	OfThreads     Topic = "threads"
)

// A Unit is what a Metric measures.
type Unit string

// The units.
const (
	InSeconds Unit = "seconds"
	InCount   Unit = "count"
)

// A Metric is one figure, of which each run gives one value.
type Metric struct {
	Name  string `json:"name"`
	Title string `json:"title"`
	Unit  Unit   `json:"unit"`
	// Significant says that it is for some side.
	Significant bool `json:"significant"`
	// Emulated marks a timing that some side took in software emulation.
	Emulated bool     `json:"emulated"`
	Sides    []Sample `json:"sides"`
}

// A Sample is a Metric's values on one side.
type Sample struct {
	N      int       `json:"n"`
	Values []float64 `json:"values"`
	Median float64   `json:"median"`
	// Interval holds the median with 95% confidence. It takes six runs.
	Interval *[2]float64 `json:"interval,omitempty"`
	// P is that of the difference from the first side. It is nil if there was no test.
	P *float64 `json:"p,omitempty"`
	// Change is relative to the first side's median. It is nil if that is 0.
	Change *float64 `json:"change,omitempty"`
	// Significant says that P passed the correction for many tests, and that the change is not trivial.
	Significant bool `json:"significant"`
}

// Strips is the values of one metric, side by side on one axis.
type Strips struct {
	Unit Unit    `json:"unit"`
	Rows []Strip `json:"rows"`
}

// A Strip is one side's values, in rising order.
type Strip struct {
	Name   string    `json:"name"`
	Values []float64 `json:"values"`
	Median float64   `json:"median"`
}

// Format words a value.
func (u Unit) Format(value float64) string {
	switch {
	case u == InSeconds:
		return words.Duration(Seconds(value).Duration())
	case value == math.Trunc(value) || value >= 100:
		return words.Number(int64(math.Round(value)))
	}
	return strconv.FormatFloat(value, 'g', 3, 64)
}

// Letter is the short name of a side: A, B, and so on.
func Letter(side int) string { return strings.Repeat(string(rune('A'+side%26)), side/26+1) }
