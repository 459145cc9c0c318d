package diagnose

import (
	"regexp"
	"slices"
	"strings"

	"github.com/hangreport/hangreport/report/internal/evidence"
)

// listening lists the functions in which a server waits for requests.
var listening = []string{
	"internal/poll.(*FD).Accept", "internal/poll.(*FD).ReadFrom", "internal/poll.(*FD).ReadMsg", "internal/poll.(*FD).RawRead",
}

// idleStacks lists where goroutines wait for work by design. A row matches a
// stack that has the function, above any of the application's frames.
var idleStacks = []struct {
	function string
	// unless names a function that makes the same stack a wait for someone else.
	unless string
}{
	{function: "internal/poll.(*FD).Accept"},
	{function: "internal/poll.(*FD).ReadFrom"},
	{function: "internal/poll.(*FD).ReadMsg"},
	{function: "syscall.Accept"},
	{function: "syscall.EpollWait"},
	{function: "syscall.Kevent"},
	{function: "golang.org/x/sys/unix.Accept"},
	{function: "golang.org/x/sys/unix.EpollWait"},
	{function: "golang.org/x/sys/unix.Kevent"},
	{function: "net/http.(*persistConn).readLoop"},
	{function: "net/http.(*persistConn).writeLoop", unless: "internal/poll.(*FD).Write"},
	{function: "net/http.(*connReader).backgroundRead"},
	{function: "net/http.(*conn).serve", unless: "net/http.serverHandler.ServeHTTP"},
	{function: "net/http.(*http2serverConn).serve"},
	{function: "net/http.(*http2serverConn).readFrames"},
	{function: "net/http.(*http2ClientConn).readLoop"},
	{function: "net/http/pprof."},
	{function: "golang.org/x/net/http2.(*serverConn).serve"},
	{function: "golang.org/x/net/http2.(*serverConn).readFrames"},
	{function: "golang.org/x/net/http2.(*ClientConn).readLoop"},
	{function: "google.golang.org/grpc/internal/transport.(*controlBuffer).get"},
	{function: "google.golang.org/grpc/internal/transport.(*http2Client).keepalive"},
	{function: "google.golang.org/grpc/internal/transport.(*http2Client).reader"},
	{function: "google.golang.org/grpc/internal/transport.(*http2Server).keepalive"},
	{function: "google.golang.org/grpc/internal/transport.(*http2Server).HandleStreams"},
	{function: "google.golang.org/grpc/internal/transport.(*recvBufferReader).", unless: "google.golang.org/grpc.invoke"},
	{function: "google.golang.org/grpc/internal/grpcsync.(*CallbackSerializer).run"},
	{function: "github.com/fsnotify/fsnotify."},
	{function: "database/sql.(*DB).connectionOpener"},
	{function: "database/sql.(*DB).connectionCleaner"},
	{function: "database/sql.(*Rows).awaitDone"},
	{function: "database/sql.(*Tx).awaitDone"},
	{function: "context.(*cancelCtx).propagateCancel"},
	{function: "context.propagateCancel"},
	{function: "os/signal.NotifyContext"},
	{function: "os/exec.(*Cmd).watchCtx"},
	{function: "os/exec.(*Cmd).Start"},
	{function: "os/exec.(*Cmd).writerDescriptor"},
	{function: "net/http/httptest.(*Server).goServe"},
	{function: "runtime/pprof.profileWriter"},
	{function: "testing.(*T).Parallel"},
	{function: "testing.(*T).Run"},
	{function: "testing.(*B).run"},
	{function: "testing.(*F).Fuzz"},
	{function: "testing.tRunner.func"},
	{function: "testing.runTests"},
}

// idleness knows what waits by design: from the table, and from the user.
type idleness struct {
	ignore []*regexp.Regexp
	// baseline counts a healthy process's goroutines by where they wait. It leaves out lines, which move between builds.
	baseline map[waitPlace]int
	excuses  map[*evidence.Stack]bool
}

type waitPlace struct {
	function string
	wait     evidence.Wait
}

func placeOf(g *goroutine) waitPlace {
	if site := g.Stack.Site(); site != nil {
		return waitPlace{site.Function, g.Wait}
	}
	return waitPlace{}
}

func newIdleness(settings Settings) idleness {
	i := idleness{ignore: settings.Ignore, baseline: map[waitPlace]int{}, excuses: map[*evidence.Stack]bool{}}
	for _, p := range settings.Baseline {
		for _, g := range p.Goroutines {
			i.baseline[placeOf(g)] += int(g.Count)
		}
	}
	return i
}

// excused reports whether a goroutine's wait is no symptom. It can still be named as a lock's holder.
func (q *inquiry) excused(g *goroutine) bool {
	excused, known := q.excuses[g.Stack]
	if !known {
		// A healthy process has contention too, so only the user can excuse a wait for a lock.
		excused = q.ignored(g.Stack) || !g.Wait.OnLock() && (isIdleStack(g.Stack) || q.asInBaseline(g))
		q.excuses[g.Stack] = excused
	}
	return g.Missed == nil && (excused || g.Wait == evidence.OnNothing)
}

func (i idleness) ignored(stack *evidence.Stack) bool {
	return slices.ContainsFunc(i.ignore, func(pattern *regexp.Regexp) bool {
		return slices.ContainsFunc(stack.All(), func(f *evidence.Frame) bool { return pattern.MatchString(f.Function) })
	})
}

// asInBaseline allows a group to be somewhat larger than it was.
func (q *inquiry) asInBaseline(g *goroutine) bool {
	const slack = 10
	healthy := q.baseline[placeOf(g)]
	if healthy == 0 {
		return false
	}
	now := 0
	for _, other := range q.program {
		if placeOf(other) == placeOf(g) {
			now += int(other.Count)
		}
	}
	return now <= 2*healthy+slack
}

func isIdleStack(stack *evidence.Stack) bool {
	for _, f := range stack.All() {
		name := f.Function
		if _, vendored, ok := strings.Cut(name, "/vendor/"); ok {
			name = vendored
		}
		for _, row := range idleStacks {
			if strings.HasPrefix(name, row.function) {
				return row.unless == "" || !stack.Has(row.unless)
			}
		}
		if f.Origin == evidence.Application {
			break
		}
	}
	return false
}

// waitsForWork reports whether a wait has the shape of a worker's: a receive
// at the top of a loop or, without source, in a stack that is shallow.
func (q *inquiry) waitsForWork(g *goroutine) bool {
	if g.Wait != evidence.OnReceive && g.Wait != evidence.OnSelect && g.Wait != evidence.OnCond || awaitsReply(g) || g.Missed != nil {
		return false
	}
	if w := q.waitAt(g); w.Known || w.Timed {
		return w.InLoop || w.Timed || w.Parked
	}
	const shallow = 3
	own := 0
	for _, f := range g.Stack.All() {
		if f.Origin != evidence.Library {
			own++
		}
	}
	return own <= shallow && !q.isEntrusted(g)
}

// isEntrusted reports whether somebody outside the process waits for a goroutine to finish.
func (q *inquiry) isEntrusted(g *goroutine) bool {
	return isMain(g) || runsTest(g) || handlesRequest(g) || g.Missed != nil
}

func isMain(g *goroutine) bool {
	return g.ID == evidence.MainGoroutine || g.Stack.Entry() != nil && g.Stack.Entry().Function == "main.main"
}

func runsTest(g *goroutine) bool { return g.Stack.Does(evidence.Testing) && !isMain(g) }

func handlesRequest(g *goroutine) bool { return g.Stack.Does(evidence.Serving) }
