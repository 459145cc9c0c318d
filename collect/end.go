package collect

import (
	"context"
	"fmt"
	"syscall"
	"time"

	"github.com/hangreport/hangreport/collect/bundle"
	"github.com/hangreport/hangreport/collect/internal/shim"
)

const (
	// settleTime is how long the program and strace each get to follow the other out.
	settleTime = time.Second
	// dumpPatience is how long a signalled program may be silent.
	dumpPatience = 2 * time.Second
	// dumpDeadline bounds the wait for one that caught the signal and logs on.
	dumpDeadline = 15 * time.Second
)

// watch returns when the recording should end.
func (r *recording) watch(ctx context.Context) bundle.EndReason {
	var (
		timeout    <-chan time.Time
		asleep     <-chan bool
		straceDone <-chan struct{}
	)
	if r.opts.Timeout > 0 {
		timeout = time.After(r.opts.Timeout)
	}
	if r.shim != nil {
		asleep = r.shim.Asleep()
	}
	if r.tracer != nil {
		straceDone = r.tracer.Done()
	}
	for {
		select {
		case <-r.process.Exited():
			return bundle.EndExited
		case <-timeout:
			return bundle.EndTimeout
		case <-ctx.Done():
			return bundle.EndInterrupted
		case <-straceDone:
			if within(settleTime, r.process.Exited()) {
				return bundle.EndExited
			}
			// Without its tracer, each filtered call of the program fails with ENOSYS.
			return bundle.EndCollectorFailed
		case fatal := <-asleep:
			if !fatal {
				r.opts.tell("every goroutine is asleep, which the runtime does not report in a program that links C")
				continue
			}
			// With the shim gone, the runtime ends the program as it would have without us.
			r.stopSampling()
			r.shim.Finish()
		}
	}
}

// end gathers the last evidence, ends the processes and closes the bundle.
func (r *recording) end(reason bundle.EndReason) error {
	ending := bundle.Ending{Reason: reason, Time: time.Now()}
	r.stopSampling()
	switch reason {
	case bundle.EndExited:
		exit := r.process.Exit()
		ending.Time, ending.ExitCode, ending.Signal = exit.Time, exit.Code, exit.Signal
	case bundle.EndCollectorFailed:
		r.store.Note(bundle.Collector{Name: bundle.Strace, Status: bundle.Partial,
			Detail: "strace ended early, and the program cannot run on without it"})
	case bundle.EndTimeout, bundle.EndInterrupted:
		r.opts.tell("taking the last snapshot")
		if answered := r.shim != nil && r.shim.Finish(); !answered || !r.opts.wants(bundle.Profiles) {
			r.dumpBySignal()
		}
	}
	// The program goes before strace, which then logs the calls that were open.
	if r.tracer != nil && r.process.Signal(syscall.SIGKILL) == nil {
		within(settleTime, r.tracer.Done())
	}
	r.process.Close()
	if r.tracer != nil {
		r.tracer.Release()
		within(settleTime, r.tracer.Done())
	}
	var outcome shim.Outcome
	if r.shim != nil {
		// A process that the kernel will not release keeps its end of the pipe open.
		_ = r.shimPipes[1].SetReadDeadline(time.Now().Add(dumpDeadline))
		outcome = r.shim.Wait()
	}
	r.closePipes()
	if r.tracer != nil {
		<-r.tracer.Done()
	}
	r.noteShim(outcome, reason)
	if err := r.store.Close(ending); err != nil {
		return fmt.Errorf("the bundle is incomplete: %w", err)
	}
	return nil
}

func (r *recording) stopSampling() {
	if r.sampler != nil {
		r.sampler.Stop()
	}
}

// dumpBySignal has the runtime print its goroutines as it dies, which works
// even when it cannot schedule. Servers often catch SIGQUIT, and seldom SIGABRT.
func (r *recording) dumpBySignal() {
	r.stderr.divert("goroutines-signal.txt", bundle.KindSignalDump)
	for _, signal := range []syscall.Signal{syscall.SIGQUIT, syscall.SIGABRT} {
		if r.process.Signal(signal) != nil {
			return
		}
		for deadline, size := time.Now().Add(dumpDeadline), int64(-1); size < r.stderr.diverted() && time.Now().Before(deadline); {
			size = r.stderr.diverted()
			if within(dumpPatience, r.process.Exited()) {
				return
			}
		}
	}
}

// noteShim records what the profiles and the trace lack.
func (r *recording) noteShim(outcome shim.Outcome, reason bundle.EndReason) {
	note := func(name bundle.CollectorName, status bundle.CollectorStatus, detail, remedy string) {
		if r.opts.wants(name) {
			r.store.Note(bundle.Collector{Name: name, Status: status, Detail: detail, Remedy: remedy})
		}
	}
	if !outcome.Started {
		why, remedy := r.program.NoShim, ""
		if r.program.Prebuilt {
			remedy = "name the package instead of the binary"
		} else if why == "" {
			why = "the program never got past the initialisation of its imports"
		}
		note(bundle.Trace, bundle.Unavailable, why, remedy)
		if r.stderr.diverted() > 0 {
			note(bundle.Profiles, bundle.Partial, why+", so there is only the dump that a signal gave", remedy)
		} else {
			note(bundle.Profiles, bundle.Unavailable, why, remedy)
		}
		return
	}
	if r.program.Shim == shim.Portable {
		note(bundle.Trace, bundle.Partial, "this Go version's internals are unknown to the shim, so a deadlock runs on to the time-out", "")
	}
	if outcome.Finished {
		return
	}
	why := "the runtime did not answer at the end"
	if reason == bundle.EndExited || reason == bundle.EndCollectorFailed {
		why = "the program ended abruptly"
	}
	note(bundle.Profiles, bundle.Partial, why+", so the last profile is older than that", "")
	if outcome.Traced {
		note(bundle.Trace, bundle.Partial, why+", so the tail of the trace is lost", "")
	} else {
		note(bundle.Trace, bundle.Unavailable, why+", before any of the trace was written: all of it is lost", "")
	}
}

// within reports whether done closes in time.
func within(limit time.Duration, done <-chan struct{}) bool {
	select {
	case <-done:
		return true
	case <-time.After(limit):
		return false
	}
}
