package memory

import (
	"fmt"
	"strings"
)

// A layout says where the runtime keeps things. The offsets come from the
// program's own descriptors of the runtime's types, and the variables from the
// operands of functions that use them, so none is assumed for a version.
type layout struct {
	// goroutines is allgs, reasons is waitReasonStrings, and procs is allp or 0.
	goroutines, reasons, procs address
	wrapper                    functionKind

	g struct {
		size                                    int
		stackLow, stackHigh, top, self          offset
		sp, pc, lr, callSP, callPC              offset
		status, reason, since, turns            offset
		id, parent, createdAt, startedAt        offset
		thread, lockedThread, waiting, deferred offset
	}
	threadID offset
	waiter   struct {
		size          int
		channel, next offset
	}
	deferred struct{ sp, function, next offset }
	channel  struct {
		size                    int
		length, capacity, timer offset
	}
}

// The functions whose operands lead to the layout. Every Go program has them.
const (
	makesGoroutine = "runtime.malg"
	listsGoroutine = "runtime.allgadd"
	makesChannel   = "runtime.makechan"
	printsReason   = "runtime.goroutineheader"
	preemptsProcs  = "runtime.preemptall"
	// isAWrapper is given the kind that marks the compiler's wrappers.
	isAWrapper = "runtime.deferreturn"
)

func (p *Process) findLayout() (l layout, err error) {
	functions := p.module.lookUp(makesGoroutine, listsGoroutine, makesChannel, printsReason, preemptsProcs, isAWrapper)
	for name, f := range functions {
		if f == nil {
			return l, fmt.Errorf("it has no function %s", name)
		}
	}
	operands := func(name string) (targets []address) {
		for _, o := range p.operandsOf(functions[name]) {
			targets = append(targets, o.target)
		}
		return targets
	}
	l.wrapper = functions[isAWrapper].kind()

	types := &typeReader{module: p.module}
	g, channel := types.among(operands(makesGoroutine), "runtime.g"), types.among(operands(makesChannel), "runtime.hchan")
	l.g.size, l.channel.size = types.size(g), types.size(channel)
	for path, field := range map[string]*offset{
		"stack.lo": &l.g.stackLow, "stack.hi": &l.g.stackHigh, "stktopsp": &l.g.top, "sched.g": &l.g.self,
		"sched.sp": &l.g.sp, "sched.pc": &l.g.pc, "sched.lr": &l.g.lr, "syscallsp": &l.g.callSP, "syscallpc": &l.g.callPC,
		"waitsince": &l.g.since, "goid": &l.g.id, "parentGoid": &l.g.parent, "gopc": &l.g.createdAt, "startpc": &l.g.startedAt,
		"m": &l.g.thread, "lockedm": &l.g.lockedThread, "waiting": &l.g.waiting, "_defer": &l.g.deferred,
	} {
		*field = types.offset(g, path, wordSize)
	}
	l.g.status, l.g.reason, l.g.turns = types.offset(g, "atomicstatus", 4), types.offset(g, "waitreason", 1), types.offset(g, "trackingSeq", 1)
	l.threadID = types.offset(types.target(g, "m"), "procid", wordSize)

	deferred := types.target(g, "_defer")
	l.deferred.sp, l.deferred.function, l.deferred.next = types.offset(deferred, "sp", wordSize), types.offset(deferred, "fn", wordSize), types.offset(deferred, "link", wordSize)
	l.channel.length, l.channel.capacity = types.offset(channel, "qcount", wordSize), types.offset(channel, "dataqsiz", wordSize)
	l.channel.timer = types.offset(channel, "timer", wordSize)

	waiter, toChannel := types.target(g, "waiting"), "c"
	if _, wrapper := types.field(waiter, "c.maybeTraceablePtr.vu"); wrapper != 0 { // since Go 1.26
		toChannel = "c.maybeTraceablePtr.vu"
	}
	l.waiter.size, l.waiter.channel, l.waiter.next = types.size(waiter), types.offset(waiter, toChannel, wordSize), types.offset(waiter, "waitlink", wordSize)
	if types.err != nil {
		return l, types.err
	}

	l.goroutines, l.reasons, l.procs = p.findGoroutines(operands(listsGoroutine), l.g.self), p.findReasons(operands(printsReason)), p.findProcs(operands(preemptsProcs))
	if l.goroutines == 0 || l.reasons == 0 {
		return l, fmt.Errorf("its list of goroutines was not found: it may not have started yet")
	}
	return l, nil
}

func (p *Process) operandsOf(f *function) []operand {
	return p.machine.operands(p.space.constant(f.entry, int(f.end-f.entry)), f.entry)
}

// maxGoroutines is more than fit in any machine's memory.
const maxGoroutines = 1 << 30

// slice reads a variable that may be a slice.
func (p *Process) slice(at address) (first address, length int) {
	data := p.space.read(at, 3*wordSize)
	if data == nil || at%wordSize != 0 || word(data, wordSize) > word(data, 2*wordSize) || word(data, 2*wordSize) > maxGoroutines {
		return 0, 0
	}
	return word(data, 0), int(word(data, wordSize))
}

// findGoroutines picks the longest slice of records that point at themselves, as a g does.
func (p *Process) findGoroutines(candidates []address, self offset) (found address) {
	isGoroutine := func(element address) bool {
		g := p.space.word(element)
		return g != 0 && p.space.word(g+address(self)) == g
	}
	longest := 0
	for _, at := range candidates {
		// The middle is settled even while the list grows.
		if first, n := p.slice(at); n > longest && isGoroutine(first) && isGoroutine(first+address(n/2)*wordSize) {
			found, longest = at, n
		}
	}
	return found
}

func (p *Process) findReasons(candidates []address) address {
	for _, at := range candidates {
		if p.stringAt(at, 0) == "" && p.stringAt(at, 1) == "GC assist marking" {
			return at
		}
	}
	return 0
}

// findProcs picks a slice of records that begin with their own position, as a P does.
func (p *Process) findProcs(candidates []address) address {
	for _, at := range candidates {
		if first, n := p.slice(at); n > 0 {
			if last := p.space.read(p.space.word(first+address(n-1)*wordSize), 4); last != nil && int(int32At(last, 0)) == n-1 {
				return at
			}
		}
	}
	return 0
}

// stringAt returns a short element of an array of strings, or nothing.
func (p *Process) stringAt(array address, index uint8) string {
	const longest = 100
	header := p.space.constant(array+address(index)*2*wordSize, 2*wordSize)
	if word(header, wordSize) > longest {
		return ""
	}
	return string(p.space.constant(word(header, 0), int(word(header, wordSize))))
}

// The fields of internal/abi's Type, and of what follows it for a pointer and for a struct.
const (
	typeSize    = 0
	typeKind    = 23
	typeName    = 40
	typeElement = 48
	typeFields  = 56

	kindMask, kindPointer, kindStruct = 31, 22, 25
)

// A descriptor is the address of a type's description. 0 is none.
type descriptor address

// A typeReader reads descriptors, and keeps the first thing that it missed.
type typeReader struct {
	*module
	err error
}

func (r *typeReader) miss(what string) {
	if r.err == nil {
		r.err = fmt.Errorf("it has no %s of the usual size", what)
	}
}

func (r *typeReader) is(t descriptor, kind byte) bool {
	return t != 0 && r.space.constant(address(t)+typeKind, 1)[0]&kindMask == kind
}

// nameAt reads an abi.Name: a byte of flags, a length and the text.
func (r *typeReader) nameAt(at address) string {
	const longest = 100
	c := r.space.cursor(at + 1)
	n := min(c.uvarint(), longest)
	return string(r.space.constant(c.at, int(n)))
}

func (r *typeReader) size(t descriptor) int { return int(r.space.constantWord(address(t) + typeSize)) }

// among returns the struct type of a name.
func (r *typeReader) among(candidates []address, name string) descriptor {
	for _, at := range candidates {
		if at >= r.types && r.is(descriptor(at), kindStruct) && strings.TrimPrefix(r.nameAt(r.types+address(r.space.constant32(at+typeName))), "*") == name {
			return descriptor(at)
		}
	}
	r.miss("type " + name)
	return 0
}

// field follows a dotted path. The descriptor is 0 if there is no such field.
func (r *typeReader) field(t descriptor, path string) (offset, descriptor) {
	const mostFields, fieldSize = 500, 3 * wordSize
	if !r.is(t, kindStruct) {
		return 0, 0
	}
	name, rest, nested := strings.Cut(path, ".")
	fields := r.space.constantWord(address(t) + typeFields)
	for i := range min(r.space.constantWord(address(t)+typeFields+wordSize), mostFields) {
		field := r.space.constant(fields+i*fieldSize, fieldSize)
		if r.nameAt(word(field, 0)) != name {
			continue
		}
		at, inner := offset(word(field, 2*wordSize)), descriptor(word(field, wordSize))
		if !nested {
			return at, inner
		}
		further, inner := r.field(inner, rest)
		return at + further, inner
	}
	return 0, 0
}

// offset requires a field of a size.
func (r *typeReader) offset(t descriptor, path string, size int) offset {
	const largestType = 1 << 16
	at, field := r.field(t, path)
	if field == 0 || r.size(field) != size || at < 0 || int(at)+size > r.size(t) || r.size(t) > largestType {
		r.miss("field " + path)
	}
	return at
}

// target returns the type that a field points at.
func (r *typeReader) target(t descriptor, path string) descriptor {
	if _, field := r.field(t, path); r.is(field, kindPointer) {
		return descriptor(r.space.constantWord(address(field) + typeElement))
	}
	r.miss("pointer " + path)
	return 0
}
