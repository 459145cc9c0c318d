package source

import (
	"go/ast"
	"slices"
	"strings"
)

// A Leak is a way out of a function that keeps a lock which other ways let go.
type Leak struct {
	Taken, Left Place
}

// Leaks searches the package of a lock's user for functions that can return with it held.
func (x *Index) Leaks(want Want) (leaks []Leak) {
	p := x.packageOf(want.At.file)
	var functions []ast.Node
	var names []string
	for _, f := range p.files {
		if strings.HasSuffix(f.path, "_test.go") && !strings.HasSuffix(want.At.file.path, "_test.go") {
			continue
		}
		name := ""
		ast.Inspect(f.syntax, func(n ast.Node) bool {
			decl, isDecl := n.(*ast.FuncDecl)
			if isDecl {
				name = decl.Name.Name
			}
			if _, isLiteral := n.(*ast.FuncLit); (isLiteral || isDecl && decl.Body != nil) && !f.stale {
				functions, names = append(functions, n), append(names, name)
			}
			return true
		})
	}
	ofClass := func(g grip) bool { return g.lock.Class == want.Class }
	// Where some function only lets go, one that only takes is its other half.
	hasReleaser := slices.ContainsFunc(functions, func(function ast.Node) bool {
		return slices.ContainsFunc(p.flowOf(function).net, func(g grip) bool { return ofClass(g) && !g.held && (g.lent || g.deferred) })
	})
	for i, function := range functions {
		f := p.flowOf(function)
		for _, e := range f.exits {
			j := slices.IndexFunc(e.state, func(g grip) bool { return ofClass(g) && g.exposed })
			if j < 0 {
				continue
			}
			g := e.state[j]
			always := !f.net[f.net.find(g.lock)].free
			// A caller that got the lock from a function which leaks it is not at fault.
			inherited := !p.calls(function, acquire, g.lock) && !p.calls(function, attempt, g.lock) && !hasReleaser
			if inherited || always && hasReleaser && !p.calls(function, release, g.lock) || p.handsOn(function, g.lock) {
				continue
			}
			at := p.fileAt(g.at)
			leak := Leak{Place{names[i], x.line(g.at), at}, Place{names[i], x.line(e.at), at}}
			if leaks = append(leaks, leak); !g.free { // a way that always keeps it comes before one that may
				leaks = slices.Insert(leaks[:len(leaks)-1], 0, leak)
			}
		}
	}
	return leaks
}

// calls reports whether a function itself does something to a lock of a class.
func (p *pkg) calls(function ast.Node, wanted action, l Lock) (found bool) {
	inspect(bodyOf(function), func(n ast.Node) {
		if call, ok := n.(*ast.CallExpr); ok {
			other, action := p.lockCall(call)
			found = found || action == wanted && other.Class == l.Class
		}
	})
	return found
}

// handsOn reports whether a function leaves the unlocking to a literal or a method value of its own.
func (p *pkg) handsOn(function ast.Node, l Lock) (found bool) {
	called := map[ast.Expr]bool{}
	inspect(bodyOf(function), func(n ast.Node) {
		switch n := n.(type) {
		case *ast.CallExpr:
			called[n.Fun] = true
		case *ast.FuncLit:
			found = found || slices.ContainsFunc(p.flowOf(n).net, func(g grip) bool { return g.lock.Class == l.Class && !g.held && (g.lent || g.deferred) })
		case *ast.SelectorExpr:
			found = found || !called[n] && lockMethods[n.Sel.Name].action == release
		}
	})
	return found
}
