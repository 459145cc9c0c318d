package agent

import (
	"cmp"
	"slices"
	"time"

	"github.com/hangreport/hangreport/collect/bundle"
)

// tick is how late, at most, a miss is noticed.
const tick = 25 * time.Millisecond

// A stall is the tasks that were overdue at one capture, the first to be so first.
type stall struct {
	tasks []*task
	bundle.Stall
	// kept is its bundle, if it has one.
	kept *folder
}

// A patrol is the state of the goroutine that looks for misses.
type patrol struct {
	*Watchdog
	last    reading
	lastCPU time.Duration
	// nextCapture is the earliest that the rate limit allows.
	nextCapture reading
	// open holds the stalls that were captured and have not ended.
	open []*stall
}

func (w *Watchdog) patrol() {
	p := &patrol{Watchdog: w, lastCPU: processCPU()}
	defer p.closeEnded()
	for ticker := time.NewTicker(tick); ; {
		select {
		case <-w.stop:
			return
		case <-ticker.C:
		}
		p.closeEnded()
		if s := p.findStall(); s != nil {
			p.open = append(p.open, s)
			p.captureStall(s)
			p.nextCapture = p.now() + p.opts.MinInterval
		}
	}
}

// awake returns how much of the time since the last look counts. A look that comes
// late in a process that used no CPU meanwhile means that it was suspended.
func (p *patrol) awake(now reading) time.Duration {
	gap, cpu := now-p.last, processCPU()
	used := cpu - p.lastCPU
	if p.lastCPU = cpu; gap <= 2*tick {
		return gap
	}
	return min(gap, tick+used)
}

// findStall ages every task, and returns those that are overdue if it is time for a capture.
func (p *patrol) findStall() *stall {
	now := p.now()
	awake, s := p.awake(now), &stall{}
	p.last = now
	p.tasks.each(func(t *task) {
		since := reading(t.since.Load())
		if since != t.agedFrom {
			t.agedFrom, t.age = since, 0
		}
		t.age = min(t.age+awake, now-since)
		// A lasting hang must not push its own first bundle off the disk.
		if t.age <= t.deadline || now < p.nextCapture || slices.ContainsFunc(p.open, func(old *stall) bool { return old.covers(t) }) {
			return
		}
		t.ended.Store(0)
		if t.flagged.Store(true); reading(t.since.Load()) == since {
			s.tasks = append(s.tasks, t)
		}
	})
	if len(s.tasks) == 0 {
		return nil
	}
	slices.SortFunc(s.tasks, func(a, b *task) int { return cmp.Compare(a.agedFrom+a.deadline, b.agedFrom+b.deadline) })
	const listed = 100
	s.Noticed, s.Overdue, s.tasks = p.wall(now), len(s.tasks), s.tasks[:min(len(s.tasks), listed)]
	for _, t := range s.tasks {
		s.Misses = append(s.Misses, bundle.Miss{Kind: t.kind, Name: t.name, Deadline: t.deadline, Since: p.wall(t.agedFrom), Goroutine: bundle.GoroutineID(t.goroutine.Load())})
	}
	return s
}

// covers reports whether a task is one of a stall's, or has the name of one that is still stuck.
func (s *stall) covers(t *task) bool {
	return slices.ContainsFunc(s.tasks, func(own *task) bool { return own.name == t.name && own.ended.Load() == 0 })
}

// noteEnd reports whether it has just learnt when the first miss ended.
func (s *stall) noteEnd(w *Watchdog) bool {
	ended := reading(s.tasks[0].ended.Load())
	if ended == 0 || !s.Ended.IsZero() {
		return false
	}
	s.Ended = w.wall(ended)
	return true
}

func (p *patrol) closeEnded() {
	p.open = slices.DeleteFunc(p.open, func(s *stall) bool {
		if s.noteEnd(p.Watchdog) && s.kept != nil {
			_ = s.kept.saveManifest() // it may have been moved away
		}
		return !slices.ContainsFunc(s.tasks, func(t *task) bool { return t.ended.Load() == 0 })
	})
}

func (p *patrol) captureStall(s *stall) {
	const longestGap = 250 * time.Millisecond
	e := p.gather(min(s.Misses[0].Deadline/2, longestGap), nil)
	s.identify(e.firstDump)
	s.noteEnd(p.Watchdog)
	e.manifest.Stall = &s.Stall
	result := Capture{Name: s.Misses[0].Name}
	if s.kept, result.Err = p.keep(e); s.kept != nil {
		result.Dir = s.kept.dir
	}
	if p.opts.OnCapture != nil {
		defer func() { _ = recover() }()
		p.opts.OnCapture(result)
	}
}
