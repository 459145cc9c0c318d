// Package samples reads a bundle's samples of /proc and of the runtime.
package samples

import (
	"cmp"
	"encoding/json"
	"errors"
	"fmt"
	"io"

	"github.com/hangreport/hangreport/collect/bundle"
	"github.com/hangreport/hangreport/report/internal/evidence"
)

// ReadProc adds the samples in r to p. On an error, p has those before it.
func ReadProc(r io.Reader, p *evidence.Proc) error {
	return each(r, func(sample bundle.ProcSample) { addProc(p, sample) })
}

// ReadRuntime adds the samples in r to p. On an error, p has those before it.
func ReadRuntime(r io.Reader, p *evidence.Probe) error {
	return each(r, func(sample bundle.RuntimeSample) {
		p.Last = sample
		p.Lateness.Add(sample.ProbeLate)
		p.GoroutineCounts = append(p.GoroutineCounts, evidence.Count{Time: sample.Time, N: sample.Goroutines})
	})
}

func each[T bundle.ProcSample | bundle.RuntimeSample](r io.Reader, add func(T)) error {
	decoder := json.NewDecoder(r)
	for n := 1; ; n++ {
		var sample T
		if err := decoder.Decode(&sample); errors.Is(err, io.EOF) {
			return nil
		} else if err != nil {
			return fmt.Errorf("sample %d and any after it are unreadable: %w", n, err)
		}
		add(sample)
	}
}

func addProc(p *evidence.Proc, sample bundle.ProcSample) {
	if p.Samples++; p.Samples == 1 {
		p.First, p.HostIDs = sample.Time, map[evidence.ThreadID]evidence.ThreadID{}
	}
	previous := p.Last
	p.Last = sample.Time
	p.ThreadCounts = append(p.ThreadCounts, evidence.Count{Time: sample.Time, N: len(sample.Threads)})

	before := map[evidence.ThreadID]*evidence.Thread{}
	for _, thread := range p.Threads {
		before[thread.ID] = thread
	}
	p.Threads = nil
	for _, now := range sample.Threads {
		thread := &evidence.Thread{Thread: now, SameSince: sample.Time, RanAfter: previous}
		if old := before[now.ID]; old != nil {
			p.CPU += now.CPU - old.CPU
			p.RunQueue += now.RunQueue - old.RunQueue
			if slept(old.Thread, now) {
				thread.SameSince, thread.RanAfter = old.SameSince, old.RanAfter
			}
		}
		if now.InnerID != 0 {
			p.HostIDs[now.InnerID] = now.ID
		}
		p.Threads = append(p.Threads, thread)
	}
	if sample.Descriptors != nil {
		if p.Cgroup = *cmp.Or(sample.Cgroup, &bundle.Cgroup{}); p.Descriptors == nil {
			p.FirstCgroup = p.Cgroup
		}
		p.Descriptors = map[bundle.FD]*bundle.Descriptor{}
		for i, d := range sample.Descriptors {
			p.Descriptors[d.FD] = &sample.Descriptors[i]
		}
	}
}

// slept reports whether a thread stayed in one call. A loop makes the same call
// with the same arguments, but is given a CPU in between.
func slept(before, now bundle.Thread) bool {
	same := before.Call != nil && now.Call != nil && *before.Call == *now.Call || before.State == now.State && (now.State == "D" || now.State == "t")
	return same && before.Slices == now.Slices && before.CPU == now.CPU
}
