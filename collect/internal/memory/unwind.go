package memory

import "github.com/hangreport/hangreport/collect/bundle"

// A stackCopy is the used part of one goroutine's stack, from its stack pointer up.
type stackCopy struct {
	low  address
	data []byte
}

// value returns an integer of a size, or 0 outside the copy.
func (c stackCopy) value(at, size address) address {
	if !c.has(at) {
		return 0
	}
	value := word(c.data, offset(at-c.low))
	if size < wordSize {
		value &= 1<<(8*size) - 1
	}
	return value
}

func (c stackCopy) has(at address) bool {
	return at >= c.low && at-c.low+wordSize <= address(len(c.data))
}

func (c stackCopy) word(at address) address { return c.value(at, wordSize) }

// A frame is one function's part of a stack.
type frame struct {
	*site
	// variables is the upper end of its locals, and arguments the lower end of its arguments.
	sp, variables, arguments address
}

// unwind walks a stack by the sizes of its frames, as the runtime does. A stack
// that changed while it was copied does not end exactly at its top, in runtime.goexit.
func (p *Process) unwind(frames []frame, g header, stack stackCopy) (_ []frame, whole bool) {
	key, sp, link := siteKey{pc: g.pc}, stack.low, g.lr
	for first := true; ; first = false {
		s := p.siteAt(key)
		if s == nil || s.switches && !first {
			return frames, false
		}
		f := frame{site: s, sp: sp, variables: sp + s.size, arguments: sp + s.size + wordSize}
		if s.size > 0 {
			f.variables -= wordSize // the saved frame pointer
		}
		if frames = append(frames, f); s.outermost {
			return frames, sp == g.top && s.function.name == "runtime.goexit"
		}
		if !p.machine.linkRegister {
			key, sp = siteKey{stack.word(sp + s.size), s.injected}, f.arguments
			continue
		}
		if link == 0 || first && s.size > 0 {
			link = stack.word(sp)
		}
		if s.size == 0 && link == key.pc {
			return frames, false
		}
		key, sp, link = siteKey{link, s.injected}, sp+s.size, 0
		if s.injected { // the signal handler saved the link register before it faked the call
			saved := stack.word(sp)
			if sp += 2 * wordSize; p.siteAt(key) != nil && p.siteAt(key).size == 0 {
				link = saved
			}
		}
	}
}

// A lead is a pointer in a stack. It becomes a bundle.Reference if some goroutine waits on its target.
type lead struct {
	goroutine int
	bundle.Reference
}

// leadsIn calls add for each live pointer of a frame, and for the first that each of its pending defers has captured.
func (p *Process) leadsIn(f frame, stack stackCopy, records []deferRecord, add func(bundle.Reference)) {
	for _, at := range f.locals {
		add(bundle.Reference{Object: stack.word(f.variables - at)})
	}
	for _, at := range f.pointerArgs {
		add(bundle.Reference{Object: stack.word(f.arguments + at)})
	}
	deferred := func(closure address) {
		if closure != 0 {
			add(bundle.Reference{Object: p.wordFor(stack, closure+wordSize), Deferred: true, Call: p.calledBy(p.wordFor(stack, closure))})
		}
	}
	if f.deferBits != 0 {
		for slot, pending := f.variables-f.deferSlots, stack.value(f.variables-f.deferBits, 1); pending != 0; slot, pending = slot+wordSize, pending>>1 {
			if pending&1 != 0 {
				deferred(stack.word(slot))
			}
		}
	}
	for _, record := range records {
		if record.sp == f.sp {
			deferred(record.closure)
		}
	}
}

// wordFor reads from the copy what is on the stack, and from the process what is on the heap.
func (p *Process) wordFor(stack stackCopy, at address) address {
	if stack.has(at) {
		return stack.word(at)
	}
	return p.space.word(at)
}

// A deferRecord is a defer that the compiler did not open-code, such as one in a loop or under -race.
type deferRecord struct{ sp, closure address }

func (p *Process) deferRecords(g header, stack stackCopy) (records []deferRecord) {
	const most = 64
	l := &p.layout.deferred
	for at := g.deferred; at != 0 && len(records) < most; at = p.wordFor(stack, at+address(l.next)) {
		records = append(records, deferRecord{p.wordFor(stack, at+address(l.sp)), p.wordFor(stack, at+address(l.function))})
	}
	return records
}

// calledBy names what a deferred closure calls, if it is the compiler's wrapper of one call.
func (p *Process) calledBy(code address) string {
	name, known := p.wrapped[code]
	if known {
		return name
	}
	if wrapper := p.module.find(code); wrapper != nil && wrapper.entry == code && wrapper.data(wrapperTarget) != 0 {
		if target := p.module.find(p.module.text + address(p.space.constant32(wrapper.data(wrapperTarget)))); target != nil {
			name = printedName(target.name)
		}
	}
	p.wrapped[code] = name
	return name
}
