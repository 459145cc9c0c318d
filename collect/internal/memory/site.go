package memory

import (
	"strings"
	"unicode"

	"github.com/hangreport/hangreport/collect/bundle"
)

// A siteKey is where a frame stands. Interrupted says that pc is the next
// instruction to run, and not the return address of a call.
type siteKey struct {
	pc          address
	interrupted bool
}

// A site is all that the tables say of a frame at one program counter.
type site struct {
	id       uint32
	function *function
	// size is the frame's, without a return address that the call pushed.
	size address
	// calls has the inlined calls, innermost first, and then the function itself.
	calls []call
	args  []argument

	// outermost ends a stack, and switches may have moved the stack pointer anywhere.
	outermost, switches bool
	// injected says that the frame above was interrupted, and made no call.
	injected bool
	plumbing bool

	// locals lists the live pointers as distances below the frame's variables, and pointerArgs above its arguments.
	locals, pointerArgs []address
	// deferBits and deferSlots are distances below the variables, or 0.
	deferBits, deferSlots address
}

// A call is one line of a stack.
type call struct {
	name    string
	frame   bundle.Frame
	wrapper bool
}

// An argument is one word that a dump would print.
type argument struct {
	index    int
	at, size address
	stale    bool
}

// The flags of a function.
const flagOutermost, flagWritesSP = 1, 2

// siteAt returns nil where there is no Go code.
func (p *Process) siteAt(key siteKey) *site {
	if s := p.sites[key]; s != nil {
		return s
	}
	f := p.module.find(key.pc)
	if f == nil || f.value(funcFrameSize, key.pc) < 0 {
		return nil
	}
	pc := key.pc
	if !key.interrupted && pc > f.entry {
		pc--
	}
	s := &site{
		id: uint32(len(p.sites)), function: f, size: address(f.value(funcFrameSize, key.pc)),
		calls: p.callsAt(f, pc), args: argumentsAt(f, pc), plumbing: isPlumbing(f.name),
		outermost: f.record[funcFlags]&flagOutermost != 0,
		switches:  f.record[funcFlags]&flagWritesSP != 0 && f.name != "runtime.cgocallback",
		injected:  f.name == "runtime.asyncPreempt" || f.name == "runtime.sigpanic" || f.name == "runtime.debugCallV2",
	}
	// Live pointers are known only at calls. A frame is set up on the function's first line.
	if !key.interrupted && s.size > 0 {
		s.findPointers(pc)
	}
	if defers := f.data(openDefers); defers != 0 && s.size > 0 && (!key.interrupted || s.calls[len(s.calls)-1].frame.Line > int(int32At(f.record, funcStartLine))) {
		c := f.space.cursor(defers)
		s.deferBits = address(c.uvarint())
		s.deferSlots = address(c.uvarint())
	}
	p.sites[key] = s
	return s
}

// isPlumbing reports whether a function is part of how a goroutine waits, so that it points at what is awaited.
func isPlumbing(name string) bool {
	for _, prefix := range []string{"runtime.", "internal/", "sync.runtime_", "sync.(*Mutex).", "sync.(*RWMutex).", "sync.(*Cond).", "sync.(*WaitGroup).Wait"} {
		if strings.HasPrefix(name, prefix) {
			return true
		}
	}
	return false
}

func (p *Process) callsAt(f *function, pc address) (calls []call) {
	const recordSize, deepest = 16, 1000
	add := func(name string, kind functionKind) {
		file, line := f.place(pc)
		calls = append(calls, call{name, bundle.Frame{Function: printedName(name), File: file, Line: line}, kind == p.layout.wrapper})
	}
	for tree := f.data(inlineTree); tree != 0 && len(calls) < deepest; {
		index := f.tableValue(inlineIndex, pc)
		if index < 0 {
			break
		}
		record := p.space.constant(tree+address(index)*recordSize, recordSize) // a kind, a name and the caller's place
		add(f.module.name(int32At(record, 4)), functionKind(record[0]))
		pc = f.entry + address(int32At(record, 8))
	}
	add(f.name, f.kind())
	return calls
}

func printedName(name string) string {
	if name == "runtime.gopanic" {
		return "panic"
	}
	if open, end := strings.IndexByte(name, '['), strings.LastIndexByte(name, ']'); open >= 0 && end > open {
		return name[:open] + "[...]" + name[end+1:]
	}
	return name
}

// shown reports whether a dump prints a call, given the one that it made and whether any is printed above it.
func (c call) shown(callee string, first bool) bool {
	inner, ofRuntime := strings.CutPrefix(c.name, "runtime.")
	switch {
	case c.wrapper && callee != "runtime.gopanic" && callee != "runtime.sigpanic" && callee != "runtime.panicwrap":
		return false
	case !ofRuntime:
		return strings.Contains(c.name, ".")
	case inner == "gopanic":
		return !first
	case inner == "runFinalizers", inner == "runCleanups":
		return true
	}
	for part := range strings.SplitSeq(inner, ".") {
		if part = strings.TrimPrefix(part, "(*"); part == "" || !unicode.IsUpper(rune(part[0])) {
			return false
		}
	}
	return true
}

// keptArguments is enough for a receiver and the first few others.
const keptArguments = 4

// argumentsAt runs the little program that tells the runtime how to print a function's arguments.
func argumentsAt(f *function, pc address) (args []argument) {
	const end, open, closing, special = 0xff, 0xfe, 0xfd, 0xf0
	shapes, liveness, live := f.data(argShapes), f.data(argLiveness), f.tableValue(argLiveIndex, pc)
	if shapes == 0 {
		return nil
	}
	firstSpilled := byte(end)
	if liveness != 0 {
		firstSpilled = f.space.constant(liveness, 1)[0]
	}
	c, spilled := f.space.cursor(shapes), 0
	for index, last := 0, byte(0); index < keptArguments; {
		op := c.byte()
		switch {
		case op == end:
			return args
		case op == open, op == closing && last != open:
		case op >= special:
			index++
		default:
			arg := argument{index: index, at: address(op), size: address(c.byte())}
			if op >= firstSpilled {
				arg.stale = live > 0 && !f.bit(liveness+address(live), spilled)
				spilled++
			}
			args, index = append(args, arg), index+1
		}
		last = op
	}
	return args
}

func (m *module) bit(bitmap address, i int) bool {
	return m.space.constant(bitmap+address(i/8), 1)[0]>>(i%8)&1 != 0
}

// findPointers reads the garbage collector's maps of live pointers.
func (s *site) findPointers(pc address) {
	const mostWords = 1024
	f := s.function
	index := max(f.tableValue(stackMapIndex, pc), 0)
	pointers := func(table dataTable) (live []address, words address) {
		maps := f.data(table)
		if maps == 0 || uint32(index) >= f.space.constant32(maps) {
			return nil, 0
		}
		words = address(f.space.constant32(maps + 4))
		for i := range min(words, mostWords) {
			if f.bit(maps+8+address(index)*((words+7)/8), int(i)) {
				live = append(live, i*wordSize)
			}
		}
		return live, words
	}
	s.pointerArgs, _ = pointers(argPointers)
	locals, words := pointers(localPointers)
	for _, at := range locals {
		s.locals = append(s.locals, words*wordSize-at)
	}
}
