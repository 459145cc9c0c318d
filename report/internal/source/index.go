// Package source finds the Go files behind a stack, and works out from their
// control flow which locks each frame holds. The code need not build: nothing is
// downloaded or run, and only .go files and go.mod are read.
package source

import (
	"go/ast"
	"go/build"
	"go/parser"
	"go/token"
	"go/types"
	"io/fs"
	"os"
	"os/exec"
	"path"
	"path/filepath"
	"slices"
	"strings"

	"golang.org/x/mod/modfile"
	"golang.org/x/mod/module"

	"github.com/hangreport/hangreport/report/internal/evidence"
)

// An Index finds and caches source. It is not safe for concurrent use.
type Index struct {
	// Mismatches lists the frames that a file of the right name does not fit, one for each file.
	Mismatches []*evidence.Frame

	roots []string
	// byBase lists the roots' files, once a path's own ending has failed to find one.
	byBase map[string][]string

	sync      *types.Package
	fset      *token.FileSet
	parsed    map[string]*file
	found     map[string]*file // by the path in the evidence; nil where there is none
	packages  map[string]*pkg
	stacks    map[*evidence.Stack][]*site
	waits     map[*site]Wait
	callsDone map[ast.Node]bool
}

type file struct {
	path   string
	syntax *ast.File
	text   []byte
	// stale says that some frame does not fit it, so that none of its lines can be trusted.
	stale bool
}

const (
	maxFileSize = 4 << 20
	maxWalked   = 200_000
)

// NewIndex returns an index that looks in roots first.
func NewIndex(roots []string) *Index {
	return &Index{
		roots: roots, fset: token.NewFileSet(),
		parsed: map[string]*file{}, found: map[string]*file{}, packages: map[string]*pkg{}, stacks: map[*evidence.Stack][]*site{},
		waits: map[*site]Wait{}, callsDone: map[ast.Node]bool{},
	}
}

// find returns the file of a frame, or nil.
func (x *Index) find(frame *evidence.Frame) *file {
	if f, known := x.found[frame.File]; known {
		return f
	}
	name := strings.ReplaceAll(frame.File, `\`, "/")
	var fitting, misfit *file
	try := func(candidate string) bool {
		f := x.parse(candidate)
		if f != nil && x.enclosing(f, frame) != nil {
			fitting = f
		} else if f != nil && misfit == nil && declares(f, frame) {
			misfit = f
		}
		return fitting != nil
	}
	if path.Ext(name) == ".go" && !slices.ContainsFunc(x.candidates(name, frame), try) && frame.Origin != evidence.Library {
		_ = slices.ContainsFunc(x.sameBase(name), try)
	}
	if fitting == nil && misfit != nil {
		x.reject(misfit, frame)
	}
	x.found[frame.File] = fitting
	return fitting
}

func (x *Index) reject(f *file, frame *evidence.Frame) {
	// A library of another Go version is common, and no fault of the user's.
	if !f.stale && frame.Origin != evidence.Library {
		x.Mismatches = append(x.Mismatches, frame)
	}
	f.stale = true
}

// candidates lists where a file may be, the likeliest first.
func (x *Index) candidates(name string, frame *evidence.Frame) []string {
	var all []string
	elements := strings.Split(name, "/")
	for i := range elements {
		if ending := filepath.Join(elements[i:]...); filepath.IsLocal(ending) && frame.Origin != evidence.Library {
			for _, root := range x.roots {
				all = append(all, filepath.Join(root, ending))
			}
		}
	}
	if filepath.IsAbs(frame.File) && !strings.HasPrefix(name, "//") { // the second would reach out to a file server
		all = append(all, frame.File)
	}
	if _, inCache, ok := strings.Cut(name, "/pkg/mod/"); ok {
		all = appendLocal(all, moduleCache(), inCache)
	} else if modulePath, rest, ok := strings.Cut(name, "@"); ok { // built with -trimpath
		escaped, _ := module.EscapePath(modulePath)
		all = appendLocal(all, moduleCache(), escaped+"@"+rest)
	}
	if frame.Origin == evidence.Library {
		return appendLocal(all, goroot(), path.Join("src", frame.Package(), frame.Base()))
	}
	if dir, modulePath := moduleAround("."); modulePath != "" {
		if rest, ok := strings.CutPrefix(name, modulePath+"/"); ok {
			all = appendLocal(all, dir, rest)
		}
	}
	return all
}

func appendLocal(paths []string, dir, name string) []string {
	if dir == "" || !filepath.IsLocal(name) {
		return paths
	}
	return append(paths, filepath.Join(dir, name))
}

func moduleCache() string {
	if dir := os.Getenv("GOMODCACHE"); dir != "" {
		return dir
	}
	gopath, _, _ := strings.Cut(build.Default.GOPATH, string(filepath.ListSeparator))
	return filepath.Join(gopath, "pkg", "mod")
}

func goroot() string {
	if dir := os.Getenv("GOROOT"); dir != "" {
		return dir
	}
	command, _ := exec.LookPath("go")
	if command, err := filepath.EvalSymlinks(command); err == nil && command != "." {
		return filepath.Dir(filepath.Dir(command))
	}
	return ""
}

// moduleAround returns the folder and the path of the module that dir is in.
func moduleAround(dir string) (root, modulePath string) {
	for dir, _ = filepath.Abs(dir); ; dir = filepath.Dir(dir) {
		if data := readRegular(filepath.Join(dir, "go.mod")); data != nil {
			return dir, modfile.ModulePath(data)
		}
		if dir == filepath.Dir(dir) {
			return "", ""
		}
	}
}

func (x *Index) sameBase(name string) []string {
	if x.byBase == nil {
		x.byBase = map[string][]string{}
		walked := 0
		for _, root := range x.roots {
			_ = filepath.WalkDir(root+string(filepath.Separator), func(p string, entry fs.DirEntry, _ error) error {
				switch walked++; {
				case walked > maxWalked:
					return filepath.SkipAll
				case entry == nil:
				case entry.IsDir() && (entry.Name() == ".git" || entry.Name() == "node_modules"):
					return filepath.SkipDir
				case filepath.Ext(p) == ".go":
					x.byBase[entry.Name()] = append(x.byBase[entry.Name()], p)
				}
				return nil
			})
		}
	}
	return x.byBase[path.Base(name)]
}

// readRegular returns nil for all but a regular file of a modest size: a dump may name any path.
func readRegular(path string) []byte {
	if info, err := os.Stat(path); err != nil || !info.Mode().IsRegular() || info.Size() > maxFileSize || info.Size() == 0 {
		return nil
	}
	data, _ := os.ReadFile(path)
	return data
}

func (x *Index) parse(path string) *file {
	path, _ = filepath.Abs(path)
	f, known := x.parsed[path]
	if known {
		return f
	}
	if text := readRegular(path); text != nil {
		// A syntax error elsewhere in the file leaves the rest usable.
		if syntax, _ := parser.ParseFile(x.fset, path, text, parser.SkipObjectResolution); syntax != nil && syntax.Name.Name != "" {
			f = &file{path: path, syntax: syntax, text: text}
		}
	}
	x.parsed[path] = f
	return f
}

func (x *Index) line(pos token.Pos) int { return x.fset.PositionFor(pos, false).Line }
