package diagnose

import (
	"fmt"

	"github.com/hangreport/hangreport/internal/words"
	"github.com/hangreport/hangreport/report/internal/evidence"
	"github.com/hangreport/hangreport/report/internal/model"
)

// pools lists where a goroutine waits for a pool to have room.
var pools = []struct {
	function, name, fix string
	// holders lists goroutines of which there is one for each item that is out.
	holders []string
}{
	{
		function: "database/sql.(*DB).conn", name: "the database/sql pool",
		fix:     "close every Rows and end every Tx, and take no second connection while holding one.",
		holders: []string{"database/sql.(*Rows).awaitDone", "database/sql.(*Tx).awaitDone"},
	},
	{function: "net/http.(*Transport).getConn", name: "the HTTP transport's pool", fix: "close every response body, or raise MaxConnsPerHost."},
	{function: "github.com/jackc/puddle", name: "the connection pool", fix: "release every connection, and take no second one while holding one."},
	{function: "golang.org/x/sync/semaphore.(*Weighted).Acquire", name: "a semaphore", fix: "release it on every path, with defer."},
}

// poolExhausted finds goroutines that wait for a pool which nobody refills.
func poolExhausted(q *inquiry) (found []*draft) {
	dialling := q.count("net/http.(*Transport).dialConn") > 0
	for _, pool := range pools {
		var waiters []*goroutine
		for _, group := range q.groups(func(g *goroutine) bool {
			i := g.Stack.Index(pool.function)
			return (g.Wait == evidence.OnSelect || g.Wait == evidence.OnReceive) && i >= 0 && i == firstOutsideRuntime(g.Stack)
		}) {
			if len(waiters) > 0 && group[0].Still > waiters[0].Still {
				waiters, group = group, waiters
			}
			waiters = append(waiters, group...)
		}
		if len(waiters) == 0 || dialling && waiters[0].Stack.Has("net/http.(*Transport).getConn") {
			continue
		}
		d := q.draft(model.PoolExhausted, likelyIf(q.stuck(waiters[0])), weightRoot)
		d.victims = waiters
		d.locate(waiters[0].Stack)
		d.markSite(waiters[0], "waits for the pool")
		d.Summary = fmt.Sprintf("%s for %s, which has nothing free.", does(waiters, "waits", "wait"), pool.name)
		d.step(model.Seen, fmt.Sprintf("%s for %s", does(waiters, "waits", "wait"), pool.name))
		d.link("", "", nodeOf(waiters, false))
		d.link("waits for", model.Seen, resource(pool.name, ""))
		if out := q.count(pool.holders...); out > 0 {
			d.step(model.FromStacks, fmt.Sprintf("%s still open", words.Count(out, "transaction or result set")))
		}
		d.Fix, d.Unknown, d.Next = pool.fix, "which code has the pool's items.", "log the pool's statistics, and look for a missing Close in "+functionOf(waiters[0])
		found = append(found, d)
	}
	return found
}

func firstOutsideRuntime(stack *evidence.Stack) int {
	for i, f := range stack.All() {
		if f.Package() != "runtime" {
			return i
		}
	}
	return -1
}

// count returns how many goroutines are in any of some functions.
func (q *inquiry) count(functions ...string) (n int) {
	for _, g := range q.program {
		if g.Stack.Has(functions...) {
			n += int(g.Count)
		}
	}
	return n
}

func likelyIf(sure bool) model.Confidence {
	if sure {
		return model.Likely
	}
	return model.Possible
}
