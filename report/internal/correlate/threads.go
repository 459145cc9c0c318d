package correlate

import (
	"github.com/hangreport/hangreport/report/internal/evidence"
	"github.com/hangreport/hangreport/report/internal/strace"
)

// A threadMap translates the log's thread ids to the trace's, which differ across a PID namespace.
type threadMap struct {
	inner, outer map[evidence.ThreadID]evidence.ThreadID
	translated   bool
}

func newThreadMap(proc *evidence.Proc) threadMap {
	m := threadMap{inner: map[evidence.ThreadID]evidence.ThreadID{}, outer: map[evidence.ThreadID]evidence.ThreadID{}}
	if proc != nil {
		for inner, outer := range proc.HostIDs {
			m.inner[outer], m.outer[inner] = inner, outer
		}
	}
	return m
}

// learn reads a thread's own idea of its id from gettid, which each of Go's threads calls as it starts.
func (m *threadMap) learn(call *strace.Call) {
	if inner := evidence.ThreadID(call.Result); call.Name == "gettid" && inner > 0 && inner != call.Thread {
		m.inner[call.Thread], m.outer[inner] = inner, call.Thread
	}
}

func (m *threadMap) inTrace(thread evidence.ThreadID) evidence.ThreadID {
	if inner, ok := m.inner[thread]; ok {
		m.translated = true
		return inner
	}
	if _, taken := m.outer[thread]; taken {
		return 0 // the number means another thread inside
	}
	return thread
}
