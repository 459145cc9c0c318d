package evidence

import (
	"encoding/binary"
	"regexp"
	"slices"
	"strings"
)

// A Frame is one line of a stack. Frames from one Stacks are equal if their pointers are.
type Frame struct {
	Function string
	File     string
	Line     int
	Origin   Origin

	index uint32
}

// An Origin is whose code a frame is.
type Origin uint8

// The origins, from the most to the least likely to be at fault.
const (
	Application Origin = iota
	Dependency
	// Library is the standard library, golang.org/x/sys, the watchdog and what the compiler and cgo generate.
	Library
)

// ForeignPrefix begins the Function of a frame that is not Go's.
const ForeignPrefix = "(C) "

// A Stack lists frames, innermost first. It is shared, and must not be changed.
type Stack struct {
	Frames []*Frame

	// These are worked out once, if it is interned.
	interned    bool
	caller      int
	site, entry *Frame
	tasks       [numTasks]bool
}

// A Task is what some frame of a stack shows its goroutine to be doing.
type Task uint8

// The tasks.
const (
	Testing Task = iota
	Serving
	Profiling
	numTasks
)

var taskFunctions = [numTasks][]string{
	Testing: {"testing.tRunner"},
	Serving: {
		"net/http.serverHandler.ServeHTTP", "net/http.(*http2serverConn).runHandler",
		"golang.org/x/net/http2.(*serverConn).runHandler", "google.golang.org/grpc.(*Server).processUnaryRPC",
	},
	Profiling: {"runtime/pprof.write", "runtime/pprof.(*Profile).WriteTo", "runtime.goroutineProfileWithLabels"},
}

// Does reports whether an interned stack is in a task.
func (s *Stack) Does(task Task) bool { return s != nil && s.tasks[task] }

// Stacks interns frames and stacks. The zero value is ready; it is not safe for concurrent use.
type Stacks struct {
	frames map[frameKey]*Frame
	stacks map[string]*Stack
	key    []byte
}

type frameKey struct {
	function, file string
	line           int
}

// Frame returns the one Frame with these contents.
func (s *Stacks) Frame(function, file string, line int) *Frame {
	if f := s.frames[frameKey{function, file, line}]; f != nil {
		return f
	}
	if s.frames == nil {
		s.frames = map[frameKey]*Frame{}
	}
	f := &Frame{Function: strings.Clone(function), File: strings.Clone(file), Line: line, index: uint32(len(s.frames))}
	f.Origin = originOf(f)
	s.frames[frameKey{f.Function, f.File, line}] = f
	return f
}

// Stack returns the one Stack with these frames. It does not keep the slice.
func (s *Stacks) Stack(frames []*Frame) *Stack {
	s.key = s.key[:0]
	for _, f := range frames {
		s.key = binary.LittleEndian.AppendUint32(s.key, f.index)
	}
	if stack := s.stacks[string(s.key)]; stack != nil {
		return stack
	}
	if s.stacks == nil {
		s.stacks = map[string]*Stack{}
	}
	stack := &Stack{Frames: slices.Clone(frames)}
	for task, functions := range taskFunctions {
		stack.tasks[task] = stack.Has(functions...)
	}
	stack.caller, stack.site, stack.entry, stack.interned = stack.Caller(), stack.Site(), stack.Entry(), true
	s.stacks[string(s.key)] = stack
	return stack
}

// Package returns the import path in the function's name.
func (f *Frame) Package() string {
	name := f.Function
	if end := strings.IndexAny(name, "(["); end >= 0 {
		name = name[:end]
	}
	slash := strings.LastIndexByte(name, '/') + 1
	pkg, _, _ := strings.Cut(name[slash:], ".")
	return name[:slash+len(pkg)]
}

// Name returns the function's name without its package, such as "(*Store).Flush".
func (f *Frame) Name() string {
	return strings.TrimPrefix(f.Function[len(f.Package()):], ".")
}

// Short returns the function's name with only the last element of its package.
func (f *Frame) Short() string {
	return f.Function[strings.LastIndexByte(f.Package(), '/')+1:]
}

var wrapperName = regexp.MustCompile(`\.(go|defer)wrap\d+$`)

// IsWrapper reports whether the compiler made the function for a go or defer statement. A crash prints
// it with that statement's line, though it is not the function around the statement.
func (f *Frame) IsWrapper() bool { return wrapperName.MatchString(f.Function) }

// Base returns the file's name without its folder, whichever system wrote it.
func (f *Frame) Base() string { return f.File[strings.LastIndexAny(f.File, `/\`)+1:] }

var standardRoots = strings.Fields(`archive bufio bytes cmp compress container context crypto database debug
	embed encoding errors expvar flag fmt go hash html image index internal io iter log maps math mime net os
	path plugin reflect regexp runtime slices sort strconv strings structs sync syscall testing text time
	unicode unique unsafe uuid vendor weak`)

func originOf(f *Frame) Origin {
	pkg := f.Package()
	root, _, _ := strings.Cut(pkg, "/")
	switch {
	case f.IsWrapper():
		return Library
	case strings.HasSuffix(f.File, "_test.go"):
		return Application
	case slices.Contains(standardRoots, root) && isStandardFile(f.File, pkg),
		strings.Contains(pkg, "golang.org/x/sys/"), pkg == AgentPackage,
		f.Function == "panic", strings.HasPrefix(f.Function, ForeignPrefix), f.Base() == "_cgo_gotypes.go", f.Base() == "_testmain.go",
		strings.Contains(f.Function, "_Cfunc_"), strings.Contains(f.Function, "_C2func_"), strings.Contains(f.Function, "_cgoexp"):
		return Library
	case strings.Contains(f.File, "@v"), strings.Contains(f.File, "vendor/"), strings.HasPrefix(f.File, "external/"):
		return Dependency
	}
	return Application
}

// isStandardFile tells the standard library from a module that is named like
// part of it, such as "index" or "database". The runtime implements functions of other packages.
func isStandardFile(file, pkg string) bool {
	dir := "/" + strings.ReplaceAll(file, `\`, "/")
	dir = dir[:strings.LastIndexByte(dir, '/')]
	return dir == "" || dir == "/"+pkg || strings.HasSuffix(dir, "/src/"+pkg) || strings.HasSuffix(dir, "/runtime") ||
		strings.HasSuffix(dir, "GOROOT/"+pkg) || strings.HasPrefix(pkg, "internal/") || strings.HasPrefix(pkg, "runtime")
}

// Index returns the position of the innermost frame whose function begins with
// one of the prefixes, or -1. A nil Stack is empty, here and below.
func (s *Stack) Index(prefixes ...string) int {
	for i, f := range s.All() {
		for _, prefix := range prefixes {
			if strings.HasPrefix(f.Function, prefix) {
				return i
			}
		}
	}
	return -1
}

// Has reports whether any frame's function begins with one of the prefixes.
func (s *Stack) Has(prefixes ...string) bool { return s.Index(prefixes...) >= 0 }

// All returns the frames.
func (s *Stack) All() []*Frame {
	if s == nil {
		return nil
	}
	return s.Frames
}

// Caller returns the position of the innermost frame outside the standard library, or -1.
func (s *Stack) Caller() int {
	if s != nil && s.interned {
		return s.caller
	}
	return slices.IndexFunc(s.All(), func(f *Frame) bool { return f.Origin != Library })
}

// Site returns the frame that a person should look at: the innermost of the
// application's, else of a dependency's, else the outermost. It is nil for an empty stack.
func (s *Stack) Site() *Frame {
	if s != nil && s.interned {
		return s.site
	}
	for _, origin := range []Origin{Application, Dependency} {
		for _, f := range s.All() {
			if f.Origin == origin {
				return f
			}
		}
	}
	return s.Entry()
}

// Entry returns the function that the goroutine was started to run, passing over
// the wrappers of the library. It is nil for an empty stack.
func (s *Stack) Entry() *Frame {
	if s != nil && s.interned {
		return s.entry
	}
	var wrapper *Frame
	for _, f := range slices.Backward(s.All()) {
		switch {
		case f.Function == "runtime.goexit":
		case f.Function == "runtime.main", f.Function == "testing.tRunner", strings.Contains(f.Function, ".gowrap"),
			strings.HasPrefix(f.Function, "sync.(*WaitGroup).Go."), strings.Contains(f.Function, "/errgroup.(*Group).Go."):
			wrapper = f
		default:
			return f
		}
	}
	return wrapper
}

// SamePlace reports whether two stacks stand at the same lines, though one may
// come from a trace and the other from a dump, which show different parts of the runtime.
func (s *Stack) SamePlace(other *Stack) bool {
	if s == other {
		return true
	}
	a, b := s.Site(), other.Site()
	return a != nil && b != nil && a.Function == b.Function && a.Line == b.Line
}
