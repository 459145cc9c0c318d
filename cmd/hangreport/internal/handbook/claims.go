package handbook

import (
	"bytes"
	"cmp"
	"errors"
	"fmt"
	"regexp"
	"slices"
	"strings"

	"github.com/hangreport/hangreport/cmd/hangreport/internal/scenario"
	"github.com/hangreport/hangreport/report"
)

// What stands in the place of a verdict that its checks do not bear out.
const (
	refuted   scenario.Verdict = "check failed"
	unchecked scenario.Verdict = "skipped"
)

// A Ruling is a claim with the verdict that this build's checks allow.
type Ruling struct {
	ID      scenario.ClaimID `json:"id"`
	Topic   scenario.Topic   `json:"topic"`
	Claim   string           `json:"claim"`
	Verdict scenario.Verdict `json:"verdict"`
	// Reality says what happens or, if the verdict does not stand, why not.
	Reality string `json:"reality"`
}

// A Judgement is a Ruling with its grounds.
type Judgement struct {
	Ruling
	Evidence []Evidence `json:"evidence"`
}

// Evidence is the checks of one scenario that bear on a claim.
type Evidence struct {
	Scenario string    `json:"scenario"`
	Checks   []Checked `json:"checks"`
}

func judge(claim scenario.Claim, lessons []*Lesson) *Judgement {
	j := &Judgement{Ruling{claim.ID, cmp.Or(claim.Topic, defaultTopic), claim.Text, claim.Verdict, claim.Reality}, []Evidence{}}
	for _, lesson := range lessons {
		e := Evidence{Scenario: lesson.Name}
		for _, arm := range lesson.Arms {
			for _, check := range arm.Checks {
				if slices.Contains(check.Claims, claim.ID) {
					e.Checks = append(e.Checks, check)
					j.weigh(check)
				}
			}
		}
		if len(e.Checks) > 0 {
			j.Evidence = append(j.Evidence, e)
		}
	}
	return j
}

func (j *Judgement) weigh(check Checked) {
	switch {
	case check.Status == scenario.Failed:
		j.Verdict, j.Reality = refuted, "The expected verdict does not hold: "+check.Detail+"."
	case check.Status == scenario.Skipped && j.Verdict != refuted:
		j.Verdict, j.Reality = unchecked, "Not checked here, since "+check.Detail+"."
	}
}

// A Verdicts is the rows of a table of claims, as a reader of the page sees them.
type Verdicts []verdictRow

type verdictRow struct {
	claim   string
	verdict scenario.Verdict
}

var tableCell = regexp.MustCompile(`\|((?:[^|\\]|\\.)*)`)

// ParseVerdicts reads a page's tables that have the columns Claim and Verdict.
func ParseVerdicts(page string) (Verdicts, error) {
	var rows Verdicts
	claim, verdict, found := -1, -1, false
	for line := range strings.Lines(page) {
		var cells []string
		for _, m := range tableCell.FindAllStringSubmatch(line, -1) {
			cells = append(cells, strings.TrimSpace(m[1]))
		}
		switch {
		case !strings.HasPrefix(line, "|"):
			claim = -1
		case claim < 0 || verdict < 0:
			claim, verdict = slices.Index(cells, "Claim"), slices.Index(cells, "Verdict")
			found = found || min(claim, verdict) >= 0
		case len(cells) > max(claim, verdict) && strings.Trim(cells[verdict], "-:") != "":
			rows = append(rows, verdictRow{cells[claim], scenario.Verdict(strings.Trim(cells[verdict], "*_"))})
		}
	}
	if !found {
		return nil, errors.New("it has no table with the columns Claim and Verdict")
	}
	return rows, nil
}

// Verdicts returns the rows that the handbook's own table of claims has.
func (h *Handbook) Verdicts(templates report.Templates) (Verdicts, error) {
	var page bytes.Buffer
	if err := templates.WritePage(&page, h.claimsPage().Page, report.Markdown); err != nil {
		return nil, err
	}
	rows, err := ParseVerdicts(page.String())
	if err != nil {
		return nil, fmt.Errorf("the template of the claims: %w", err)
	}
	return rows, nil
}

// Compare lists the committed verdicts that no longer hold, and notes those that one
// side or the other did not check. Unless fresh is whole, it may lack some claims.
func (committed Verdicts) Compare(fresh Verdicts, whole bool) (broken, notes []string) {
	now := map[string]scenario.Verdict{}
	for _, row := range fresh {
		now[row.claim] = row.verdict
	}
	for _, row := range committed {
		verdict, ok := now[row.claim]
		delete(now, row.claim)
		change := fmt.Sprintf("%q is committed as %q, and is now %q", row.claim, row.verdict, verdict)
		switch {
		case !ok && whole:
			broken = append(broken, fmt.Sprintf("%q is committed as %q, and nothing checks it now", row.claim, row.verdict))
		case !ok || verdict == row.verdict:
		case verdict == unchecked || row.verdict == unchecked && verdict != refuted:
			notes = append(notes, change)
		default:
			broken = append(broken, change)
		}
	}
	for _, row := range fresh {
		if _, isNew := now[row.claim]; isNew {
			notes = append(notes, fmt.Sprintf("%q has no committed verdict", row.claim))
		}
	}
	return broken, notes
}
