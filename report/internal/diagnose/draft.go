package diagnose

import (
	"cmp"
	"fmt"
	"maps"
	"slices"
	"strings"

	"github.com/hangreport/hangreport/internal/words"
	"github.com/hangreport/hangreport/report/internal/evidence"
	"github.com/hangreport/hangreport/report/internal/model"
	"github.com/hangreport/hangreport/report/internal/source"
)

// A draft is a finding being written.
type draft struct {
	model.Finding
	inquiry *inquiry
	// culprits may be empty, and the finding is then located at its first victim.
	culprits, victims []*goroutine
	stalls            bool
	// overdue says that it covers a goroutine that missed a watchdog's deadline.
	overdue bool
	// weight orders findings of one tier.
	weight int
	graph  model.Graph
	marks  []mark
}

// The weights. What explains more, or rests on more, comes first.
const (
	weightGuess = iota
	weightShape
	weightWait
	weightRoot
	weightLock
	weightCycle
	// weightEntrusted is added where main, a test or a request is among the stuck.
	weightEntrusted
)

// A mark is a line of source to show.
type mark struct {
	at   source.Place
	note string
}

func (q *inquiry) draft(kind model.Kind, confidence model.Confidence, weight int, culprits ...*goroutine) *draft {
	d := &draft{Finding: model.Finding{Kind: kind, Confidence: confidence}, inquiry: q, culprits: culprits, stalls: kind.Stalls(), weight: weight}
	if len(culprits) > 0 {
		d.locate(culprits[0].Stack)
	}
	return d
}

func (d *draft) locate(stack *evidence.Stack) {
	d.Location, d.Stack = model.FrameOf(stack.Site()), model.FramesOf(stack)
}

func (d *draft) step(basis model.Basis, text string) {
	d.Chain = append(d.Chain, model.Step{Text: text, Basis: basis})
}

// link adds a node to the graph, reached from the last one.
func (d *draft) link(text string, basis model.Basis, node model.Node) {
	if len(d.graph.Nodes) > 0 {
		node.Via = model.Link{Text: text, Basis: basis}
	}
	d.graph.Nodes = append(d.graph.Nodes, node)
}

func (d *draft) mark(at source.Place, note string) {
	if at.Known() && !slices.ContainsFunc(d.marks, func(m mark) bool { return m.at.SameFile(at) && m.at.Line == at.Line }) {
		d.marks = append(d.marks, mark{at, note})
	}
}

// markSite marks where a goroutine stands.
func (d *draft) markSite(g *goroutine, note string) {
	d.mark(d.inquiry.source.Place(g.Stack, slices.Index(g.Stack.All(), g.Stack.Site())), note)
}

func (d *draft) members() []*goroutine { return slices.Concat(d.culprits, d.victims) }

// claim takes a finding's goroutines, and those behind them, from the rules that
// follow. It reports false for a finding that others have explained already.
func (q *inquiry) claim(d *draft) bool {
	members, taken := d.members(), &q.claimed
	if d.Confidence == model.Possible {
		taken = &q.suspected
	}
	if !d.stalls && d.Kind != model.GoroutineLeak {
		return true
	}
	if len(members) > 0 && (q.claimed.of(members[0]) || taken.of(members[0])) {
		return false
	}
	for _, t := range q.behind(members) {
		if d.Confidence == model.Possible || q.stuck(t.waiter) || !q.timed {
			d.victims = append(d.victims, t.waiter)
		}
	}
	for _, g := range d.members() {
		d.overdue = d.overdue || g.Missed != nil
		// Where a test hangs, it comes before the requests that it made.
		counts := runsTest(g) || d.Confidence != model.Possible && q.isEntrusted(g) && q.cause() != evidence.TestTimeout
		if taken.set(g, true); d.weight < weightEntrusted && counts {
			d.weight += weightEntrusted
		}
	}
	return true
}

func (d *draft) assignRoles(roles *table[model.Role]) {
	culprit, victim := model.Culprit, model.Victim
	if d.Confidence == model.Possible {
		culprit, victim = model.Suspect, model.Suspect
	}
	for _, g := range d.culprits {
		roles.set(g, culprit)
	}
	for _, g := range d.victims {
		if d.stalls || d.Kind == model.GoroutineLeak {
			roles.set(g, victim)
		}
	}
}

func (d *draft) finish() model.Finding {
	f, members := d.Finding, d.members()
	f.Count = max(f.Count, size(members))
	if d.inquiry.process.Last() != nil {
		f.Process = d.inquiry.number
	}
	if m := d.inquiry.Manifest; m != nil {
		f.Package = m.Package
	}
	named := len(f.Goroutines) > 0
	for _, g := range members {
		if g.ID != evidence.NoGoroutine && !named {
			f.Goroutines = append(f.Goroutines, g.ID)
		}
		f.Test = cmp.Or(f.Test, d.inquiry.testOf(g))
	}
	byFunction := map[string]int{}
	for _, g := range d.victims {
		if site := g.Stack.Site(); site != nil {
			byFunction[site.Function] += int(g.Count)
		}
	}
	for _, function := range slices.Sorted(maps.Keys(byFunction)) {
		f.Victims = append(f.Victims, model.Tally{Function: function, Count: byFunction[function]})
	}
	slices.SortStableFunc(f.Victims, func(a, b model.Tally) int { return b.Count - a.Count })
	if d.stalls {
		// Nobody has been blocked by the culprit for longer than it has itself.
		if f.AtLeast = longest(d.victims); len(d.culprits) > 0 && (len(d.victims) == 0 || longest(d.culprits) > 0 && longest(d.culprits) < f.AtLeast) {
			f.AtLeast = longest(d.culprits)
		}
	}
	if f.Test != "" && !strings.Contains(f.Summary, f.Test) {
		f.Summary = fmt.Sprintf("%s %s: %s", f.Test, map[bool]string{true: "may be stuck", false: "is stuck"}[f.Confidence == model.Possible], f.Summary)
	}
	f.Summary = sentence(f.Summary)
	if f.Confidence == model.Possible && d.stalls && d.inquiry.Trace == nil && d.inquiry.process.Watched < shortestStall && len(members) > 0 && d.inquiry.age(members[0]) <= unknown {
		f.Unknown = strings.TrimSpace("whether it moves on: its age is not in the evidence. " + sentence(f.Unknown))
		if !strings.Contains(f.Next, "--source") {
			f.Next = d.inquiry.lookAgain()
		}
	}
	f.Unknown = cmp.Or(f.Unknown, "what led up to it: the evidence shows only where it ended.")
	if f.Next == "" {
		f.Next = "check the fix with: hangreport run --timeout 10s --fail-on " + map[bool]string{true: "hung", false: "degraded"}[d.stalls] + " PACKAGE"
	}
	if len(d.graph.Nodes) > 1 {
		f.Graph = &model.Diagram{Title: "Who waits for what", Graph: &d.graph}
	}
	f.Source, f.Stack, f.Chain = d.excerpts(), append([]model.Frame{}, f.Stack...), append([]model.Step{}, f.Chain...)
	return f
}

const secondDump = "take a second dump a minute later, and give both: hangreport report FIRST SECOND"

// lookAgain says how to learn whether the goroutines move.
func (q *inquiry) lookAgain() string {
	if q.attached() {
		return "watch for longer: hangreport attach --duration 30s"
	}
	return secondDump
}

func longest(goroutines []*goroutine) (still model.Seconds) {
	for _, g := range goroutines {
		still = max(still, model.In(g.Still))
	}
	return still
}

// sentence gives a text its capital, unless it begins with a name from the program.
func sentence(text string) string {
	if first, _, _ := strings.Cut(text, " "); first != "" && strings.Trim(first, "abcdefghijklmnopqrstuvwxyz") == "" {
		return strings.ToUpper(text[:1]) + text[1:]
	}
	return text
}

// excerpts shows the marked lines with a little around them, joined where they are close.
func (d *draft) excerpts() []model.Excerpt {
	const around, gap, most = 2, 8, 4
	excerpts := []model.Excerpt{}
	for marks := d.marks; len(marks) > 0 && len(excerpts) < most; {
		first := marks[0].at
		low, high := first.Line, first.Line
		notes := map[int]string{}
		for grew := true; grew; {
			n := len(marks)
			marks = slices.DeleteFunc(marks, func(m mark) bool {
				near := m.at.SameFile(first) && m.at.Line >= low-gap && m.at.Line <= high+gap
				if near {
					low, high, notes[m.at.Line] = min(low, m.at.Line), max(high, m.at.Line), m.note
				}
				return near
			})
			grew = len(marks) < n
		}
		e, lines := model.Excerpt{Title: first.File()}, first.Lines()
		for n := max(low-around, 1); n <= min(high+around, len(lines)); n++ {
			e.Lines = append(e.Lines, model.SourceLine{Number: n, Text: words.Shorten(lines[n-1], 400), Note: notes[n]})
		}
		excerpts = append(excerpts, e)
	}
	return excerpts
}

// testOf names the test that a goroutine runs, or that its parent does.
func (q *inquiry) testOf(g *goroutine) string {
	if parent := q.process.Goroutine(g.Parent); !runsTest(g) && parent != nil && runsTest(parent) && !q.excused(parent) {
		g = parent
	}
	if !runsTest(g) || q.excused(g) {
		return ""
	}
	runner := g.Stack.Index("testing.tRunner")
	if runner == 0 {
		return ""
	}
	name := g.Stack.Frames[runner-1].Name()
	for part := range strings.SplitSeq(name, ".") {
		if strings.HasPrefix(part, "Test") || strings.HasPrefix(part, "Fuzz") {
			name = part
			break
		}
	}
	// The list of running tests has the subtest's own name, which no stack does.
	var leaves []string
	if last := q.process.Last(); last != nil {
		for _, running := range last.RunningTests {
			if running, _, _ = strings.Cut(running, " "); strings.HasPrefix(running, name+"/") {
				leaves = append(slices.DeleteFunc(leaves, func(outer string) bool { return strings.HasPrefix(running, outer+"/") }), running)
			}
		}
	}
	if len(leaves) == 1 {
		return leaves[0]
	}
	return name
}
