package source

import (
	"go/ast"
	"go/token"
	"slices"
	"strings"

	"golang.org/x/tools/go/cfg"
)

// A grip is what one function has done to one lock on the paths to some point.
type grip struct {
	lock Lock
	// at is the call that took it.
	at token.Pos
	// held and free say that on some path the function has it, and has not.
	held, free bool
	// exposed says that on some path it is held with no deferred call to let go of it.
	exposed bool
	// deferred says that an unlock is deferred on every path.
	deferred bool
	// lent says that on some path the function has let go of its caller's lock.
	lent bool
}

// A state is the grips at one point. It is never changed in place.
type state []grip

func (s state) find(l Lock) int {
	return slices.IndexFunc(s, func(g grip) bool { return g.lock.SameExpression(l) && g.lock.Shared == l.Shared })
}

func (s state) with(l Lock, change func(*grip)) state {
	next, i := slices.Clone(s), s.find(l)
	if i < 0 {
		i, next = len(next), append(next, grip{lock: l, free: true})
	}
	change(&next[i])
	return next
}

func (s state) take(l Lock, at token.Pos) state {
	return s.with(l, func(g *grip) {
		if g.lent && !g.held {
			g.lent = false // it is the caller's again
			return
		}
		g.held, g.free, g.exposed, g.at = true, false, !g.deferred, at
	})
}

func (s state) letGo(l Lock) state {
	if s.find(l) < 0 {
		// It may have been taken under another name, as after node = next.
		if i := slices.IndexFunc(s, func(g grip) bool { return g.held && g.lock.Class == l.Class && g.lock.Shared == l.Shared }); i >= 0 {
			l = s[i].lock
		}
	}
	return s.with(l, func(g *grip) { g.held, g.free, g.exposed, g.lent = false, true, false, g.lent || !g.held })
}

// merge joins the states of two paths.
func merge(a, b state) state {
	merged := slices.Clone(a)
	for i := range merged {
		if b.find(merged[i].lock) < 0 {
			merged[i].free, merged[i].deferred = true, false
		}
	}
	for _, g := range b {
		merged = merged.with(g.lock, func(m *grip) {
			if !m.held {
				m.at = g.at
			}
			m.held, m.free, m.exposed, m.lent = m.held || g.held, m.free || g.free, m.exposed || g.exposed, m.lent || g.lent
			m.deferred = m.deferred && g.deferred
		})
	}
	return merged
}

// A flow is a function's states at the start of each block and at each way out.
type flow struct {
	graph   *cfg.CFG
	entries map[*cfg.Block]state
	exits   []exit
	// net is what every way out has done, as the caller sees it.
	net state
}

type exit struct {
	at    token.Pos
	state state
}

// maxPasses is far more than the few that flags which only rise need to settle.
const maxPasses = 20

// flowOf analyses a function. Within a cycle of calls, a function has no effect on itself.
func (p *pkg) flowOf(function ast.Node) *flow {
	if f := p.flows[function]; f != nil {
		return f
	}
	f := &flow{graph: cfg.New(bodyOf(function), returns), entries: map[*cfg.Block]state{}}
	p.flows[function] = f
	f.entries[f.graph.Blocks[0]] = nil
	for pass, changed := 0, true; changed && pass < maxPasses; pass++ {
		changed, f.exits = false, nil
		for _, block := range f.graph.Blocks {
			s, reached := f.entries[block]
			if !reached {
				continue
			}
			for _, node := range block.Nodes {
				s = p.apply(s, node, node.End())
			}
			if ret := block.Return(); ret != nil {
				f.exits = append(f.exits, exit{ret.Pos(), s})
			}
			for i, next := range block.Succs {
				out := p.branch(s, block, i)
				old, reached := f.entries[next]
				if reached {
					out = merge(old, out)
				}
				f.entries[next], changed = out, changed || !reached || !slices.Equal(old, out)
			}
		}
	}
	for i, e := range f.exits {
		if i == 0 {
			f.net = e.state
		} else {
			f.net = merge(f.net, e.state)
		}
	}
	return f
}

func returns(call *ast.CallExpr) bool {
	name := calledName(call)
	return name != "panic" && name != "Exit" && name != "Goexit" && !strings.HasPrefix(name, "Fatal") && !strings.HasPrefix(name, "Panic")
}

// branch takes a lock on the side of "if mu.TryLock()" on which it succeeded.
func (p *pkg) branch(s state, block *cfg.Block, side int) state {
	if len(block.Succs) != 2 || len(block.Nodes) == 0 {
		return s
	}
	condition, success := block.Nodes[len(block.Nodes)-1], 0
	if not, ok := condition.(*ast.UnaryExpr); ok && not.Op == token.NOT {
		condition, success = not.X, 1
	}
	if call, ok := condition.(*ast.CallExpr); ok && side == success {
		if l, action := p.lockCall(call); action == attempt {
			return s.take(l, call.Pos())
		}
	}
	return s
}

// apply runs the calls of a node that end by a position.
func (p *pkg) apply(s state, node ast.Node, until token.Pos) state {
	switch node := node.(type) {
	case *ast.GoStmt:
		return s
	case *ast.DeferStmt:
		if inner, ok := node.Call.Fun.(*ast.CallExpr); ok { // defer s.lock()()
			before := s
			for _, g := range p.call(s, inner) {
				if g.held && (before.find(g.lock) < 0 || !before[before.find(g.lock)].held) {
					s = s.take(g.lock, g.at).with(g.lock, func(g *grip) { g.deferred, g.exposed = true, false })
				}
			}
			return s
		}
		for _, g := range p.call(nil, node.Call) {
			if g.lent {
				s = s.with(g.lock, func(g *grip) { g.deferred, g.exposed = true, false })
			}
		}
		return s
	}
	var calls []*ast.CallExpr
	inspect(node, func(n ast.Node) {
		if call, ok := n.(*ast.CallExpr); ok && call.End() <= until {
			calls = append(calls, call)
		}
	})
	slices.SortFunc(calls, func(a, b *ast.CallExpr) int { return int(a.End() - b.End()) })
	for _, call := range calls {
		s = p.call(s, call)
	}
	return s
}

// call applies a lock's method, or the net effect of a helper.
func (p *pkg) call(s state, call *ast.CallExpr) state {
	switch l, action := p.lockCall(call); action {
	case acquire:
		return s.take(l, call.Pos())
	case release:
		return s.letGo(l)
	case attempt:
		return s
	}
	callee := p.callee(call)
	if callee == nil {
		return p.callValue(s, call)
	}
	if !isSmall(callee) {
		return s
	}
	for _, g := range p.flowOf(callee).net {
		switch l := p.forCaller(g.lock, callee, call); {
		case g.exposed && !g.free:
			s = s.take(l, call.Pos())
		case !g.held && (g.lent || g.deferred):
			s = s.letGo(l)
		}
	}
	return s
}

// callValue handles "unlock := s.lock(); unlock()" and "unlock := mu.Unlock; unlock()".
func (p *pkg) callValue(s state, call *ast.CallExpr) state {
	v := p.variable(call.Fun)
	if v == nil || len(call.Args) > 0 {
		return s
	}
	switch value := p.onlyValue(v).(type) {
	case *ast.SelectorExpr:
		if l, action := p.lockCall(&ast.CallExpr{Fun: value}); action == release {
			return s.letGo(l)
		}
	case *ast.CallExpr:
		if p.callee(value) == nil {
			break
		}
		for _, g := range p.call(nil, value) {
			if g.held {
				s = s.letGo(g.lock)
			}
		}
	}
	return s
}

// isSmall bounds how far effects are followed: a lock helper is a few lines.
func isSmall(function ast.Node) bool {
	const bytes = 1200
	return bodyOf(function).End()-bodyOf(function).Pos() < bytes
}

// forCaller renames a helper's lock from its parameter to the caller's argument.
func (p *pkg) forCaller(l Lock, callee ast.Node, call *ast.CallExpr) Lock {
	args := call.Args
	if decl, ok := callee.(*ast.FuncDecl); ok && decl.Recv != nil {
		method, ok := ast.Unparen(call.Fun).(*ast.SelectorExpr)
		if !ok {
			return l
		}
		args = slices.Concat([]ast.Expr{method.X}, args)
	}
	i := slices.Index(p.parameters(callee), l.root)
	if l.root == nil || i < 0 || i >= len(args) {
		return l
	}
	arg, t := p.resolve(args[i], 0)
	if l.field == nil { // the argument is the lock itself
		arg, t = p.embeddedLock(arg, t)
		arg = p.settle(arg, t, 0)
		arg.Shared = arg.Shared || l.Shared
		return arg
	}
	l.expr, l.root = arg.expr+strings.TrimPrefix(l.expr, l.root.Name()), arg.root
	l.direct = l.direct && arg.direct && arg.field == nil
	return l
}
