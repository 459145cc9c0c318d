package correlate

import (
	"cmp"
	"maps"
	"slices"
	"time"

	"github.com/hangreport/hangreport/collect/bundle"
	"github.com/hangreport/hangreport/report/internal/evidence"
)

// A Process is one process as last seen, with all that is known of each goroutine.
type Process struct {
	// Snapshots holds its whole snapshots in order. It is empty if only a trace shows the goroutines.
	Snapshots []*evidence.Snapshot
	// Fragments holds its lone stacks, such as those of panics.
	Fragments []*evidence.Snapshot
	// Leaks is the runtime's latest list of leaked goroutines, if it came apart from a dump.
	Leaks      *evidence.Snapshot
	Goroutines []*Goroutine
	// Traced says that the trace, the logs and the samples are of this process.
	Traced bool
	// Watched is the time that the snapshots from memory span.
	Watched time.Duration

	byID map[evidence.GoID]*Goroutine
}

// A Goroutine is a goroutine at the end of the evidence.
type Goroutine struct {
	*evidence.Goroutine
	// Number is its place among the process's, from 1.
	Number int32
	Wait   evidence.Wait
	Owner  evidence.Owner
	// Still is a lower bound on the time since it last ran, from the trace, the dump or the kernel.
	Still time.Duration
	// Unchanged counts the snapshots just before the last that have it in the
	// same place with the same arguments. It may have moved in between.
	Unchanged int
	// Moved says that the snapshot before the last has it elsewhere, or not at all.
	Moved bool
	// Overtaken says that another goroutine has left this place since then, so the queue there moves.
	Overtaken bool
	// Queued says that an earlier sample of memory has it waiting for a lock, and that it has run since.
	Queued bool
	// Missed is the deadline that a watchdog saw it miss, if it did.
	Missed *bundle.Miss
	// Life is nil unless the trace ends with the goroutine where the snapshot has it.
	Life *evidence.Life
	// Kernel is nil unless the goroutine waits in the kernel or the poller, and the kernel's side is known.
	Kernel *KernelWait
}

// Last returns the snapshot that the goroutines come from, or nil.
func (p *Process) Last() *evidence.Snapshot {
	if len(p.Snapshots) == 0 {
		return nil
	}
	return p.Snapshots[len(p.Snapshots)-1]
}

// Cut reports whether goroutines are missing from the last snapshot.
func (p *Process) Cut() bool { return p.Last() != nil && p.Last().Cut }

// Goroutine returns the goroutine with an id, or nil.
func (p *Process) Goroutine(id evidence.GoID) *Goroutine { return p.byID[id] }

// staleAfter is how much older than the trace's end a snapshot may be and still show the end.
const staleAfter = time.Second

func (e *Evidence) describe(p *Process) {
	var trace *evidence.Trace
	if p.Traced {
		trace = e.Trace
	}
	var records []evidence.Goroutine
	switch last := p.Last(); {
	case trace != nil && (last == nil || last.Aggregated || trace.HasWall && !last.Time.IsZero() && trace.Wall(trace.End).Sub(last.Time) > staleAfter+e.snapshotCost()):
		records = fromTrace(trace, last)
	case last != nil:
		records = last.Goroutines
	case p.Leaks != nil:
		records = p.Leaks.Goroutines
	}

	type sight struct {
		state string
		stack *evidence.Stack
	}
	type meaning struct {
		wait  evidence.Wait
		owner evidence.Owner
	}
	meanings := map[sight]meaning{}
	slab := make([]Goroutine, len(records))
	p.Goroutines = make([]*Goroutine, 0, len(records))
	p.byID = make(map[evidence.GoID]*Goroutine, len(records))
	for i := range records {
		record := &records[i]
		m, known := meanings[sight{record.State, record.Stack}]
		if !known {
			m = meaning{evidence.WaitOf(record.State, record.Stack), evidence.OwnerOf(record.Stack)}
			meanings[sight{record.State, record.Stack}] = m
		}
		g := &slab[i]
		*g = Goroutine{Goroutine: record, Number: int32(i + 1), Wait: m.wait, Owner: m.owner, Still: time.Duration(record.Minutes) * time.Minute}
		if g.ID == evidence.MainGoroutine {
			g.Owner = evidence.Program
		}
		if trace != nil {
			g.follow(trace.Alive[g.ID])
		}
		p.Goroutines = append(p.Goroutines, g)
		if g.ID != evidence.NoGoroutine {
			p.byID[g.ID] = g
		}
	}
	p.guessParents()
	p.inheritMemory()
	p.compareSnapshots()
	p.timeStillness()
	p.markLeaks()
	if p.Traced {
		e.addKernel(p)
		e.markOverdue(p)
	}
}

func (e *Evidence) snapshotCost() time.Duration {
	if e.Probe == nil {
		return 0
	}
	return e.Probe.Last.Snapshotting
}

// fromTrace lists the goroutines as the trace leaves them. Where a dump has one
// in the same place, its record is used, since it has arguments.
func fromTrace(trace *evidence.Trace, last *evidence.Snapshot) []evidence.Goroutine {
	dumped := map[evidence.GoID]evidence.Goroutine{}
	if last != nil {
		for _, g := range last.Goroutines {
			dumped[g.ID] = g
		}
	}
	var records []evidence.Goroutine
	for _, id := range slices.Sorted(maps.Keys(trace.Alive)) {
		life := trace.Alive[id]
		record, ok := dumped[id]
		if !ok || !record.Stack.SamePlace(life.Stack) || evidence.WaitOf(record.State, record.Stack) != life.Now.Wait {
			record = evidence.Goroutine{ID: id, Parent: life.Parent, Stack: cmp.Or(life.Stack, &evidence.Stack{}), Count: 1, State: evidence.StateOf(life.Now)}
		}
		if life.Stack != nil || life.Entry != nil { // the runtime's own goroutines may have none
			records = append(records, record)
		}
	}
	return records
}

func (g *Goroutine) follow(life *evidence.Life) {
	if life == nil {
		return
	}
	if g.Parent == evidence.NoGoroutine {
		g.Parent = life.Parent
	}
	g.Life = life
	blocked := life.Now.State == evidence.Waiting || life.Now.State == evidence.Syscall
	if blocked && !g.Wait.Active() && (life.Stack == nil || life.Stack.SamePlace(g.Stack)) {
		g.Still = max(g.Still, life.Now.End.Sub(life.Now.Start))
	}
}

// guessParents serves dumps from before Go 1.21, which name only the creating
// function: the parent is taken to be the one goroutine that is still in it.
func (p *Process) guessParents() {
	if slices.ContainsFunc(p.Goroutines, func(g *Goroutine) bool { return g.Parent != evidence.NoGoroutine }) {
		return
	}
	inside := map[string][]evidence.GoID{}
	for _, g := range p.Goroutines {
		for _, f := range g.Stack.Frames {
			if ids := inside[f.Function]; len(ids) < 2 && !slices.Contains(ids, g.ID) {
				inside[f.Function] = append(ids, g.ID)
			}
		}
	}
	for _, g := range p.Goroutines {
		if g.Creator != nil && len(inside[g.Creator.Function]) == 1 && inside[g.Creator.Function][0] != g.ID {
			g.Parent = inside[g.Creator.Function][0]
		}
	}
}

func (p *Process) compareSnapshots() {
	for distance := 1; distance < len(p.Snapshots); distance++ {
		s := p.Snapshots[len(p.Snapshots)-1-distance]
		if s.Aggregated || p.Last().Aggregated {
			return
		}
		left := map[*evidence.Frame]bool{}
		for i := range s.Goroutines {
			before := &s.Goroutines[i]
			if g := p.byID[before.ID]; g != nil && g.Unchanged == distance-1 && samePosition(before, g.Goroutine) {
				g.Unchanged = distance
			} else if g != nil || !p.Cut() {
				left[before.Stack.Site()] = true
			}
		}
		if distance == 1 {
			for _, g := range p.Goroutines {
				g.Moved, g.Overtaken = g.Unchanged == 0 && !s.Cut, left[g.Stack.Site()]
			}
		}
	}
}

func samePosition(a, b *evidence.Goroutine) bool {
	if a.Memory != nil && b.Memory != nil && a.Memory.Turns != b.Memory.Turns {
		return false
	}
	if a.Stack != b.Stack { // a crash prints more of the runtime's frames
		return a.State == b.State && a.Stack.SamePlace(b.Stack)
	}
	// Memory and a dump keep different words.
	return a.State == b.State && b.Minutes >= a.Minutes && !slices.ContainsFunc(a.Words, func(x evidence.Word) bool {
		y, has := b.Word(int(x.Frame), int(x.Index))
		return x.Exact && (has && x != y || !has && a.Memory == nil)
	})
}

// markLeaks carries a leak profile's proof over to the goroutines that it must mean.
func (p *Process) markLeaks() {
	if p.Leaks == nil || p.Last() == nil {
		return
	}
	type place struct {
		function string
		line     int
	}
	placeOf := func(stack *evidence.Stack) (at place) {
		if i := stack.Caller(); i >= 0 {
			at = place{stack.Frames[i].Function, stack.Frames[i].Line}
		}
		return at
	}
	unproven := map[place]int32{}
	for _, g := range p.Goroutines {
		unproven[placeOf(g.Stack)] += g.Count
	}
	leaked := map[place]bool{}
	for _, g := range p.Leaks.Goroutines {
		unproven[placeOf(g.Stack)] -= g.Count
		leaked[placeOf(g.Stack)] = true
	}
	for _, g := range p.Goroutines {
		if at := placeOf(g.Stack); leaked[at] && unproven[at] <= 0 {
			g.Leaked = true
		}
	}
}
