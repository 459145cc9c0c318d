package evidence

import "time"

// A Moment is a point in a trace. The zero value is none.
type Moment struct {
	// At is a time of day. If it is zero, After counts from the trace's start.
	At    time.Time
	After time.Duration
}

// IsZero reports whether there is no moment.
func (m Moment) IsZero() bool { return m.At.IsZero() && m.After == 0 }

// In returns the moment on the clock of a trace that has just begun, or otherwise if it cannot.
func (m Moment) In(t *Trace, otherwise Instant) Instant {
	switch {
	case !m.At.IsZero() && t.HasWall:
		return t.Start.Add(min(max(m.At.Sub(t.Wall(t.Start)), -century), century))
	case m.After != 0:
		return t.Start.Add(min(m.After, century))
	}
	return otherwise
}

// century keeps an Instant from overflowing.
const century = 100 * 365 * 24 * time.Hour

// A Window narrows a trace.
type Window struct{ Since, Until Moment }

// IsZero reports whether all of the trace counts.
func (w Window) IsZero() bool { return w.Since.IsZero() && w.Until.IsZero() }
