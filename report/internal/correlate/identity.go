package correlate

import (
	"slices"

	"github.com/hangreport/hangreport/report/internal/evidence"
)

// findProcesses sorts the snapshots, and the trace, by the process that they are of.
func (e *Evidence) findProcesses() []*Process {
	var all []*Process
	// Comparing is costly, and a log of restarts is in order, so only the latest few are tried.
	const tried = 16
	for _, s := range e.Snapshots {
		var p *Process
		for _, candidate := range slices.Backward(all[max(len(all)-tried, 0):]) {
			if e.ofOneProcess() || candidate.mayOwn(s) {
				p = candidate
				break
			}
		}
		if p == nil {
			p = &Process{}
			all = append(all, p)
		}
		switch {
		case s.LeaksOnly:
			p.Leaks = s
		case s.Whole():
			p.Snapshots = append(p.Snapshots, s)
		case len(s.Goroutines) > 0:
			p.Fragments = append(p.Fragments, s)
		}
	}
	if len(all) == 0 {
		all = append(all, &Process{})
	}
	traced := slices.IndexFunc(all, e.traces)
	if traced < 0 && e.Trace != nil {
		e.Warnings.Add(evidence.Position{File: e.TraceParts[0].Name}, "the trace's goroutines are not those of the snapshots, so it is taken to be of another process")
		traced, all = len(all), append(all, &Process{})
	}
	for i, p := range all {
		p.Traced = i == traced
		e.describe(p)
	}
	return all
}

// ofOneProcess is true of a bundle, unless a URL was all that named its target: a balancer may stand behind one.
func (e *Evidence) ofOneProcess() bool {
	return e.Manifest != nil && (e.Manifest.Address == "" || e.Manifest.PID != 0)
}

// mayOwn reports whether a snapshot can be a later one of the same process.
func (p *Process) mayOwn(s *evidence.Snapshot) bool {
	for _, list := range [][]*evidence.Snapshot{p.Snapshots, p.Fragments} {
		if n := len(list); n > 0 {
			if last := list[n-1]; last.Cause != evidence.Requested || last.At.File == s.At.File && last.Writer != s.Writer {
				return false
			}
		}
	}
	last := p.Last()
	if last == nil || !s.Whole() || s.LeaksOnly {
		return true
	}
	if last.Aggregated || s.Aggregated {
		return shareCode(last, s)
	}
	// A goroutine keeps its entry for life, and its id is never given to another.
	entries := make(map[evidence.GoID]*evidence.Goroutine, len(last.Goroutines))
	for i := range last.Goroutines {
		entries[last.Goroutines[i].ID] = &last.Goroutines[i]
	}
	for i := range s.Goroutines {
		now := &s.Goroutines[i]
		before := entries[now.ID]
		if before == nil || before.Truncated || now.Truncated {
			continue
		}
		a, b := before.Stack.Entry(), now.Stack.Entry()
		if a != nil && b != nil && a.Origin != evidence.Library && b.Origin != evidence.Library && (a.Function != b.Function || a.File != b.File) && now.ID != evidence.MainGoroutine ||
			before.Creator != nil && now.Creator != nil && before.Creator != now.Creator {
			return false
		}
	}
	return shareCode(last, s) && shareHeap(last, s)
}

// shareHeap reports whether two dumps' pointers can be into one heap, whose place Go 1.26 chooses at random.
func shareHeap(a, b *evidence.Snapshot) bool {
	const belowMappings = 0x500 // the executable and other mappings lie above, and move in any version
	return overlap(a, b, func(g *evidence.Goroutine, regions map[evidence.Address]bool) {
		for _, word := range g.Words {
			if region := word.Value >> 36; word.Exact && region > 0 && region < belowMappings {
				regions[region] = true
			}
		}
	})
}

// overlap reports whether two snapshots have a trait in common, or one of them has none.
func overlap[T comparable](a, b *evidence.Snapshot, addTraits func(*evidence.Goroutine, map[T]bool)) bool {
	inA, inB := map[T]bool{}, map[T]bool{}
	for i := range a.Goroutines {
		addTraits(&a.Goroutines[i], inA)
	}
	for i := range b.Goroutines {
		addTraits(&b.Goroutines[i], inB)
	}
	for trait := range inA {
		if inB[trait] {
			return true
		}
	}
	return len(inA) == 0 || len(inB) == 0
}

// shareCode reports whether two snapshots have goroutines that were started to run one function, outside the library.
func shareCode(a, b *evidence.Snapshot) bool {
	return overlap(a, b, func(g *evidence.Goroutine, functions map[string]bool) {
		if entry := g.Stack.Entry(); entry != nil && entry.Origin != evidence.Library {
			functions[entry.Function] = true
		}
	})
}

// traces reports whether the trace can be of p.
func (e *Evidence) traces(p *Process) bool {
	if e.Trace == nil || e.ofOneProcess() || p.Last() == nil {
		return true
	}
	agree, differ := 0, 0
	for _, g := range p.Last().Goroutines {
		life, entry := e.Trace.Alive[g.ID], g.Stack.Entry()
		switch {
		case life == nil || life.Entry == nil || entry == nil || g.Truncated || g.ID == evidence.MainGoroutine || evidence.OwnerOf(g.Stack) != evidence.Program:
		case life.Entry.Function == entry.Function:
			agree++
		default:
			differ++
		}
	}
	return differ <= agree/4
}
