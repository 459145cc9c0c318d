package handbook

import (
	"cmp"
	"errors"
	"fmt"
	"io/fs"
	"regexp"
	"slices"
	"strings"

	"github.com/hangreport/hangreport/cmd/hangreport/internal/scenario"
	"github.com/hangreport/hangreport/internal/files"
	"github.com/hangreport/hangreport/internal/markdown"
	"github.com/hangreport/hangreport/report"
)

// A Heading is what other pages say of a lesson.
type Heading struct {
	Name    string `json:"name"`
	Title   string `json:"title"`
	Summary string `json:"summary"`
}

// A Lesson is the page of one scenario.
type Lesson struct {
	Heading
	Topic   scenario.Topic  `json:"topic"`
	Own     bool            `json:"own"`
	Status  scenario.Status `json:"status"`
	Checks  scenario.Tally  `json:"checks"`
	Skipped string          `json:"skipped"`
	Machine Machine         `json:"machine"`
	// Opening and Closing are the author's Markdown. Closing is the last of several sections.
	Opening  string                `json:"opening"`
	Closing  string                `json:"closing"`
	Programs []scenario.SourceFile `json:"programs"`
	Arms     []Arm                 `json:"arms"`
	// Diagnosis is the first arm's verdict, if it names a cause, and Graph who waits for whom.
	Diagnosis string   `json:"diagnosis"`
	Graph     *Figure  `json:"graph"`
	Timing    []Table  `json:"timing"`
	States    []Figure `json:"states"`
	Procs     *Figure  `json:"procs"`
	// UnderStrace says that some arm ran so, though Kernel may still be empty.
	UnderStrace bool     `json:"under_strace"`
	Kernel      []Table  `json:"kernel"`
	Sequence    *Figure  `json:"sequence"`
	Claims      []Ruling `json:"claims"`
	Next        *Heading `json:"next"`

	order int
}

// An Arm is one way in which the program was run.
type Arm struct {
	Name    string    `json:"name"`
	About   string    `json:"about"`
	Command string    `json:"command"`
	Checks  []Checked `json:"checks"`
	// Quotes has the first line that each check of a log counted.
	Quotes []string `json:"quotes"`
}

// Checked is a check with how it came out.
type Checked struct {
	Arm    string             `json:"arm"`
	Says   string             `json:"says"`
	Rule   string             `json:"rule"`
	Source string             `json:"source"`
	Seen   string             `json:"seen"`
	Status scenario.Status    `json:"status"`
	Detail string             `json:"detail"`
	Claims []scenario.ClaimID `json:"claims"`
}

func newLesson(s *scenario.Scenario, outcome *scenario.Outcome) (_ *Lesson, err error) {
	l := &Lesson{
		Heading: Heading{s.Name, s.Name, s.Summary}, Topic: cmp.Or(s.Topic, defaultTopic), Own: s.Own, order: s.Order,
		Skipped: outcome.Obstacle, Machine: machineOf(outcome), Claims: []Ruling{},
	}
	l.Checks.Add(outcome.Results...)
	l.Status = l.Checks.Status()
	if l.Programs, err = s.Programs(); err != nil {
		return nil, fmt.Errorf("%s: %w", s.Name, err)
	}
	text, err := files.Text(s.Files(), "README.md")
	if err != nil && !errors.Is(err, fs.ErrNotExist) {
		return nil, fmt.Errorf("%s: %w", s.Name, err)
	}
	l.takeText(cmp.Or(text, "# "+s.Name))
	for _, arm := range s.Arms {
		l.Arms = append(l.Arms, newArm(arm, outcome))
	}

	sides := SidesOf(s, outcome)
	l.Timing, l.Kernel = sides.tables(scenario.Timing), sides.tables(scenario.Kernel)
	l.UnderStrace = len(sides.from(scenario.Kernel)) > 0
	l.States, l.Procs, l.Sequence = sides.firstAndLastStates(), sides.figure(procsDiagram), sides[:1].figure(sequenceDiagram)
	// From the timing pass, so that goroutines have the same ids as in the states.
	if r := sides[0].Timing; r != nil && (r.Verdict.Status == report.Hung || r.Verdict.Status == report.Degraded) {
		l.Diagnosis, l.Graph = withoutFolders(r.Verdict.Summary), sides[:1].figure(waitForDiagram)
	}
	return l, nil
}

func (l *Lesson) takeText(text string) {
	text = strings.TrimSpace(text)
	if rest, ok := strings.CutPrefix(text, "# "); ok {
		l.Title, text, _ = strings.Cut(rest, "\n")
	}
	var sections []int
	for line := range markdown.Lines(text) {
		if !line.Fenced && strings.HasPrefix(line.Text, "## ") {
			sections = append(sections, line.Offset)
		}
	}
	end := len(text)
	if len(sections) > 1 {
		end = sections[len(sections)-1]
	}
	l.Opening, l.Closing = strings.TrimSpace(text[:end]), text[end:]
}

func newArm(arm scenario.Arm, outcome *scenario.Outcome) Arm {
	a := Arm{Name: arm.Name, About: arm.About, Command: command(arm), Checks: []Checked{}, Quotes: []string{}}
	for _, result := range outcome.Results {
		if result.Arm != arm.Name {
			continue
		}
		c := result.Check
		a.Checks = append(a.Checks, Checked{
			Arm: arm.Name, Says: cmp.Or(c.Says, c.Rule()), Rule: c.Rule(), Source: c.Source(),
			Seen: result.Seen, Status: result.Status, Detail: result.Detail, Claims: append([]scenario.ClaimID{}, c.Claims...),
		})
		if quote := withoutFolders(result.Quote); quote != "" && !slices.Contains(a.Quotes, quote) {
			a.Quotes = append(a.Quotes, quote)
		}
	}
	return a
}

var plainWord = regexp.MustCompile(`^[\w=,./:+-]+$`)

// command returns what a shell would take to run an arm without hangreport.
func command(arm scenario.Arm) string {
	quote := func(word string) string {
		if plainWord.MatchString(word) {
			return word
		}
		return "'" + strings.ReplaceAll(word, "'", `'\''`) + "'"
	}
	var parts []string
	for _, entry := range arm.Env {
		name, value, _ := strings.Cut(entry, "=")
		parts = append(parts, name+"="+quote(value))
	}
	// Under go run, the runtime's variables would apply to the go command too.
	if parts = append(parts, "./program"); arm.FailsToBuild {
		parts[len(parts)-1] = "go build"
	}
	for _, arg := range arm.Args {
		parts = append(parts, quote(arg))
	}
	return strings.Join(parts, " ")
}

var absolutePath = regexp.MustCompile(`(^|[\s<"'(=])((?:/[^\s/<>"]+)+/)`)

// withoutFolders keeps the layout of the machine out of a page that is to be published.
func withoutFolders(text string) string {
	return absolutePath.ReplaceAllStringFunc(text, func(match string) string {
		m := absolutePath.FindStringSubmatch(match)
		if strings.HasPrefix(m[2], "/dev/") || strings.HasPrefix(m[2], "/proc/") {
			return match
		}
		return m[1] + ".../"
	})
}
