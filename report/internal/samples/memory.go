package samples

import (
	"encoding/json"
	"errors"
	"fmt"
	"time"

	"github.com/hangreport/hangreport/collect/bundle"
	"github.com/hangreport/hangreport/report/internal/evidence"
)

var errInconsistent = errors.New("the sample of memory refers to frames or stacks that it lacks")

// ReadMemory turns a sample of a process's memory into a snapshot.
func ReadMemory(name string, data []byte, stacks *evidence.Stacks) (*evidence.Snapshot, error) {
	var sample bundle.MemorySample
	if err := json.Unmarshal(data, &sample); err != nil {
		return nil, fmt.Errorf("the sample of memory is unreadable: %w", err)
	}
	templates, err := templatesOf(&sample, stacks)
	if err != nil {
		return nil, err
	}
	objects := make(map[bundle.Address]*bundle.Object, len(sample.Objects))
	for i, o := range sample.Objects {
		objects[o.Address] = &sample.Objects[i]
	}
	n := len(sample.Goroutines)
	s := &evidence.Snapshot{
		At: evidence.Position{File: name}, Time: sample.Time, Cause: evidence.Requested, FromMemory: true, Took: sample.Took, MaxProcs: sample.MaxProcs,
		Count: n, Goroutines: make([]evidence.Goroutine, n),
	}
	memories := make([]evidence.Memory, n)
	for i, record := range sample.Goroutines {
		if !within(record.Stack, templates) || len(record.Args) != len(templates[record.Stack].Words) {
			return nil, errInconsistent
		}
		g, m := &s.Goroutines[i], &memories[i]
		*g, *m = templates[record.Stack], evidence.Memory{Thread: record.Thread, Turns: record.Turns, Waited: record.Waited}
		g.ID, g.Parent, g.Memory = evidence.GoID(record.ID), evidence.GoID(record.Parent), m
		g.Minutes, g.Leaked, g.LockedToThread = int32(record.Waited/time.Minute), record.Leaked, record.Locked
		g.Words = wordsOf(g.Words, record.Args)
		for _, at := range record.Awaits {
			if o := objects[at]; o != nil {
				m.Awaits = append(m.Awaits, o)
			}
		}
		for _, r := range record.References {
			if !within(r.Frame, g.Stack.Frames) {
				return nil, errInconsistent
			}
			m.References = append(m.References, evidence.Reference{Object: evidence.Address(r.Object), Frame: g.Stack.Frames[r.Frame], Deferred: r.Deferred, Call: r.Call})
		}
	}
	return s, nil
}

func within[I ~int | ~int32, T any](i I, list []T) bool { return i >= 0 && int(i) < len(list) }

// templatesOf returns, for each stack, what its goroutines have in common. The words have no values yet.
func templatesOf(sample *bundle.MemorySample, stacks *evidence.Stacks) ([]evidence.Goroutine, error) {
	known := make([]*evidence.Frame, len(sample.Frames))
	for i, f := range sample.Frames {
		known[i] = stacks.Frame(f.Function, f.File, f.Line)
	}
	templates := make([]evidence.Goroutine, len(sample.Stacks))
	for i, stack := range sample.Stacks {
		var frames []*evidence.Frame
		for _, id := range stack.Frames {
			if !within(id, known) {
				return nil, errInconsistent
			}
			frames = append(frames, known[id])
		}
		g := &templates[i]
		*g = evidence.Goroutine{State: stack.State, Stack: stacks.Stack(frames), Count: 1, Truncated: stack.Gap != ""}
		if stack.Creator != nil && within(*stack.Creator, known) {
			g.Creator = known[*stack.Creator]
		}
		for _, arg := range stack.Args {
			if !within(arg.Frame, frames) {
				return nil, errInconsistent
			}
			g.Words = append(g.Words, evidence.Word{Frame: uint16(arg.Frame), Index: uint8(arg.Index), Exact: !arg.Stale})
		}
	}
	return templates, nil
}

func wordsOf(template []evidence.Word, values []bundle.Address) []evidence.Word {
	words := make([]evidence.Word, 0, len(values))
	for i, word := range template {
		if word.Value = evidence.Address(values[i]); word.Value != 0 {
			words = append(words, word)
		}
	}
	return words
}
