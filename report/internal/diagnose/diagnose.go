// Package diagnose names causes. Each rule looks at the joined evidence of one
// process, and claims the goroutines that its finding explains, so that one cause
// is one finding. A rule that cannot tell stuck from idle says "possible".
package diagnose

import (
	"cmp"
	"fmt"
	"regexp"
	"slices"

	"github.com/hangreport/hangreport/report/internal/correlate"
	"github.com/hangreport/hangreport/report/internal/evidence"
	"github.com/hangreport/hangreport/report/internal/model"
	"github.com/hangreport/hangreport/report/internal/source"
)

type goroutine = correlate.Goroutine

// A rule returns its findings, which have not claimed their goroutines yet.
type rule func(*inquiry) []*draft

// stallRules look for what does not move. They go from the roots of chains
// outwards: a lock's holder may be in a system call, whose caller's parent waits on a channel.
var stallRules = []rule{
	processStopped, wedgedRuntime,
	lockCycle, selfDeadlock, rwmutexReentry, lockHeld, lockAbandoned,
	poolExhausted, subprocessWait, cgoBlock, syscallBlock, networkWait,
	goroutineLeak, channelStuck, condStuck, waitGroupStuck, lastSuspects,
}

// measuredRules look for problems that a program has while it makes progress.
var measuredRules = []rule{timerDelay, cpuStarvation, gcPause, threadGrowth}

// Settings is what the user adds to the evidence.
type Settings struct {
	Source   *source.Index
	Ignore   []*regexp.Regexp
	Baseline []*correlate.Process
}

// A Diagnosis is the findings, most important first, and what they add up to.
type Diagnosis struct {
	Verdict  model.Verdict
	Findings []model.Finding
	// Omitted counts the lesser suspects that were left out.
	Omitted   int
	Unchecked []model.Fact
	// Process is the one that the verdict is about.
	Process *correlate.Process

	roles table[model.Role]
}

// Role returns the part that a goroutine of Process has.
func (d *Diagnosis) Role(g *goroutine) model.Role {
	switch role := d.roles.of(g); {
	case role != "":
		return role
	case g.Owner == evidence.Runtime:
		return model.OfTheRuntime
	case g.Owner == evidence.Observer:
		return model.OfTheObserver
	case g.Wait.Active():
		return model.Active
	}
	return model.Idle
}

// maxSuspects bounds the findings that are only possible: a long list of guesses helps nobody.
const maxSuspects = 5

// Diagnose runs every rule on every process.
func Diagnose(e *correlate.Evidence, settings Settings) *Diagnosis {
	var drafts []*draft
	var subject *inquiry
	for i, p := range e.Processes {
		q := newInquiry(e, p, i+1, settings)
		drafts = append(drafts, q.run()...)
		if subject == nil || len(p.Goroutines) > 0 || len(subject.process.Goroutines) == 0 {
			subject = q
		}
	}
	slices.SortStableFunc(drafts, byImportance)
	if i := slices.IndexFunc(drafts, func(d *draft) bool { return d.overdue }); i > 0 && drafts[i].tier() == drafts[0].tier() {
		drafts = slices.Concat(drafts[i:i+1], drafts[:i], drafts[i+1:])
	}
	all := len(drafts)
	if sure := slices.IndexFunc(drafts, func(d *draft) bool { return d.Confidence == model.Possible }); sure >= 0 {
		drafts = drafts[:min(len(drafts), sure+maxSuspects)]
	}
	var first *draft
	if len(drafts) > 0 {
		first, subject = drafts[0], drafts[0].inquiry
	}

	d := &Diagnosis{Process: subject.process, Omitted: all - len(drafts), Unchecked: subject.unchecked()}
	for _, found := range slices.Backward(drafts) {
		if found.inquiry == subject {
			found.assignRoles(&d.roles)
		}
	}
	for _, found := range drafts {
		d.Findings = append(d.Findings, found.finish())
	}
	d.Verdict = subject.leadWithStall(subject.verdict(drafts, d.Findings), first)
	for _, frame := range settings.Source.Mismatches {
		e.Warnings.Add(evidence.Position{File: frame.File, Line: frame.Line},
			fmt.Sprintf("the source that was found does not match the dump at %s, and was not used: give the version that was built with --source", frame.Short()))
	}
	return d
}

func (q *inquiry) run() (drafts []*draft) {
	rules := measuredRules
	if !q.endedByItself() {
		rules = slices.Concat(stallRules, measuredRules)
	}
	for _, find := range rules {
		found := find(q)
		slices.SortStableFunc(found, byImportance)
		for _, d := range found {
			if q.claim(d) {
				drafts = append(drafts, d)
			}
		}
	}
	return drafts
}

// tier orders findings: what is known to be stuck, what is measured, and then suspects.
func (d *draft) tier() int {
	switch {
	case d.Confidence == model.Possible:
		return 2
	case !d.stalls:
		return 1
	}
	return 0
}

func byImportance(a, b *draft) int {
	return cmp.Or(a.tier()-b.tier(), b.weight-a.weight, size(b.victims)+size(b.culprits)-size(a.victims)-size(a.culprits))
}

// size counts goroutines, of which a profile's record stands for many.
func size(goroutines []*goroutine) (n int) {
	for _, g := range goroutines {
		n += int(g.Count)
	}
	return n
}
