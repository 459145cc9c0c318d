// Package handbook turns checked scenarios into pages: a Markdown and an HTML
// site, and marked regions of a user's own. It runs nothing, and reads no clock,
// so the same bundles always give the same bytes.
package handbook

import (
	"cmp"
	"slices"
	"time"

	"github.com/hangreport/hangreport/cmd/hangreport/internal/scenario"
)

// A Handbook is all that the pages show. Templates see its JSON form.
type Handbook struct {
	Schema  int            `json:"schema"`
	Machine Machine        `json:"machine"`
	Checks  scenario.Tally `json:"checks"`
	// Topics orders Lessons and Claims.
	Topics  []scenario.Topic `json:"topics"`
	Lessons []*Lesson        `json:"scenarios"`
	Claims  []*Judgement     `json:"claims"`
}

// A Machine is where and when scenarios ran. It is empty if none did.
type Machine struct {
	Go     string `json:"go"`
	System string `json:"system"`
	Kernel string `json:"kernel"`
	CPUs   int    `json:"cpus"`
	Date   string `json:"date"`
}

func machineOf(outcome *scenario.Outcome) Machine {
	if outcome.Described == nil {
		return Machine{}
	}
	m := outcome.Described.Manifest
	return Machine{m.GoVersion, m.Host.OS + "/" + m.Host.Arch, m.Host.Kernel, m.Host.CPUs, m.Started.UTC().Format(time.DateOnly)}
}

// Outcomes holds how each scenario of a build came out.
type Outcomes map[*scenario.Scenario]*scenario.Outcome

// defaultTopic is that of a scenario or a claim that names none.
const defaultTopic scenario.Topic = "Other scenarios"

// Build assembles the handbook of the scenarios that have an outcome.
func Build(catalogue *scenario.Catalogue, outcomes Outcomes) (*Handbook, error) {
	h := &Handbook{Schema: 1, Topics: []scenario.Topic{}, Lessons: []*Lesson{}, Claims: []*Judgement{}}
	for _, s := range catalogue.Scenarios {
		if outcome := outcomes[s]; outcome != nil {
			lesson, err := newLesson(s, outcome)
			if err != nil {
				return nil, err
			}
			h.Lessons, h.Machine = append(h.Lessons, lesson), cmp.Or(h.Machine, lesson.Machine)
			h.Checks.Add(outcome.Results...)
		}
	}
	for _, claim := range catalogue.Claims {
		if j := judge(claim, h.Lessons); len(j.Evidence) > 0 || claim.Verdict == scenario.Untested && h.teaches(j.Topic) {
			h.Claims = append(h.Claims, j)
			h.addTopic(j.Topic)
		}
	}
	for _, lesson := range h.Lessons {
		h.addTopic(lesson.Topic)
	}
	h.arrange()
	return h, nil
}

func (h *Handbook) teaches(topic scenario.Topic) bool {
	return slices.ContainsFunc(h.Lessons, func(l *Lesson) bool { return l.Topic == topic })
}

func (h *Handbook) addTopic(topic scenario.Topic) {
	if !slices.Contains(h.Topics, topic) {
		h.Topics = append(h.Topics, topic)
	}
}

// arrange puts the lessons in reading order, and ties each to the next and to its claims.
func (h *Handbook) arrange() {
	order := func(a, b scenario.Topic) int { return slices.Index(h.Topics, a) - slices.Index(h.Topics, b) }
	slices.SortStableFunc(h.Claims, func(a, b *Judgement) int { return order(a.Topic, b.Topic) })
	slices.SortStableFunc(h.Lessons, func(a, b *Lesson) int { return cmp.Or(order(a.Topic, b.Topic), cmp.Compare(a.order, b.order)) })
	for i := 1; i < len(h.Lessons); i++ {
		h.Lessons[i-1].Next = &h.Lessons[i].Heading
	}
	for _, lesson := range h.Lessons {
		for _, claim := range h.Claims {
			if slices.ContainsFunc(claim.Evidence, func(e Evidence) bool { return e.Scenario == lesson.Name }) {
				lesson.Claims = append(lesson.Claims, claim.Ruling)
			}
		}
	}
}
