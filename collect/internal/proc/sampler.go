// Package proc samples the kernel's view of a process and describes the host.
// It only reads, and the process does not notice.
package proc

import (
	"time"

	"github.com/hangreport/hangreport/collect/bundle"
	"github.com/hangreport/hangreport/collect/internal/store"
)

const (
	interval = 100 * time.Millisecond
	// budget stretches the interval, so that sampling takes one part in this many of a CPU.
	budget = 50
	// Every so many samples also have the descriptors.
	descriptorsEvery = 10
	logLimit         = 32 << 20
)

// A depth is how much a sample holds.
type depth int

const (
	threadsOnly depth = iota
	withDescriptors
	// withPeers also searches the other processes, which is slow.
	withPeers
)

// A Sampler reads /proc at intervals.
type Sampler struct {
	stop, done chan struct{}
	plan       Plan
}

// A Plan adapts sampling to the life of the process.
type Plan struct {
	// New gives the process a moment to become the program that it is to run.
	New bool
	// Brief says that it may be gone by Stop, so that peers must be found sooner.
	Brief bool
}

// A Description is a process that hangreport did not start itself.
type Description struct {
	PID     bundle.ProcessID
	Command []string
	// Env is empty where the kernel withholds it.
	Env []string
	// started tells the process from a later one with its id.
	started uint64
}

// Start samples a process until Stop.
func Start(s *store.Store, pid bundle.ProcessID, plan Plan) *Sampler {
	sampler := &Sampler{plan: plan, stop: make(chan struct{}), done: make(chan struct{})}
	source, problem := open(pid)
	if problem != nil {
		s.Note(*problem)
		close(sampler.done)
		return sampler
	}
	go sampler.run(s, source)
	return sampler
}

func (s *Sampler) run(st *store.Store, source *process) {
	defer close(s.done)
	log := st.Stream("proc.jsonl", bundle.KindProcSamples, logLimit)
	take := func(d depth) {
		if sample := source.sample(d); len(sample.Threads) > 0 {
			store.AppendSample(log, sample)
		}
	}
	var wait time.Duration
	pace := pacer{}
	if s.plan.New {
		wait = interval / 2
	}
	for n := 0; ; n++ {
		select {
		case <-s.stop:
			take(withPeers)
			log.NoteTrimming(bundle.Proc)
			if problem := source.problem(); problem != nil {
				st.Note(*problem)
			}
			return
		case <-time.After(wait):
		}
		d := withDescriptors
		if n%descriptorsEvery != 0 {
			d = threadsOnly
		} else if s.plan.Brief {
			d = withPeers
		}
		began := time.Now()
		take(d)
		wait = pace.after(d, time.Since(began))
	}
}

// A pacer holds how long the last sample of each depth took.
type pacer map[depth]time.Duration

// after returns the wait that follows a sample. One slow sample does not stretch it: on a
// busy machine that is a wait for a CPU, and would leave the rest of a short watch unsampled.
func (p pacer) after(d depth, took time.Duration) time.Duration {
	cost := min(took, p[d])
	p[d] = took
	return max(interval, budget*cost)
}

// Stop takes a last, fuller sample if the process still lives. It may be called again.
func (s *Sampler) Stop() {
	select {
	case s.stop <- struct{}{}:
		<-s.done
	case <-s.done:
	}
}
