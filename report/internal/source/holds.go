package source

import (
	"go/ast"
	"slices"
	"strings"

	"github.com/hangreport/hangreport/report/internal/evidence"
)

// A Hold is a lock that a frame has taken and not let go.
type Hold struct {
	Lock
	// Frame is the position in the stack of the frame that took it.
	Frame int
	At    Place
	// Sure is false if only some paths to the frame's line hold it.
	Sure bool
	// Deferred says that a panic would let go of it.
	Deferred bool
}

// A Want is the lock that a stack is waiting to take.
type Want struct {
	Lock
	Frame int
	At    Place
}

// LockCaller returns the position of the frame that called the lock in which a stack waits, or -1.
func LockCaller(stack *evidence.Stack) int {
	return slices.IndexFunc(stack.All(), func(f *evidence.Frame) bool {
		pkg := f.Package()
		return pkg != "sync" && pkg != "internal/sync" && pkg != "runtime"
	})
}

// Wanted returns the lock that a stack waits for. It goes outwards through
// methods such as Lock on a wrapper, to where the lock has its own name.
func (x *Index) Wanted(stack *evidence.Stack) (want Want, ok bool) {
	sites := x.sites(stack)
	for i := LockCaller(stack); i >= 0 && i < len(sites) && sites[i].usable(); i++ {
		s := sites[i]
		p := x.packageOf(s.file)
		l, found := p.takenAt(s)
		if !found {
			break
		}
		want, ok = Want{Lock: p.inFrame(l, s.function), Frame: i, At: x.Place(stack, i)}, true
		if decl, isMethod := s.function.(*ast.FuncDecl); !isMethod || lockMethods[decl.Name.Name].action != acquire {
			break
		}
	}
	return want, ok
}

func (p *pkg) takenAt(s *site) (Lock, bool) {
	parts := nameParts(s.callee)
	calls := p.index.callsAt(s)
	if p.index.leaving(s) {
		inspect(bodyOf(s.function), func(n ast.Node) {
			if deferred, ok := n.(*ast.DeferStmt); ok {
				calls = append(calls, deferred.Call)
			}
		})
	}
	for _, call := range calls {
		if calledName(call) != parts[len(parts)-1] {
			continue
		}
		if l, ok := p.condOf(call); ok {
			return l, true
		}
		for _, g := range p.call(nil, call) {
			if g.held {
				return g.lock, true
			}
		}
	}
	return Lock{}, false
}

// condOf returns the lock that c.Wait() lets go of and takes again.
func (p *pkg) condOf(call *ast.CallExpr) (Lock, bool) {
	if fun, ok := call.Fun.(*ast.SelectorExpr); ok && fun.Sel.Name == "Wait" {
		return p.receiverOf(fun, 0), true
	}
	return Lock{}, false
}

// Held returns the locks that a stack's frames hold, outermost first. Frames of
// the given packages are always analysed; others only if they mention a lock.
func (x *Index) Held(stack *evidence.Stack, packages map[string]bool) (holds []Hold) {
	for i, s := range slices.Backward(x.sites(stack)) {
		if !s.usable() || !packages[stack.Frames[i].Package()] && !mentionsLock(s.function) && !inCondWait(s) {
			continue
		}
		p := x.packageOf(s.file)
		leaving := x.leaving(s) && len(x.callsAt(s)) == 0
		for _, g := range p.stateAt(s) {
			if g.lent && !g.held {
				holds = dropLast(holds, func(h Hold) bool { return h.Class == g.lock.Class })
			}
			if g.held {
				at := Place{Function: stack.Frames[i].Short(), Line: x.line(g.at), file: s.file}
				// A function that is leaving may have run its deferred unlock already.
				sure := !g.free && (!leaving || !g.deferred)
				holds = append(holds, Hold{Lock: p.inFrame(g.lock, s.function), Frame: i, At: at, Sure: sure, Deferred: !g.exposed})
			}
		}
		if inCondWait(s) {
			l, _ := p.takenAt(s)
			n := len(holds)
			if holds = dropLast(holds, func(h Hold) bool { return h.Class == l.Class }); len(holds) == n {
				holds = dropLast(holds, func(Hold) bool { return true }) // Wait needs some lock held
			}
		}
	}
	return holds
}

func inCondWait(s *site) bool { return s.callee != nil && s.callee.Function == "sync.(*Cond).Wait" }

func dropLast(holds []Hold, matches func(Hold) bool) []Hold {
	for i, h := range slices.Backward(holds) {
		if matches(h) {
			return slices.Delete(holds, i, i+1)
		}
	}
	return holds
}

func mentionsLock(function ast.Node) (found bool) {
	inspect(bodyOf(function), func(n ast.Node) {
		call, ok := n.(*ast.CallExpr)
		found = found || ok && strings.Contains(strings.ToLower(calledName(call)), "lock")
	})
	return found
}

// stateAt returns the state just before the call in which a site stands.
func (p *pkg) stateAt(s *site) state {
	x, f := p.index, p.flowOf(s.function)
	var current *ast.CallExpr
	if s.callee != nil {
		parts := nameParts(s.callee)
		for _, call := range x.callsAt(s) {
			if calledName(call) == parts[len(parts)-1] && (current == nil || x.line(current.Lparen) != s.line) {
				current = call
			}
		}
	}
	// A select has no node of its own. The state there is that before the next
	// node, its first case, or for an empty one that after the node before.
	var next, previous ast.Node
	var beforeNext, afterPrevious state
	for _, block := range f.graph.Blocks {
		now, reached := f.entries[block]
		if !reached {
			continue
		}
		for _, node := range block.Nodes {
			switch {
			case current != nil && node.Pos() <= current.Pos() && current.End() <= node.End():
				return p.apply(now, node, current.End()-1)
			case current == nil && x.spans(node, s.line) && !takesOrLetsGo(node):
				return now
			case x.line(node.Pos()) > s.line && (next == nil || node.Pos() < next.Pos()):
				next, beforeNext = node, now
			}
			now = p.apply(now, node, node.End())
			if x.line(node.Pos()) <= s.line && (previous == nil || node.Pos() > previous.Pos()) {
				previous, afterPrevious = node, now
			}
		}
	}
	if wait, ok := x.statementAt(s).(*ast.SelectStmt); ok && next != nil && next.End() <= wait.End() {
		return beforeNext
	}
	return afterPrevious
}

// takesOrLetsGo lets a line such as "mu.Lock(); <-ch" be read up to its wait.
func takesOrLetsGo(node ast.Node) bool {
	var call *ast.CallExpr
	switch node := node.(type) {
	case *ast.DeferStmt:
		return true
	case *ast.ExprStmt:
		call, _ = node.X.(*ast.CallExpr)
	}
	return call != nil && lockMethods[calledName(call)].action != 0
}
