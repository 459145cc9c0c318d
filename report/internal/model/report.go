// Package model is the Report: all that any page shows, and the JSON contract.
package model

import (
	"math"
	"time"

	"github.com/hangreport/hangreport/collect/bundle"
	"github.com/hangreport/hangreport/report/internal/evidence"
)

// Schema is the version of the JSON. Fields are added without changing it.
const Schema = 1

// Seconds is a duration as JSON carries it.
type Seconds float64

// In converts a duration.
func In(d time.Duration) Seconds { return Seconds(d.Seconds()) }

// Duration converts back.
func (s Seconds) Duration() time.Duration { return time.Duration(math.Round(float64(s) * 1e9)) }

// A Report is the result of reading one set of evidence.
type Report struct {
	Schema int `json:"schema"`
	// Title and Notes are the user's own, as plain text.
	Title string `json:"title,omitempty"`
	Notes string `json:"notes,omitempty"`
	// Redacted says that home folders, hosts and addresses were replaced, and source left out.
	Redacted bool    `json:"redacted,omitempty"`
	Verdict  Verdict `json:"verdict"`
	// Stall is set if a watchdog made the bundle.
	Stall     *Stall     `json:"stall,omitempty"`
	Findings  []Finding  `json:"findings"`
	Census    Census     `json:"census"`
	Snapshots []Snapshot `json:"snapshots"`
	Syscalls  Syscalls   `json:"syscalls"`
	// Events is what the evidence gives a date, in order.
	Events []Event `json:"events"`
	// KernelWaits has a row for each goroutine whose wait the kernel also saw.
	KernelWaits []KernelWait   `json:"kernel_waits"`
	Groups      []Group        `json:"groups"`
	Latencies   []Distribution `json:"latencies"`
	// TimerLateness is the histogram of the sleeps that the program logged.
	TimerLateness []Bucket `json:"timer_lateness"`
	// Threads and GoroutineCounts are series, from the start of the recording.
	Threads         []Point      `json:"threads"`
	GoroutineCounts []Point      `json:"goroutine_counts"`
	Scheduler       []SchedLine  `json:"scheduler"`
	Contention      []Contention `json:"contention"`
	Diagrams        []Diagram    `json:"diagrams"`
	Stacks          []StackGroup `json:"stacks"`
	Environment     []Fact       `json:"environment"`
	Collectors      []Collector  `json:"collectors"`
	Inputs          []Input      `json:"inputs"`
	// Read sums up the inputs in one phrase.
	Read string `json:"read"`
	// Emulated says that the program ran in software emulation, where timings say little.
	Emulated bool `json:"emulated"`
	// Cost is what observing cost the target.
	Cost []Fact `json:"cost"`
	// Unchecked lists what could not be looked for, and why.
	Unchecked []Fact `json:"unchecked"`
	// Metrics holds named figures for scripts and for scenarios' checks.
	Metrics  map[string]float64 `json:"metrics"`
	Warnings []string           `json:"warnings"`
	// Omitted counts the rows left out of each list that was too long, by the list's path.
	Omitted map[string]int `json:"omitted"`
}

// A Status is the answer to "is it hung?".
type Status string

// The statuses.
const (
	Hung         Status = "hung"
	Degraded     Status = "degraded"
	NoHangFound  Status = "no-hang-found"
	Inconclusive Status = "inconclusive"
)

// A Verdict is the report in one sentence.
type Verdict struct {
	Status Status `json:"status"`
	// Confidence is that of the finding behind the verdict, if there is one.
	Confidence Confidence `json:"confidence,omitempty"`
	Summary    string     `json:"summary"`
	// Next is what to do when there is no finding to say so.
	Next string `json:"next,omitempty"`
}

// A Stall is the first deadline that a watchdog saw missed.
type Stall struct {
	Kind     bundle.MissKind `json:"kind"`
	Name     string          `json:"name"`
	Deadline Seconds         `json:"deadline_seconds"`
	// Since is the last beat, or the operation's start. Ended is zero if it was not seen to go on.
	Since time.Time `json:"since"`
	Ended time.Time `json:"ended,omitzero"`
	// Overdue counts it with the others that were overdue then.
	Overdue int `json:"overdue"`
	// Goroutine is 0 if it is not known.
	Goroutine evidence.GoID `json:"goroutine"`
	Location  Frame         `json:"location"`
	// Before says what the goroutine did in the time that the trace covers. It is empty without one.
	Before string `json:"before"`
}

// A Census divides the goroutines last seen. Its parts add up to Total.
type Census struct {
	Total    int `json:"total"`
	Culprits int `json:"culprits"`
	// Blocked are the victims of a finding, and Suspects those of one that is only possible.
	Blocked  int `json:"blocked"`
	Suspects int `json:"suspects"`
	Active   int `json:"active"`
	// Idle are waiting, and accused of nothing.
	Idle int `json:"idle"`
	// Runtime counts the runtime's goroutines and the observer's.
	Runtime int `json:"runtime"`
}

// A Snapshot is one instant at which goroutines were listed.
type Snapshot struct {
	Goroutines int            `json:"goroutines"`
	File       string         `json:"file"`
	Line       int            `json:"line,omitempty"`
	Time       time.Time      `json:"time,omitzero"`
	Cause      evidence.Cause `json:"cause"`
	// Process numbers the processes that the snapshots are of, from 1.
	Process int  `json:"process"`
	Cut     bool `json:"cut"`
}

// An Event is one line of the incident's timeline. Time is in UTC.
type Event struct {
	Time time.Time `json:"time"`
	Text string    `json:"text"`
}

// A Frame is a place in the source.
type Frame struct {
	Function string `json:"function"`
	// File is the base name, and Path all that the evidence has.
	File string `json:"file"`
	Line int    `json:"line"`
	Path string `json:"path,omitempty"`
	// Library marks the standard library, and what the tools generate.
	Library bool `json:"library,omitempty"`
}

// FrameOf converts a frame, which may be nil.
func FrameOf(f *evidence.Frame) Frame {
	if f == nil {
		return Frame{}
	}
	return Frame{Function: f.Function, File: f.Base(), Line: f.Line, Path: f.File, Library: f.Origin == evidence.Library}
}

// FramesOf converts a stack.
func FramesOf(stack *evidence.Stack) []Frame {
	frames := make([]Frame, len(stack.All()))
	for i, f := range stack.All() {
		frames[i] = FrameOf(f)
	}
	return frames
}

// A StackGroup is the goroutines that stand in one place.
type StackGroup struct {
	Count      int             `json:"count"`
	Goroutines []evidence.GoID `json:"goroutines"`
	Wait       evidence.Wait   `json:"wait"`
	Role       Role            `json:"role"`
	// AtLeast is the longest that any of them is known to have waited.
	AtLeast   Seconds `json:"at_least_seconds"`
	Location  Frame   `json:"location"`
	Frames    []Frame `json:"frames"`
	CreatedBy Frame   `json:"created_by,omitzero"`
}

// A Role is a goroutine's part in the findings.
type Role string

// The roles, as in a Census.
const (
	Culprit       Role = "culprit"
	Victim        Role = "blocked"
	Suspect       Role = "suspect"
	Active        Role = "active"
	Idle          Role = "idle"
	OfTheRuntime  Role = "runtime"
	OfTheObserver Role = "observer"
)

// A Fact is a named statement.
type Fact struct {
	Name  string `json:"name"`
	Value string `json:"value"`
}

// A Collector is what one collector got.
type Collector struct {
	Name   string `json:"name"`
	Status string `json:"status"`
	Detail string `json:"detail,omitempty"`
	Remedy string `json:"remedy,omitempty"`
}

// An Input is one file that was read.
type Input struct {
	Name string `json:"name"`
	// Holds is empty if the file held no evidence.
	Holds string `json:"holds"`
	// Lines counts all of a text file's, and Skipped those that are neither blank nor evidence.
	Lines   int `json:"lines,omitempty"`
	Skipped int `json:"skipped,omitempty"`
}
