package memory

import (
	"slices"
	"time"
)

// chaseTime spans a few of the scheduler's preemptions, which come every 10 to 20 ms.
const chaseTime = 60 * time.Millisecond

// chase returns those that it could not read. A goroutine that never blocks has a
// stack that can be read only in the microseconds after a preemption, so the g,
// the stack and the g again are copied in one call, over and over.
func (s *sampler) chase(pending []address) []address {
	const usualDepth, mostChased = 2048, 256
	if len(pending) > mostChased {
		return pending
	}
	size := s.layout.g.size
	before, after, last := make([]byte, size), make([]byte, size), map[address]header{}
	depth := map[address]address{}
	for deadline := time.Now().Add(chaseTime); len(pending) > 0 && time.Now().Before(deadline) && s.space.fault == nil; {
		pending = slices.DeleteFunc(pending, func(at address) bool {
			seen := last[at]
			n := int(max(min(max(depth[at], usualDepth), seen.high-seen.low), wordSize))
			s.buffer = slices.Grow(s.buffer[:0], n)
			spans := []span{{at: at, data: before}, {at: seen.high - address(n), data: s.buffer[:n]}, {at: at, data: after}}
			s.space.readSpans(spans)
			h := s.layout.header(before)
			if last[at] = h; !spans[0].ok || !h.exists() {
				return true
			}
			depth[at] = max(depth[at], address(h.stackSize()))
			// Only a turn proves that nothing ran in between, and a system call takes none.
			if h.stackSize() == 0 || h.stackSize() > n || h.high != seen.high || h.status == inCall || h.waiting != 0 || !spans[1].ok || s.layout.header(after) != h {
				return false
			}
			stack := stackCopy{h.sp, s.buffer[n-h.stackSize() : n]}
			var whole bool
			if s.frames, whole = s.unwind(s.frames[:0], h, stack); whole {
				s.add(h, 0, s.frames, stack, nil)
			}
			return whole
		})
	}
	return pending
}
