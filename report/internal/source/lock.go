package source

import (
	"go/ast"
	"go/token"
	"go/types"
	"strings"
)

// A Class is a lock's declaration: a field or a variable. Each instance of a type has its own lock of that class.
type Class struct {
	pos token.Pos
	// name stands in where the declaration is in a package that was not read.
	name string
}

// A Lock is a lock as one function names it.
type Lock struct {
	Class Class
	// Name is such as "Store.mu".
	Name string
	// Shared marks a read lock.
	Shared bool
	// Global says that the class has a single instance.
	Global bool
	// Loose says that the lock is reached through a pointer or an interface, so that other code may know it by another class.
	Loose bool
	// Word is the word of the frame's arguments that points at the object in which
	// the lock lies, or -1. Path tells apart the ways from such an object to a lock.
	Word int
	Path string
	// Offset is the lock's distance from that pointer on a 64-bit machine, or -1.
	Offset int64

	// expr tells apart the locks of one function. root is the variable that it begins with.
	expr string
	root *types.Var
	// field is the last field on the way, if there is one.
	field *types.Var
	// direct says that no pointer is followed after root.
	direct bool
}

// SameExpression reports whether two locks of one frame are written alike, and so are one.
func (l Lock) SameExpression(other Lock) bool { return l.expr == other.expr && l.root == other.root }

type action uint8

const (
	acquire action = iota + 1
	attempt        // TryLock
	release
)

var lockMethods = map[string]struct {
	action action
	shared bool
}{
	"Lock": {acquire, false}, "RLock": {acquire, true}, "Unlock": {release, false}, "RUnlock": {release, true},
	"TryLock": {attempt, false}, "TryRLock": {attempt, true},
}

// lockCall reads such as s.mu.Lock(). A method of that name with a body here is a helper instead.
func (p *pkg) lockCall(call *ast.CallExpr) (Lock, action) {
	fun, ok := ast.Unparen(call.Fun).(*ast.SelectorExpr)
	if !ok || len(call.Args) > 0 {
		return Lock{}, 0
	}
	method, ok := lockMethods[fun.Sel.Name]
	if !ok || p.callee(call) != nil {
		return Lock{}, 0
	}
	l := p.receiverOf(fun, 0)
	l.Shared = l.Shared || method.shared
	return l, method.action
}

// receiverOf resolves the x of x.M, through the fields that embed M's type.
func (p *pkg) receiverOf(method *ast.SelectorExpr, depth int) Lock {
	l, t := p.resolve(method.X, depth)
	if selection := p.info.Selections[method]; selection != nil && t != nil {
		path := selection.Index()
		l, t = p.descend(l, t, path[:len(path)-1])
	}
	return p.settle(l, t, depth)
}

// maxAliases bounds a chain of variables that stand for one lock.
const maxAliases = 4

// resolve follows an expression from its root. The type is nil if it is unknown.
func (p *pkg) resolve(e ast.Expr, depth int) (Lock, types.Type) {
	switch e := ast.Unparen(e).(type) {
	case *ast.StarExpr:
		return p.resolve(e.X, depth)
	case *ast.UnaryExpr:
		return p.resolve(e.X, depth)
	case *ast.IndexExpr:
		l, t := p.resolve(e.X, depth)
		l.expr, l.direct, l.Global, l.Offset = types.ExprString(e), false, false, -1
		if t != nil {
			if container, ok := t.Underlying().(interface{ Elem() types.Type }); ok {
				return l, container.Elem()
			}
		}
		return l, nil
	case *ast.SelectorExpr:
		if selection := p.info.Selections[e]; selection != nil {
			l, _ := p.resolve(e.X, depth)
			if e.Sel.Name == "L" && isSync(selection.Recv(), "Cond") {
				return l, selection.Recv()
			}
			return p.descend(l, selection.Recv(), selection.Index())
		}
	case *ast.CallExpr:
		if fun, ok := e.Fun.(*ast.SelectorExpr); ok && fun.Sel.Name == "RLocker" {
			l := p.receiverOf(fun, depth+1)
			l.Shared = true
			return l, nil
		} else if calledName(e) == "NewCond" && len(e.Args) == 1 {
			l, t := p.embeddedLock(p.resolve(e.Args[0], depth))
			return p.settle(l, t, depth+1), nil
		}
	}
	text := types.ExprString(e)
	v := p.variable(e)
	if v == nil {
		name := text
		if field, ok := ast.Unparen(e).(*ast.SelectorExpr); ok {
			name = field.Sel.Name
		}
		return Lock{Class: Class{name: name}, Name: text, Loose: true, Offset: -1, expr: text}, nil
	}
	l := Lock{Class: Class{pos: v.Pos()}, Name: v.Name(), expr: text, root: v, direct: true}
	l.Global = v.Kind() == types.PackageVar
	return l, v.Type()
}

// embeddedLock goes on from an object that is used as a Locker to the mutex that it embeds.
func (p *pkg) embeddedLock(l Lock, t types.Type) (Lock, types.Type) {
	if t != nil {
		if _, path, _ := types.LookupFieldOrMethod(t, true, p.types, "Lock"); len(path) > 1 {
			return p.descend(l, t, path[:len(path)-1])
		}
	}
	return l, t
}

// descend goes through fields by their indexes.
func (p *pkg) descend(l Lock, t types.Type, path []int) (Lock, types.Type) {
	for _, index := range path {
		if pointer, ok := t.Underlying().(*types.Pointer); ok {
			t = pointer.Elem()
			l.Global = false
			l.direct = l.direct && l.Path == ""
		}
		s, ok := t.Underlying().(*types.Struct)
		if !ok || index >= s.NumFields() {
			return l, nil
		}
		field := s.Field(index)
		if offset := offsetOf(s, index); offset < 0 || l.Offset < 0 {
			l.Offset = -1
		} else {
			l.Offset += offset
		}
		owner, isNamed := types.Unalias(t).(*types.Named)
		if isNamed && l.Path == "" {
			l.Path = owner.Obj().Name()
		}
		l.Path += "." + field.Name()
		l.expr += "." + field.Name()
		// A lock embedded in a wrapper, such as a project's own Mutex type, is known by the wrapper's field.
		if isWrapper := field.Embedded() && l.field != nil && l.direct && s.NumFields() == 1; !isWrapper {
			l.Class, l.field = Class{pos: field.Origin().Pos()}, field.Origin()
			if isNamed {
				l.Name = owner.Obj().Name()
			}
			if l.Name += "." + field.Name(); field.Embedded() && !isNamed {
				l.Name = l.Name[:len(l.Name)-len(field.Name())-1]
			}
		}
		t = field.Type()
	}
	return l, t
}

// settle finishes a lock whose type is t. A pointer, a Locker or a Cond stands for what it was assigned.
func (p *pkg) settle(l Lock, t types.Type, depth int) Lock {
	if t == nil {
		return l
	}
	_, isPointer := t.Underlying().(*types.Pointer)
	if !isPointer && !types.IsInterface(t) && !isSync(t, "Cond") {
		return l
	}
	holder := l.field
	if holder == nil {
		holder = l.root
	}
	value := p.onlyValue(holder)
	if value == nil || isFresh(value) || depth >= maxAliases {
		// A parameter that points at a mutex is its address. Any other pointer lies elsewhere.
		l.Loose, l.direct = value == nil, l.direct && l.field == nil && isPointer && !isSync(t, "Cond")
		return l
	}
	target, targetType := p.resolve(value, depth+1)
	target = p.settle(target, targetType, depth+1)
	if holder.IsField() || holder.Kind() == types.PackageVar {
		// It was assigned in another function, whose variables mean nothing here.
		ownerType, _, _ := strings.Cut(l.Path, ".")
		fields, sameObject := strings.CutPrefix(target.Path, ownerType+".")
		target.root, target.expr = l.root, l.expr
		if target.direct = sameObject && l.direct && target.direct && l.root != nil; target.direct {
			target.expr = l.root.Name() + "." + fields
		}
	}
	return target
}

// isFresh reports whether an expression makes a new lock.
func isFresh(e ast.Expr) bool {
	switch e := ast.Unparen(e).(type) {
	case *ast.UnaryExpr:
		return isFresh(e.X)
	case *ast.CallExpr:
		return calledName(e) == "new" || calledName(e) == "NewCond" && len(e.Args) == 1 && isFresh(e.Args[0])
	case *ast.CompositeLit:
		return true
	}
	return false
}

func isSync(t types.Type, name string) bool {
	if pointer, ok := t.(*types.Pointer); ok {
		t = pointer.Elem()
	}
	named, ok := types.Unalias(t).(*types.Named)
	return ok && named.Obj().Name() == name && named.Obj().Pkg() != nil && named.Obj().Pkg().Path() == "sync"
}

// inFrame sets Word, for a lock of the given function.
func (p *pkg) inFrame(l Lock, function ast.Node) Lock {
	l.Word = -1
	if !l.direct || l.root == nil || len(p.assigned[l.root]) > 0 {
		return l
	}
	if _, isPointer := l.root.Type().Underlying().(*types.Pointer); !isPointer {
		return l
	}
	word := 0
	for _, v := range p.parameters(function) {
		if v == l.root {
			l.Word = word
		}
		if v == nil || v == l.root {
			break
		}
		n := printedWords(v.Type())
		if n == 0 {
			break
		}
		word += n
	}
	return l
}

// printedWords returns how many words a dump prints for an argument, or 0 if that is not known.
func printedWords(t types.Type) int {
	if !isSized(t) {
		return 0
	}
	switch t := t.Underlying().(type) {
	case *types.Struct, *types.Array:
		return 0
	case *types.Slice:
		return 3
	case *types.Interface:
		return 2
	case *types.Basic:
		if t.Info()&(types.IsString|types.IsComplex) != 0 {
			return 2
		}
	}
	return 1
}
