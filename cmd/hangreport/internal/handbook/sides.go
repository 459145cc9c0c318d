package handbook

import (
	"cmp"
	"slices"

	"github.com/hangreport/hangreport/cmd/hangreport/internal/scenario"
	"github.com/hangreport/hangreport/report"
)

// A Side is one arm of a scenario, or one bundle. Either report may be nil.
type Side struct {
	Name string
	// Timing is of a run without strace, where there was one, and Kernel of a run with it.
	Timing, Kernel *report.Report
	Output         []string
}

// Sides are what a table shows beside each other.
type Sides []Side

// SidesOf returns a scenario's arms.
func SidesOf(s *scenario.Scenario, outcome *scenario.Outcome) Sides {
	var sides Sides
	for _, arm := range s.Arms {
		side := Side{Name: arm.Name}
		if run := outcome.Find(arm.Name, scenario.Timing); run != nil {
			// The line that ends the recording is a cue, and no result.
			side.Timing, side.Output = run.Report, slices.DeleteFunc(slices.Clone(run.Output), func(line string) bool { return line == arm.Until })
		}
		if run := outcome.Find(arm.Name, scenario.Kernel); run != nil && run.Report.Syscalls.Total > 0 {
			side.Kernel = run.Report
		}
		sides = append(sides, side)
	}
	return sides
}

// from returns the sides that have a report of a pass, each with it.
func (sides Sides) from(pass scenario.Pass) (found []sideReport) {
	for _, side := range sides {
		r := side.Timing
		if pass == scenario.Kernel {
			r = side.Kernel
		}
		if r != nil {
			found = append(found, sideReport{side, r})
		}
	}
	return found
}

type sideReport struct {
	Side
	*report.Report
}

// A Figure is a diagram of one arm.
type Figure struct {
	Arm     string         `json:"arm"`
	Diagram report.Diagram `json:"diagram"`
}

// A DiagramName is what a marked region calls a diagram.
type DiagramName string

const (
	statesDiagram   DiagramName = "states"
	procsDiagram    DiagramName = "procs"
	sequenceDiagram DiagramName = "sequence"
	timelineDiagram DiagramName = "timeline"
	waitForDiagram  DiagramName = "wait-for"
)

var diagramShapes = map[DiagramName]func(report.Diagram) bool{
	statesDiagram:   func(d report.Diagram) bool { return d.States != nil && !isOfProcs(d) },
	procsDiagram:    isOfProcs,
	sequenceDiagram: func(d report.Diagram) bool { return d.Sequence != nil },
	timelineDiagram: func(d report.Diagram) bool { return d.Timeline != nil },
	waitForDiagram:  func(d report.Diagram) bool { return d.Graph != nil },
}

func isOfProcs(d report.Diagram) bool { return d.Title == "States of the Ps" }

// figure returns a diagram of the first side that has it, or nil.
func (sides Sides) figure(name DiagramName) *Figure {
	for _, side := range sides {
		r := side.Timing
		if name == sequenceDiagram { // it has the kernel's steps
			r = cmp.Or(side.Kernel, r)
		}
		if r == nil {
			continue
		}
		all := r.Diagrams
		if len(r.Findings) > 0 && r.Findings[0].Graph != nil {
			all = append(slices.Clip(all), *r.Findings[0].Graph)
		}
		if i := slices.IndexFunc(all, diagramShapes[name]); i >= 0 {
			return &Figure{side.Name, all[i]}
		}
	}
	return nil
}

// firstAndLastStates sets the broken arm beside the fixed one, or the nearest to them that were traced.
func (sides Sides) firstAndLastStates() []Figure {
	figures := []Figure{}
	for i := range sides {
		if figure := sides[i : i+1].figure(statesDiagram); figure != nil {
			figures = append(figures[:min(len(figures), 1)], *figure)
		}
	}
	return figures
}
