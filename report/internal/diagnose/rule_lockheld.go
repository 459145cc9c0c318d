package diagnose

import (
	"cmp"
	"fmt"
	"slices"

	"github.com/hangreport/hangreport/report/internal/evidence"
	"github.com/hangreport/hangreport/report/internal/model"
)

// lockHeld finds goroutines that queue behind a holder which is blocked or busy elsewhere.
func lockHeld(q *inquiry) []*draft {
	var all copies
	for _, k := range q.lockGraph().held {
		u := k.root
		holder := u.holder.g
		confidence, slow := q.judgeHolder(u)
		if confidence == "" {
			continue
		}
		all.add(functionOf(holder)+at(holder.Stack.Site()), confidence, []*goroutine{holder}, k.victims, func(confidence model.Confidence) *draft {
			d := q.draft(model.LockHeld, confidence, weightLock, holder)
			d.Summary = fmt.Sprintf("%s for %s, %s by %s, which is %s.", does(k.victims, "waits", "wait"), lockName(u),
				map[grade]string{weak: "perhaps held", fair: "probably held", good: "held", exact: "held"}[u.holder.grade], who(holder), q.doing(holder))
			if len(k.victims) > len(u.waits) {
				d.Summary = fmt.Sprintf("%s behind %s, which %s %s and is %s.", does(k.victims, "waits", "wait"), who(holder),
					map[bool]string{true: "holds", false: "seems to hold"}[u.holder.grade >= good], lockName(u), q.doing(holder))
			}
			d.link("", "", nodeOf(u.goroutines(), false))
			d.tellQueue(u)
			if u.first().forReaders {
				d.explainObject(u.first().g)
			}
			d.tellHolder(u, false)
			d.markSite(holder, "and is "+q.doing(holder))
			d.explainWait(holder, "which is")
			d.Fix, d.Next = holderFix(holder), cmp.Or(d.Next, q.addSource(), q.moreEvidence())
			switch {
			case slow:
				d.Summary, d.Unknown = d.Summary+" The lock changes hands, so it is slow and not stuck.", "whether the queue drains."
			case u.holder.grade < good:
				d.Unknown = "who really holds the lock: a Mutex records no owner."
			default:
				d.Unknown = cmp.Or(d.Unknown, "what would end the holder's own wait.")
			}
			if confidence == model.Likely && u.holder.grade >= good {
				d.citeRuntime(q.deadlocked, holder)
			}
			return d
		})
	}
	return all.merged()
}

// judgeHolder tells a lock that is stuck from one that is only busy. No confidence means no finding.
func (q *inquiry) judgeHolder(u *queue) (confidence model.Confidence, slow bool) {
	holder, oldest := u.holder.g, u.first().g
	waited := q.age(oldest)
	blocked := !holder.Wait.Active() && holder.Wait != evidence.Sleeping
	// If the holder queued for a lock after the oldest waiter began to, this one has changed hands since.
	slow = holder.Life == nil && holder.Moved && waited != long || holder.Queued && q.age(holder) != long || holder.Life != nil && oldest.Life != nil && q.age(holder) != long &&
		slices.ContainsFunc(holder.Life.Recent, func(s evidence.Span) bool {
			return s.Wait.OnLock() && s.End > oldest.Life.Now.Start+evidence.Instant(shortestStall/3)
		})
	switch {
	case q.age(holder) == long && (waited != fresh || u.holder.grade >= good), waited == long && !slow && !u.live:
	case blocked && q.stuck(holder) && q.stuck(oldest):
	case blocked && q.age(holder) == lingering && waited == lingering:
	case waited == fresh, u.live && waited != long, slow && waited != long && q.Trace == nil:
		return "", false
	default:
		return model.Possible, slow
	}
	return likelyIf(u.holder.grade > weak), false
}

func holderFix(holder *goroutine) string {
	switch {
	case holder.Wait.OnChannel() && !awaitsReply(holder):
		return "never use a channel under the lock: unlock first, since the other side may need the lock too."
	case holder.Wait == evidence.OnWaitGroup, holder.Wait == evidence.OnCond:
		return "unlock before waiting for other goroutines, since they may need the lock."
	case holder.Wait.Active(), holder.Wait == evidence.Sleeping:
		return "do the slow part outside the lock, and bound any loop under it."
	}
	return "do the I/O outside the lock, or give it a deadline."
}
