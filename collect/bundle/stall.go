package bundle

import "time"

// A Stall is why a watchdog made a bundle.
type Stall struct {
	Noticed time.Time `json:"noticed"`
	// Misses has the first that was due first. Overdue counts them with those that are not listed.
	Misses  []Miss `json:"misses"`
	Overdue int    `json:"overdue"`
	// Ended is when the first went on. It is zero if the watchdog has not seen that.
	Ended time.Time `json:"ended,omitzero"`
}

// A Miss is a deadline that has passed.
type Miss struct {
	Kind     MissKind      `json:"kind"`
	Name     string        `json:"name"`
	Deadline time.Duration `json:"deadline_ns"`
	// Since is the last beat, or the operation's start.
	Since time.Time `json:"since"`
	// Goroutine is the operation's, or one that beat lately. It is 0 if it is not known.
	Goroutine GoroutineID `json:"goroutine,omitempty"`
}

// A MissKind is what had a deadline.
type MissKind string

// The kinds of Miss.
const (
	Heartbeat MissKind = "heartbeat"
	Operation MissKind = "operation"
)
