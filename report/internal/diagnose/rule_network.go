package diagnose

import (
	"cmp"
	"slices"

	"github.com/hangreport/hangreport/report/internal/evidence"
	"github.com/hangreport/hangreport/report/internal/model"
)

// roundTrips lists where a client waits for the reply to a request.
var roundTrips = []string{
	"net/http.(*persistConn).roundTrip", "net/http.(*http2ClientConn).RoundTrip", "net/http.(*http2ClientConn).roundTrip",
	"golang.org/x/net/http2.(*ClientConn).RoundTrip", "golang.org/x/net/http2.(*ClientConn).roundTrip",
	"google.golang.org/grpc.invoke", "google.golang.org/grpc/internal/transport.(*writeQuota).get", "net/rpc.(*Client).Call",
}

func awaitsReply(g *goroutine) bool {
	return (g.Wait.OnChannel() || g.Wait == evidence.UnknownWait) && g.Stack.Has(roundTrips...)
}

// networkWait finds goroutines that wait on a silent peer, over a socket or a pipe.
func networkWait(q *inquiry) (found []*draft) {
	for _, group := range q.groups(func(g *goroutine) bool {
		return g.Wait == evidence.OnPoller || awaitsReply(g)
	}) {
		g := group[0]
		sure := q.matters(group) || q.stalled()
		if asked := g.Wait != evidence.OnPoller || callOf(g) == "write" || callOf(g) == "connect" || g.Stack.Has("database/sql."); !asked {
			var suspect bool
			if sure, suspect = q.judgeInput(group); !suspect || q.timed && !q.matters(group) && !q.stalled() {
				continue
			}
			if handlesRequest(g) && (g.Stack.Has("net/http.(*connReader).Read") || q.waitAt(g).InLoop) {
				continue // it reads from its own client, as a stream does
			}
		}
		d := q.stall(model.NetworkWait, sure, weightWait, group)
		d.explainConnection(g)
		d.Fix = "set a deadline: a context with a time-out, http.Client.Timeout, or SetDeadline on the connection."
		d.Unknown, d.Next = cmp.Or(d.Unknown, "why the peer is silent."), cmp.Or(d.Next, "look at the peer; ss -tnpo shows the connection's queues and timers")
		found = append(found, d)
	}
	return found
}

// explainConnection names the peer of an HTTP request, whose socket another goroutine reads.
func (d *draft) explainConnection(g *goroutine) {
	conn, ok := g.Word(g.Stack.Index("net/http.(*persistConn).roundTrip"), 0)
	if !ok {
		return
	}
	i := slices.IndexFunc(d.inquiry.program, func(reader *goroutine) bool {
		word, ok := reader.Word(reader.Stack.Index("net/http.(*persistConn).readLoop"), 0)
		return ok && word.Value == conn.Value && reader.Kernel != nil && reader.Kernel.Target != ""
	})
	if i >= 0 {
		reader := d.inquiry.program[i]
		d.step(model.FromAddresses, "on the connection that "+who(reader)+" reads")
		d.step(model.SeenByKernel, "which is "+reader.Kernel.Target)
		d.link("waits on", model.FromAddresses, resource(reader.Kernel.Target, ""))
		d.explainFarSide(reader)
	}
}
