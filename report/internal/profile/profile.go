// Package profile reads pprof's protobuf profiles.
package profile

import (
	"errors"
	"fmt"
	"math"
	"regexp"
	"time"

	"github.com/google/pprof/profile"

	"github.com/hangreport/hangreport/report/internal/evidence"
)

// ErrNotProfile reports that the data is something else.
var ErrNotProfile = errors.New("not a pprof profile")

// Read decodes an uncompressed profile: of goroutines or of leaks, which gives a
// snapshot, or of blocking or mutexes, which gives contention.
func Read(name string, data []byte, stacks *evidence.Stacks) (*evidence.Snapshot, []evidence.Contention, error) {
	p, err := profile.ParseUncompressed(data)
	if err != nil || len(p.SampleType) == 0 || p.CheckValid() != nil {
		return nil, nil, ErrNotProfile
	}
	switch kind := p.SampleType[len(p.SampleType)-1].Type; kind {
	case "goroutine", "goroutines", "goroutineleak":
		s := &evidence.Snapshot{At: evidence.Position{File: name}, Cause: evidence.Requested, Aggregated: true, LeaksOnly: kind == "goroutineleak"}
		if p.TimeNanos != 0 {
			s.Time = time.Unix(0, p.TimeNanos)
		}
		for _, sample := range p.Sample {
			if n := sample.Value[len(sample.Value)-1]; n > 0 && n <= math.MaxInt32 {
				s.Count += int(n)
				s.Goroutines = append(s.Goroutines, evidence.Goroutine{Stack: stackOf(sample, stacks), Count: int32(n), Leaked: s.LeaksOnly})
			}
		}
		if s.Count == 0 && !s.LeaksOnly {
			return nil, nil, errors.New("a goroutine profile with no goroutines in it")
		}
		return s, nil, nil
	case "delay":
		var waits []evidence.Contention
		for _, sample := range p.Sample {
			delay := time.Duration(sample.Value[len(sample.Value)-1])
			waits = append(waits, evidence.Contention{Stack: stackOf(sample, stacks), Count: sample.Value[0], Delay: delay})
		}
		if len(waits) == 0 {
			return nil, nil, errors.New("an empty block or mutex profile: runtime.SetBlockProfileRate and SetMutexProfileFraction turn them on")
		}
		return nil, waits, nil
	case "inuse_space", "alloc_space":
		return nil, nil, errors.New("a heap profile, which shows memory and not what goroutines wait for")
	case "cpu":
		return nil, nil, errors.New("a CPU profile, which leaves out the goroutines that wait")
	default:
		return nil, nil, fmt.Errorf("a pprof profile of %.40q, not of goroutines", kind)
	}
}

// typeArguments are spelled out only in a profile. A dump and a trace have "[...]".
var typeArguments = regexp.MustCompile(`\[.*\]`)

func stackOf(sample *profile.Sample, stacks *evidence.Stacks) *evidence.Stack {
	var frames []*evidence.Frame
	for _, location := range sample.Location {
		for _, line := range location.Line {
			if line.Function != nil {
				frames = append(frames, stacks.Frame(typeArguments.ReplaceAllString(line.Function.Name, "[...]"), line.Function.Filename, int(line.Line)))
			}
		}
	}
	return stacks.Stack(frames)
}
