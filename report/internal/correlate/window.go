package correlate

import (
	"errors"
	"fmt"
	"slices"
	"time"

	"github.com/hangreport/hangreport/collect/bundle"
	"github.com/hangreport/hangreport/internal/words"
	"github.com/hangreport/hangreport/report/internal/evidence"
)

// narrow checks the window, and drops what does not describe the time within it.
func (e *Evidence) narrow() error {
	t, w := e.Trace, e.Window
	switch {
	case w.IsZero():
		return nil
	case len(e.TraceParts) == 0:
		return errors.New("--since and --until narrow an execution trace, and there is none")
	case t == nil || t.EndsEarly && t.Until <= t.Start:
		return errors.New("the window has nothing of the trace: it ends before it begins, or before the trace does")
	case !t.HasWall && (!w.Since.At.IsZero() || !w.Until.At.IsZero()):
		return errors.New("a trace from before Go 1.25 has no time of day: give a duration from its start, such as 2.5s")
	case t.Since > t.End && t.HasWall:
		return fmt.Errorf("the trace ends before the window begins: it has %s, up to %s", words.Duration(t.Duration()), t.Wall(t.End).UTC().Format(time.RFC3339Nano))
	case t.Since > t.End:
		return fmt.Errorf("the trace ends before the window begins: it has %s", words.Duration(t.Duration()))
	}
	all := len(e.Snapshots)
	e.Snapshots = slices.DeleteFunc(e.Snapshots, func(s *evidence.Snapshot) bool {
		if s.Time.IsZero() || !t.HasWall {
			return t.EndsEarly
		}
		return s.Time.Before(t.Wall(t.Since)) || t.EndsEarly && s.Time.After(t.Wall(t.End))
	})
	if t.EndsEarly {
		e.Proc, e.Probe, e.Panics = nil, nil, nil
		if e.Manifest != nil {
			e.Manifest.Ending = &bundle.Ending{Reason: bundle.EndDetached, Time: t.Wall(t.End)}
		}
	}
	e.OutsideWindow += all - len(e.Snapshots)
	return nil
}

// clip reports whether any of a call that has ended lies in the window. One that outlasts it is open there.
func (j *joiner) clip(call *Call) bool {
	t, end := j.reader.Trace(), call.At.Add(call.Duration)
	if call.At >= t.Until || !j.window.Since.IsZero() && end < t.Since {
		return false
	}
	if end > t.Until {
		call.Open, call.Duration, call.Errno = true, t.Until.Sub(call.At), ""
	}
	return true
}
