package main

import (
	"bufio"
	"errors"
	"fmt"
	"io"
	"os"
	"time"

	"golang.org/x/exp/trace"
)

// writeStrace writes the log that strace would for a trace's reads. The real one needs a quarter of an hour for a gigabyte.
func writeStrace(r io.Reader) error {
	const arguments, result = `read(7</dev/zero<char 1:5>>, `, `""..., 131072) = 131072`
	// A call lies well inside its goroutine's interval.
	const margin = time.Microsecond
	var (
		out     = bufio.NewWriter(os.Stdout)
		offset  int64
		began   = map[trace.ThreadID]trace.Time{}
		reading = map[trace.Stack]bool{}
		// open is the thread whose line is not ended yet.
		open trace.ThreadID
	)
	beginLine := func(e trace.Event) {
		if open != 0 {
			_, _ = out.WriteString(" <unfinished ...>\n") // Flush reports a failure
		}
		at := int64(e.Time()) + offset + int64(margin)
		_, _ = fmt.Fprintf(out, "%d %d.%09d ", e.Thread(), at/1e9, at%1e9)
	}
	err := eachEvent(r, func(e trace.Event) {
		if e.Kind() == trace.EventSync && e.Sync().ClockSnapshot != nil {
			clock := e.Sync().ClockSnapshot
			offset = clock.Wall.UnixNano() - int64(clock.Trace)
		}
		if e.Kind() != trace.EventStateTransition || e.StateTransition().Resource.Kind != trace.ResourceGoroutine {
			return
		}
		from, to := e.StateTransition().Goroutine()
		switch start := began[e.Thread()]; {
		case from == trace.GoRunning && to == trace.GoSyscall && isRead(e.Stack(), reading):
			beginLine(e)
			_, _ = out.WriteString(arguments)
			began[e.Thread()], open = e.Time(), e.Thread()
		case from == trace.GoSyscall && to != from && start != 0:
			if open != e.Thread() {
				beginLine(e)
				_, _ = out.WriteString("<... read resumed>")
			}
			_, _ = fmt.Fprintf(out, "%s <%.9f>\n", result, max(e.Time().Sub(start)-2*margin, 0).Seconds())
			began[e.Thread()], open = 0, 0
		}
	})
	return errors.Join(err, out.Flush())
}

func isRead(stack trace.Stack, known map[trace.Stack]bool) bool {
	if _, seen := known[stack]; !seen {
		clear(known) // a key keeps its whole generation alive
		for frame := range stack.Frames() {
			known[stack] = known[stack] || frame.Func == "syscall.read"
		}
	}
	return known[stack]
}
