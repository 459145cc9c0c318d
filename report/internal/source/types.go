package source

import (
	"go/ast"
	"go/parser"
	"go/token"
	"go/types"
	"os"
	"path"
	"path/filepath"
	"slices"
	"strings"
)

// A pkg is a package type-checked as far as it goes. Of its imports only sync and
// its own module's are known, which is enough to tell one lock from another.
type pkg struct {
	index *Index
	files []*file
	types *types.Package
	info  *types.Info

	bodies map[*types.Func]*ast.FuncDecl
	// assigned holds every value that a variable or a field is given. A nil one is unknown.
	assigned map[*types.Var][]ast.Expr
	flows    map[ast.Node]*flow
}

// syncStub has the sizes and the methods of the real package's types.
const syncStub = `package sync
type Locker interface{ Lock(); Unlock() }
type Mutex struct{ _ [2]int32 }
func (*Mutex) Lock(); func (*Mutex) Unlock(); func (*Mutex) TryLock() bool
type RWMutex struct{ _ [6]int32 }
func (*RWMutex) Lock(); func (*RWMutex) Unlock(); func (*RWMutex) TryLock() bool
func (*RWMutex) RLock(); func (*RWMutex) RUnlock(); func (*RWMutex) TryRLock() bool; func (*RWMutex) RLocker() Locker
type Cond struct{ L Locker; _ [5]uintptr }
func NewCond(Locker) *Cond; func (*Cond) Wait(); func (*Cond) Signal(); func (*Cond) Broadcast()
type WaitGroup struct{ _ [2]uint64 }
func (*WaitGroup) Add(int); func (*WaitGroup) Done(); func (*WaitGroup) Wait(); func (*WaitGroup) Go(func())
type Once struct{ _ [3]int32 }
func (*Once) Do(func())`

const (
	maxPackageFiles = 1000
	// maxImports bounds how many of its module's packages one package's check reads.
	maxImports = 24
)

// packageOf checks the package of a file.
func (x *Index) packageOf(f *file) *pkg {
	dir, name := filepath.Dir(f.path), f.syntax.Name.Name
	key := dir + "\x00" + name
	if p := x.packages[key]; p != nil {
		return p
	}
	p := &pkg{
		index: x, bodies: map[*types.Func]*ast.FuncDecl{}, assigned: map[*types.Var][]ast.Expr{}, flows: map[ast.Node]*flow{},
		info: &types.Info{
			Defs: map[*ast.Ident]types.Object{}, Uses: map[*ast.Ident]types.Object{}, Selections: map[*ast.SelectorExpr]*types.Selection{},
		},
	}
	x.packages[key] = p
	// Of two declarations for different systems the first wins, so the frame's own file leads.
	p.files = slices.DeleteFunc(x.filesIn(dir), func(other *file) bool { return other == f || other.syntax.Name.Name != name })
	p.files = slices.Insert(p.files, 0, f)
	root, modulePath := moduleAround(dir)
	p.types = x.check(name, p.files, &importer{index: x, root: root, modulePath: modulePath}, p.info)
	for _, f := range p.files {
		ast.Inspect(f.syntax, p.note)
	}
	return p
}

func (x *Index) filesIn(dir string) (files []*file) {
	entries, _ := os.ReadDir(dir)
	for _, entry := range entries {
		if filepath.Ext(entry.Name()) == ".go" && len(files) < maxPackageFiles {
			if f := x.parse(filepath.Join(dir, entry.Name())); f != nil {
				files = append(files, f)
			}
		}
	}
	return files
}

func (x *Index) check(name string, files []*file, imports types.Importer, info *types.Info) *types.Package {
	var syntax []*ast.File
	for _, f := range files {
		syntax = append(syntax, f.syntax)
	}
	config := types.Config{Importer: imports, FakeImportC: true, IgnoreFuncBodies: info == nil, Error: func(error) {}}
	checked, _ := config.Check(name, x.fset, syntax, info) // most of it is there despite the errors
	return checked
}

// An importer reads sync from the stub, and the module's own packages one level deep.
type importer struct {
	index            *Index
	root, modulePath string
	read             int
}

func (im *importer) Import(importPath string) (*types.Package, error) {
	x := im.index
	if importPath == "sync" {
		if x.sync == nil {
			syntax, _ := parser.ParseFile(x.fset, "sync", syncStub, parser.SkipObjectResolution)
			x.sync = x.check("sync", []*file{{syntax: syntax}}, nil, nil)
		}
		return x.sync, nil
	}
	if rest, ok := strings.CutPrefix(importPath+"/", im.modulePath+"/"); ok && im.root != "" && im.read < maxImports && !strings.Contains(rest, "..") {
		im.read++
		files := slices.DeleteFunc(x.filesIn(filepath.Join(im.root, rest)), func(f *file) bool { return strings.HasSuffix(f.path, "_test.go") })
		if len(files) > 0 {
			return x.check(importPath, files, &importer{index: x}, nil), nil
		}
	}
	unknown := types.NewPackage(importPath, path.Base(importPath))
	unknown.MarkComplete()
	return unknown, nil
}

// note records declarations and assignments.
func (p *pkg) note(n ast.Node) bool {
	assign := func(target, value ast.Expr) {
		if v := p.variable(target); v != nil {
			p.assigned[v] = append(p.assigned[v], value)
		}
	}
	switch n := n.(type) {
	case *ast.FuncDecl:
		if function, ok := p.info.Defs[n.Name].(*types.Func); ok && n.Body != nil {
			p.bodies[function] = n
		}
	case *ast.AssignStmt:
		for i, target := range n.Lhs {
			if len(n.Lhs) != len(n.Rhs) {
				assign(target, nil)
			} else if field, ok := target.(*ast.SelectorExpr); ok && field.Sel.Name == "L" {
				assign(field.X, n.Rhs[i]) // a Cond stands for its lock
			} else {
				assign(target, n.Rhs[i])
			}
		}
	case *ast.ValueSpec:
		for i := range min(len(n.Names), len(n.Values)) {
			assign(n.Names[i], n.Values[i])
		}
	case *ast.KeyValueExpr:
		assign(n.Key, n.Value)
	}
	return true
}

// variable returns the variable or the field that an expression names, or nil.
func (p *pkg) variable(e ast.Expr) *types.Var {
	var id *ast.Ident
	switch e := ast.Unparen(e).(type) {
	case *ast.Ident:
		id = e
	case *ast.SelectorExpr:
		id = e.Sel
	default:
		return nil
	}
	if v, ok := p.info.ObjectOf(id).(*types.Var); ok {
		return v.Origin()
	}
	return nil
}

// onlyValue returns what a variable is assigned, if that happens in one place.
func (p *pkg) onlyValue(v *types.Var) ast.Expr {
	if values := p.assigned[v]; len(values) == 1 && values[0] != nil {
		return ast.Unparen(values[0])
	}
	return nil
}

// callee returns the function that a call surely runs, if it is in this package.
func (p *pkg) callee(call *ast.CallExpr) ast.Node {
	fun := ast.Unparen(call.Fun)
	if v := p.variable(fun); v != nil && !v.IsField() {
		fun = p.onlyValue(v)
	}
	var id *ast.Ident
	switch fun := fun.(type) {
	case *ast.FuncLit:
		return fun
	case *ast.Ident:
		id = fun
	case *ast.SelectorExpr:
		id = fun.Sel
	default:
		return nil
	}
	if function, ok := p.info.Uses[id].(*types.Func); ok && p.bodies[function.Origin()] != nil {
		return p.bodies[function.Origin()]
	}
	return nil
}

// parameters returns a function's receiver, if it has one, and then its parameters. An unnamed one is nil.
func (p *pkg) parameters(function ast.Node) (vars []*types.Var) {
	var fields []*ast.Field
	switch f := function.(type) {
	case *ast.FuncDecl:
		if f.Recv != nil {
			fields = f.Recv.List
		}
		fields = slices.Concat(fields, f.Type.Params.List)
	case *ast.FuncLit:
		fields = f.Type.Params.List
	}
	for _, field := range fields {
		if len(field.Names) == 0 {
			vars = append(vars, nil)
		}
		for _, name := range field.Names {
			v, _ := p.info.Defs[name].(*types.Var)
			vars = append(vars, v)
		}
	}
	return vars
}

var sizes = types.SizesFor("gc", "amd64")

// isSized reports whether a type's size is known, though its imports are not.
func isSized(t types.Type) bool {
	switch t := t.Underlying().(type) {
	case *types.Basic:
		return t.Kind() != types.Invalid
	case *types.Array:
		return t.Len() >= 0 && isSized(t.Elem())
	case *types.Struct:
		for field := range t.Fields() {
			if !isSized(field.Type()) {
				return false
			}
		}
	case *types.Interface:
		return !t.IsImplicit() && t.IsMethodSet()
	}
	_, isParameter := t.(*types.TypeParam)
	return !isParameter
}

// offsetOf returns a field's offset on a 64-bit machine, or -1.
func offsetOf(s *types.Struct, index int) int64 {
	fields := slices.Collect(s.Fields())[:index+1]
	if slices.ContainsFunc(fields, func(f *types.Var) bool { return !isSized(f.Type()) }) {
		return -1
	}
	return sizes.Offsetsof(fields)[index]
}

func (p *pkg) fileAt(pos token.Pos) *file {
	return p.index.parsed[p.index.fset.File(pos).Name()]
}
