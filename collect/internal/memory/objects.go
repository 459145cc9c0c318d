package memory

import (
	"maps"
	"slices"
	"strings"

	"github.com/hangreport/hangreport/collect/bundle"
)

func waitsOnChannels(state string) bool {
	return strings.HasPrefix(state, "chan ") || strings.HasPrefix(state, "select")
}

// The fields of package sync's types, which every release that is read lays out alike.
const (
	mutexState, mutexSemaphore                 = 0, 4
	rwWriterSemaphore, rwReaderSemaphore       = 8, 12
	rwReaderCount, rwReadersLeft, rwSize       = 16, 20, 24
	groupCounter, groupSemaphore               = 4, 8
	condLock, condSize                         = 8, 16
	mutexLocked                          int32 = 1
)

// syncWaits says, for each way to wait in package sync, which frame's first
// argument points into the object and how far. The runtime uses it again after
// the wait, so it is live in every release.
var syncWaits = []struct {
	state, function string
	kind            bundle.ObjectKind
	distance        address
}{
	{"sync.Mutex.Lock", "runtime.semacquire1", bundle.Mutex, mutexSemaphore},
	{"sync.RWMutex.Lock", "runtime.semacquire1", bundle.RWMutex, rwWriterSemaphore},
	{"sync.RWMutex.RLock", "runtime.semacquire1", bundle.RWMutex, rwReaderSemaphore},
	{"sync.WaitGroup.Wait", "runtime.semacquire1", bundle.WaitGroup, groupSemaphore},
	{"sync.Cond.Wait", "sync.(*Cond).Wait", bundle.Cond, 0},
}

// A syncWait says where a stack has the object that it waits on. Its kind is empty if there is none.
type syncWait struct {
	kind         bundle.ObjectKind
	frame        int
	at, distance address
}

func syncWaitOf(state string, frames []frame, lines []line) syncWait {
	for _, w := range syncWaits {
		i := slices.IndexFunc(frames, func(f frame) bool { return f.function.name == w.function })
		if i < 0 || !strings.HasPrefix(state, w.state) {
			continue
		}
		var at address
		switch f := frames[i]; {
		case len(f.args) > 0 && !f.args[0].stale:
			at = f.args[0].at
		case len(f.locals) == 1: // the compiler kept it among the variables
			at = f.variables - f.locals[0] - f.arguments
		default:
			continue
		}
		// Writers queue on the Mutex with which an RWMutex begins.
		if caller := slices.IndexFunc(lines, func(l line) bool { return !isPlumbing(l.name) }); caller > 0 && lines[caller-1].name == "sync.(*RWMutex).Lock" {
			w.kind = bundle.RWMutex
		}
		return syncWait{w.kind, i, at, w.distance}
	}
	return syncWait{}
}

// readObjects returns the state of each object that is still mapped.
func (p *Process) readObjects(awaited map[address]bundle.ObjectKind) []bundle.Object {
	byKind := map[bundle.ObjectKind][]address{}
	for at, kind := range awaited {
		byKind[kind] = append(byKind[kind], at)
	}
	objects := make([]bundle.Object, 0, len(awaited))
	for _, kind := range []struct {
		name bundle.ObjectKind
		size int
	}{{bundle.Mutex, wordSize}, {bundle.RWMutex, rwSize}, {bundle.WaitGroup, wordSize}, {bundle.Cond, condSize}, {bundle.Channel, p.layout.channel.size}} {
		addresses := byKind[kind.name]
		slices.Sort(addresses)
		for i, data := range p.space.readEach(addresses, kind.size) {
			if data != nil {
				objects = append(objects, p.describe(bundle.Object{Address: addresses[i], Kind: kind.name}, data))
			}
		}
	}
	return objects
}

func (p *Process) describe(o bundle.Object, data []byte) bundle.Object {
	switch o.Kind {
	case bundle.Channel:
		l := &p.layout.channel
		o.Length, o.Capacity, o.Timer = int(word(data, l.length)), int(word(data, l.capacity)), word(data, l.timer) != 0
	case bundle.Mutex:
		o.Locked = int32At(data, mutexState)&mutexLocked != 0
	case bundle.RWMutex:
		o.Locked = int32At(data, mutexState)&mutexLocked != 0
		// A writer makes the count negative, and counts apart the readers that it waits for.
		if o.Readers = int(int32At(data, rwReaderCount)); o.Readers < 0 {
			o.Readers = max(int(int32At(data, rwReadersLeft)), 0)
		}
	case bundle.WaitGroup:
		o.Counter = int(int32At(data, groupCounter))
	case bundle.Cond:
		o.Lock = word(data, condLock)
	}
	return o
}

// callsOnGlobals returns, for each awaited package variable that a frame's code calls package sync on,
// the last such call above the frame's line. The code has the variable's address, so the stack does not.
func (p *Process) callsOnGlobals(s *site, awaited map[address]bundle.ObjectKind) (references []bundle.Reference) {
	lines := map[address]int{}
	last, here := map[address]string{}, s.calls[len(s.calls)-1].frame.Line
	for _, o := range p.operandsOf(s.function) {
		if awaited[o.target] != bundle.Mutex {
			continue
		}
		calls := p.callsAt(s.function, o.instruction)
		i := slices.IndexFunc(calls, func(c call) bool { return strings.HasPrefix(c.name, "sync.(*Mutex).") })
		if line := calls[len(calls)-1].frame.Line; i >= 0 && i == len(calls)-2 && line < here && line > lines[o.target] {
			lines[o.target], last[o.target] = line, calls[i].name
		}
	}
	for _, object := range slices.Sorted(maps.Keys(last)) {
		references = append(references, bundle.Reference{Object: object, Call: last[object]})
	}
	return references
}
