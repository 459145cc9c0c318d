package source

import (
	"go/ast"
	"regexp"
	"slices"
	"strings"

	"github.com/hangreport/hangreport/report/internal/evidence"
)

// A site is a frame found in its source.
type site struct {
	file *file
	line int
	// function is the innermost declaration or literal around the line, and decl the outermost.
	function ast.Node
	decl     ast.Decl
	// callee is the frame that this one called, if any.
	callee *evidence.Frame
}

func (s *site) usable() bool { return s != nil && !s.file.stale }

// sites finds each frame of a stack. It has nil for those without source.
// The library's frames are looked up only if they are known to take locks.
func (x *Index) sites(stack *evidence.Stack) []*site {
	sites, known := x.stacks[stack]
	if known {
		return sites
	}
	frames := stack.All()
	sites = make([]*site, len(frames))
	for i, frame := range frames {
		if frame.Origin == evidence.Library && isPlumbing(frame) {
			continue
		}
		f := x.find(frame)
		if f == nil {
			continue
		}
		s := x.enclosing(f, frame)
		if s != nil && i > 0 {
			s.callee = frames[i-1]
		}
		if s == nil || !x.canStandAt(s) {
			x.reject(f, frame)
		} else {
			sites[i] = s
		}
	}
	x.stacks[stack] = sites
	return sites
}

// isPlumbing reports whether a frame is part of how a goroutine waits, and holds no lock of its own.
func isPlumbing(f *evidence.Frame) bool {
	pkg := f.Package()
	return pkg == "sync" || pkg == "syscall" || pkg == "time" || pkg == "testing" || f.Function == "panic" || f.IsWrapper() ||
		strings.HasPrefix(pkg, "runtime") || strings.HasPrefix(pkg, "internal/") || strings.HasPrefix(f.Base(), "_")
}

// Check looks up a stack's frames, so that a file that any of them does not fit is known to be stale.
func (x *Index) Check(stack *evidence.Stack) { x.sites(stack) }

// Has reports whether the source of a stack's frame was found, and fits.
func (x *Index) Has(stack *evidence.Stack, frame int) bool {
	return frame >= 0 && x.sites(stack)[frame].usable()
}

var (
	nameSeparators = regexp.MustCompile(`\[\.\.\.\]|[.()*-]+`)
	literalName    = regexp.MustCompile(`\.func\d+(\.\d+)*$`)
)

// nameParts splits "(*T).Run.func1". After inlining, a literal's name also has its callers'.
func nameParts(frame *evidence.Frame) []string { return nameSeparators.Split(frame.Name(), -1) }

func names(decl *ast.FuncDecl, frame *evidence.Frame) bool {
	parts := nameParts(frame)
	if !slices.Contains(parts, decl.Name.Name) {
		return false
	}
	if decl.Recv == nil || len(decl.Recv.List) == 0 {
		return true
	}
	receiver := ""
	ast.Inspect(decl.Recv.List[0].Type, func(n ast.Node) bool {
		if id, ok := n.(*ast.Ident); ok && receiver == "" {
			receiver = id.Name
		}
		return receiver == ""
	})
	return slices.Contains(parts, receiver)
}

// declares reports whether a file has the frame's function, at whatever line.
func declares(f *file, frame *evidence.Frame) bool {
	return slices.ContainsFunc(f.syntax.Decls, func(d ast.Decl) bool {
		decl, ok := d.(*ast.FuncDecl)
		return ok && names(decl, frame)
	})
}

func (x *Index) spans(n ast.Node, line int) bool {
	return x.line(n.Pos()) <= line && line <= x.line(n.End())
}

// enclosing returns the function around a frame's line, if it is the frame's function.
func (x *Index) enclosing(f *file, frame *evidence.Frame) *site {
	for _, d := range f.syntax.Decls {
		if !x.spans(d, frame.Line) {
			continue
		}
		s := &site{file: f, line: frame.Line, decl: d}
		decl, isFunction := d.(*ast.FuncDecl)
		if isFunction && (decl.Body == nil || !names(decl, frame)) {
			continue
		} else if isFunction {
			s.function = decl
		}
		isLiteral := literalName.MatchString(frame.Function)
		ast.Inspect(d, func(n ast.Node) bool {
			if n == nil || !x.spans(n, frame.Line) {
				return false
			}
			// A literal's first and last lines are also those of the function around it.
			if lit, ok := n.(*ast.FuncLit); ok && (x.line(lit.Pos()) < frame.Line && frame.Line < x.line(lit.End()) ||
				isLiteral && (s.function == nil || s.function == d || x.line(lit.Pos()) == x.line(lit.End()) && !strings.Contains(frame.Function, "wrap") && x.isNested(frame, s))) {
				s.function = lit
			}
			return true
		})
		if s.function != nil {
			return s
		}
	}
	return nil
}

// isNested reports whether a frame's name is that of a literal deeper than the site's.
func (x *Index) isNested(frame *evidence.Frame, s *site) bool {
	depth := 0
	ast.Inspect(s.decl, func(n ast.Node) bool {
		if _, ok := n.(*ast.FuncLit); ok && n.Pos() <= s.function.Pos() && s.function.End() <= n.End() {
			depth++
		}
		return true
	})
	return strings.Count(literalName.FindString(frame.Function), ".") > depth
}

func bodyOf(function ast.Node) *ast.BlockStmt {
	if decl, ok := function.(*ast.FuncDecl); ok {
		return decl.Body
	}
	return function.(*ast.FuncLit).Body
}

// inspect visits a function's own nodes, and not those of the literals within it.
func inspect(root ast.Node, visit func(ast.Node)) {
	ast.Inspect(root, func(n ast.Node) bool {
		if n != nil {
			visit(n)
		}
		_, isLiteral := n.(*ast.FuncLit)
		return !isLiteral
	})
}

// callsAt returns the calls that a site's line makes.
func (x *Index) callsAt(s *site) (calls []*ast.CallExpr) {
	inspect(bodyOf(s.function), func(n ast.Node) {
		if call, ok := n.(*ast.CallExpr); ok && x.spans(call, s.line) {
			calls = append(calls, call)
		}
	})
	return calls
}

func calledName(call *ast.CallExpr) string {
	switch fun := ast.Unparen(call.Fun).(type) {
	case *ast.SelectorExpr:
		return fun.Sel.Name
	case *ast.Ident:
		return fun.Name
	}
	return ""
}

// leaving reports whether a site is where its function returns, and runs what it deferred.
func (x *Index) leaving(s *site) bool {
	found := x.line(bodyOf(s.function).Rbrace) == s.line && x.line(s.function.Pos()) < s.line
	inspect(bodyOf(s.function), func(n ast.Node) {
		_, isReturn := n.(*ast.ReturnStmt)
		found = found || isReturn && x.spans(n, s.line)
	})
	return found
}

// canStandAt catches lines that have moved within their function: the frame
// must stand on code, and on a call by that name if it is in a method of package sync.
func (x *Index) canStandAt(s *site) bool {
	if x.leaving(s) || x.line(s.function.Pos()) == s.line {
		return true
	}
	if s.callee != nil && s.callee.Package() == "sync" {
		parts := nameParts(s.callee)
		if method := parts[len(parts)-1]; ast.IsExported(method) {
			return slices.ContainsFunc(x.callsAt(s), func(call *ast.CallExpr) bool {
				_, isValue := call.Fun.(*ast.Ident)
				return isValue || calledName(call) == method
			})
		}
	}
	onCode := false
	inspect(bodyOf(s.function), func(n ast.Node) {
		onCode = onCode || x.line(n.Pos()) == s.line || x.line(n.End()) == s.line
	})
	return onCode
}

// A Place is a line of a file that was found.
type Place struct {
	Function string
	Line     int
	file     *file
}

// Place returns where a stack's frame stands. It is zero if there is no source for it.
func (x *Index) Place(stack *evidence.Stack, frame int) Place {
	if !x.Has(stack, frame) {
		return Place{}
	}
	return Place{Function: stack.Frames[frame].Short(), Line: stack.Frames[frame].Line, file: x.sites(stack)[frame].file}
}

// Known reports whether p is a place at all.
func (p Place) Known() bool { return p.file != nil }

// File returns the file's base name.
func (p Place) File() string { return p.file.path[strings.LastIndexAny(p.file.path, `/\`)+1:] }

// SameFile reports whether two places are in one file.
func (p Place) SameFile(other Place) bool { return p.file == other.file }

// Lines returns the file's lines. The first has the index 0.
func (p Place) Lines() []string {
	return strings.Split(strings.ReplaceAll(string(p.file.text), "\r\n", "\n"), "\n")
}
