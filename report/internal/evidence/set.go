// Package evidence holds what the readers found, free of any file format and of
// any diagnosis.
package evidence

import (
	"fmt"
	"io"
	"time"

	"github.com/hangreport/hangreport/collect/bundle"
)

// A Position is a place in the input. Line is 0 for a whole file.
type Position struct {
	File string
	Line int
}

func (p Position) String() string {
	if p.Line == 0 {
		return p.File
	}
	return fmt.Sprintf("%s:%d", p.File, p.Line)
}

// A Source is a file that can be read more than once. That of a trace opens as an io.ReaderAt too.
type Source struct {
	Name string
	Size int64
	Open func() (io.ReadCloser, error)
}

// Warnings collects what was wrong with the input. It keeps the first few about each file.
type Warnings struct {
	List []string
	// Dropped counts those not kept.
	Dropped int
	perFile map[string]int
}

const warningsPerFile = 20

// Add records a warning.
func (w *Warnings) Add(at Position, message string) {
	if w.perFile == nil {
		w.perFile = map[string]int{}
	}
	if w.perFile[at.File]++; w.perFile[at.File] > warningsPerFile {
		w.Dropped++
		return
	}
	w.List = append(w.List, at.String()+": "+message)
}

// An Input says what one file turned out to be.
type Input struct {
	Name string
	// Holds names its contents, such as "2 dumps". It is empty if nothing was recognised.
	Holds string
	// Lines counts those of a text file, and Skipped those that were no evidence.
	Lines, Skipped int
}

// A Set is all the evidence for one report. Traces and strace logs can be of any
// size, so they stay files until the join streams them.
type Set struct {
	// Manifest is nil without a bundle.
	Manifest  *bundle.Manifest
	Snapshots []*Snapshot
	// Panics holds the lone stacks in a target's own output. They are clues, and no snapshots of it.
	Panics     []*Snapshot
	Proc       *Proc
	Probe      *Probe
	Sched      []SchedLine
	Contention []Contention
	// TraceParts are consecutive traces of one process.
	TraceParts []Source
	StraceLogs []Source
	Window     Window

	Stacks   Stacks
	Inputs   []Input
	Warnings Warnings
}

// Proc summarises the samples of /proc.
type Proc struct {
	Samples     int
	First, Last time.Time
	// Threads holds those in the last sample.
	Threads []*Thread
	// Descriptors is the last table that was read.
	Descriptors map[bundle.FD]*bundle.Descriptor
	// HostIDs maps the ids inside a PID namespace to those outside it.
	HostIDs      map[ThreadID]ThreadID
	ThreadCounts []Count
	// CPU and RunQueue add up all threads, from First to Last.
	CPU, RunQueue time.Duration
	// Cgroup is the last reading, and FirstCgroup the first.
	Cgroup, FirstCgroup bundle.Cgroup
}

// A Thread is the last reading of a thread, with how long it had been so.
type Thread struct {
	bundle.Thread
	// SameSince is the first of the samples, up to the last, that have it in this call.
	SameSince time.Time
	// RanAfter is the sample before that one, or zero. The thread last ran between the two.
	RanAfter time.Time
}

// A Count is one point of a series.
type Count struct {
	Time time.Time
	N    int
}

// Probe summarises the samples that the shim took.
type Probe struct {
	Last            bundle.RuntimeSample
	Lateness        Histogram
	GoroutineCounts []Count
}

// A SchedLine is one line of GODEBUG=schedtrace.
type SchedLine struct {
	Since                                     time.Duration
	MaxProcs, IdleProcs, Threads, IdleThreads int
	// Runnable adds the global queue and each P's.
	Runnable int
	// Goroutines counts the G lines of scheddetail.
	Goroutines int
}

// A Contention is one stack of a block or mutex profile: waits that ended.
type Contention struct {
	Stack *Stack
	Count int64
	Delay time.Duration
}
