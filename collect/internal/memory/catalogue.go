package memory

import (
	"cmp"
	"encoding/binary"
	"slices"
	"strings"
	"time"

	"github.com/hangreport/hangreport/collect/bundle"
)

// A catalogue builds a sample, in which each frame and each stack stands once.
type catalogue struct {
	process *Process
	sample  bundle.MemorySample

	frameIDs map[bundle.Frame]bundle.FrameID
	shapes   map[string]*shape
	key      []byte
	// shown is by StackID.
	shown   []*shape
	awaited map[address]bundle.ObjectKind
	leads   []lead
	// args is handed out in pieces, to spare an allocation for each goroutine.
	args []address
}

// A shape is what the goroutines with one state, one creator and the same frames share.
type shape struct {
	id bundle.StackID
	// hidden marks the runtime's own goroutines.
	hidden bool
	// shownAs has the position in the sample's stack of each frame, or -1.
	shownAs []int
	args    []shapeArgument
	wait    syncWait
	sites   []*site
}

type shapeArgument struct {
	argument
	frame int
	// keepSmall marks the arguments of a system call, which tell its thread.
	keepSmall bool
}

func newCatalogue(p *Process) *catalogue {
	return &catalogue{process: p, frameIDs: map[bundle.Frame]bundle.FrameID{}, shapes: map[string]*shape{}, awaited: map[address]bundle.ObjectKind{}}
}

// lowestPointer is above the sizes and counts that most arguments are.
const lowestPointer = 0x10000

// add records a goroutine. It has no frames if its stack could not be read.
func (c *catalogue) add(h header, waited time.Duration, frames []frame, stack stackCopy, channels []address) {
	p, s := c.process, c.shapeOf(h, frames)
	if s.hidden {
		return
	}
	g := bundle.Goroutine{
		ID: h.id, Stack: s.id, Parent: h.parent, Turns: h.turns, Waited: waited, Locked: h.locked, Leaked: h.status == leaked, Awaits: channels,
	}
	if h.thread != 0 && (h.status == running || h.status == inCall) {
		g.Thread = bundle.ThreadID(p.space.word(h.thread + address(p.layout.threadID)))
	}
	if len(c.args) < len(s.args) {
		c.args = make([]address, max(len(s.args), 1<<12))
	}
	g.Args, c.args = c.args[:len(s.args):len(s.args)], c.args[len(s.args):]
	for i, arg := range s.args {
		if value := stack.value(frames[arg.frame].arguments+arg.at, arg.size); value >= lowestPointer || arg.keepSmall {
			g.Args[i] = value
		}
	}
	for _, channel := range channels {
		c.awaited[channel] = bundle.Channel
	}
	if w := s.wait; w.kind != "" {
		object := stack.word(frames[w.frame].arguments+w.at) - w.distance
		if g.Awaits = []address{object}; c.awaited[object] != bundle.RWMutex { // which begins with a Mutex
			c.awaited[object] = w.kind
		}
	}
	records := p.deferRecords(h, stack)
	for i, f := range frames {
		if s.shownAs[i] >= 0 && !f.plumbing {
			p.leadsIn(f, stack, records, func(r bundle.Reference) {
				if r.Frame = s.shownAs[i]; r.Object >= lowestPointer && !stack.has(r.Object) && (r.Deferred || !slices.Contains(g.Awaits, r.Object)) {
					c.leads = append(c.leads, lead{len(c.sample.Goroutines), r})
				}
			})
		}
	}
	c.sample.Goroutines = append(c.sample.Goroutines, g)
}

func (c *catalogue) shapeOf(h header, frames []frame) *shape {
	state := c.process.state(h)
	c.key = binary.LittleEndian.AppendUint64(append(append(c.key[:0], state...), 0), uint64(h.createdAt))
	c.key = binary.LittleEndian.AppendUint64(c.key, uint64(h.startedAt))
	for _, f := range frames {
		c.key = binary.LittleEndian.AppendUint32(c.key, f.id)
	}
	s := c.shapes[string(c.key)]
	if s == nil {
		s = c.newShape(h, state, frames)
		c.shapes[string(c.key)] = s
	}
	return s
}

// A line is one call of a stack. physical marks the one that owns the frame.
type line struct {
	call
	frame    int
	physical bool
}

// linesOf returns the calls that a dump would print: all of them, if it would print none.
func linesOf(frames []frame) []line {
	var all, shown []line
	callee := ""
	for i, f := range frames {
		for j, c := range f.calls {
			l := line{c, i, j == len(f.calls)-1}
			if all = append(all, l); c.shown(callee, len(shown) == 0) {
				shown = append(shown, l)
			}
			callee = c.name
		}
	}
	if len(shown) == 0 {
		return all
	}
	return shown
}

// The runtime prints this many calls at each end of a deep stack.
const callsAtEachEnd = 50

func (c *catalogue) newShape(h header, state string, frames []frame) *shape {
	lines := linesOf(frames)
	if c.isTheRuntimes(h, lines) {
		return &shape{hidden: true}
	}
	s := &shape{id: bundle.StackID(len(c.sample.Stacks)), shownAs: slices.Repeat([]int{-1}, len(frames)), wait: syncWaitOf(state, frames, lines)}
	stack := bundle.Stack{State: state, Frames: []bundle.FrameID{}}
	switch {
	case len(frames) == 0 && h.status == running:
		stack.Gap = bundle.GapRunning
	case len(frames) == 0:
		stack.Gap = bundle.GapUnreadable
	case len(lines) > 2*callsAtEachEnd:
		stack.Gap, lines = bundle.GapElided, slices.Delete(lines, callsAtEachEnd, len(lines)-callsAtEachEnd)
	}
	for position, l := range lines {
		if stack.Frames = append(stack.Frames, c.frameID(l.call.frame)); !l.physical {
			continue
		}
		s.shownAs[l.frame] = position
		for _, arg := range frames[l.frame].args {
			if inCall := strings.HasPrefix(l.name, "syscall."); arg.size == wordSize || inCall {
				s.args = append(s.args, shapeArgument{arg, l.frame, inCall})
				stack.Args = append(stack.Args, bundle.Arg{Frame: position, Index: arg.index, Stale: arg.stale})
			}
		}
	}
	if f := c.process.module.find(h.createdAt); f != nil && h.id != 1 && (call{name: f.name, wrapper: f.kind() == c.process.layout.wrapper}).shown("", false) {
		file, number := f.place(max(h.createdAt-f.quantum, f.entry))
		stack.Creator = new(c.frameID(bundle.Frame{Function: printedName(f.name), File: file, Line: number}))
	}
	for _, f := range frames {
		s.sites = append(s.sites, f.site)
	}
	c.sample.Stacks, c.shown = append(c.sample.Stacks, stack), append(c.shown, s)
	return s
}

// isTheRuntimes reports whether the runtime started a goroutine for itself, and it
// runs none of the program's code, as a finalizer or a call from C may.
func (c *catalogue) isTheRuntimes(h header, lines []line) bool {
	f := c.process.module.find(h.startedAt)
	if f == nil || !strings.HasPrefix(f.name, "runtime.") || f.name == "runtime.main" || f.name == "runtime.corostart" {
		return false
	}
	return !slices.ContainsFunc(lines, func(l line) bool {
		return !l.wrapper && !strings.HasPrefix(l.name, "runtime.") && !strings.HasPrefix(l.name, "internal/")
	})
}

func (c *catalogue) frameID(f bundle.Frame) bundle.FrameID {
	id, known := c.frameIDs[f]
	if !known {
		id = bundle.FrameID(len(c.sample.Frames))
		c.frameIDs[f], c.sample.Frames = id, append(c.sample.Frames, f)
	}
	return id
}

// finish reads the awaited objects, and keeps the leads that point at them.
func (c *catalogue) finish() *bundle.MemorySample {
	for _, l := range c.leads {
		if g := &c.sample.Goroutines[l.goroutine]; c.awaited[l.Object] != "" && !slices.Contains(g.References, l.Reference) {
			g.References = append(g.References, l.Reference)
		}
	}
	c.addGlobals()
	c.sample.Objects = c.process.readObjects(c.awaited)
	slices.SortFunc(c.sample.Goroutines, func(a, b bundle.Goroutine) int { return cmp.Compare(a.ID, b.ID) })
	return &c.sample
}

func (c *catalogue) addGlobals() {
	bySite, byStack := map[*site][]bundle.Reference{}, make([][]bundle.Reference, len(c.shown))
	for _, s := range c.shown {
		for i, site := range s.sites {
			if s.shownAs[i] < 0 || site.plumbing {
				continue
			}
			if _, known := bySite[site]; !known {
				bySite[site] = c.process.callsOnGlobals(site, c.awaited)
			}
			for _, r := range bySite[site] {
				r.Frame = s.shownAs[i]
				byStack[s.id] = append(byStack[s.id], r)
			}
		}
	}
	for i := range c.sample.Goroutines {
		g := &c.sample.Goroutines[i]
		g.References = append(g.References, byStack[g.Stack]...)
	}
}
