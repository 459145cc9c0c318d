package render

import (
	"fmt"
	"io"
	"slices"
	"strings"
	"unicode/utf8"

	"github.com/hangreport/hangreport/internal/words"
	"github.com/hangreport/hangreport/report/internal/model"
)

const (
	screenLines = 25
	screenWidth = 100
	// stepWidth leaves room for the longest Basis.
	stepWidth = screenWidth - 28
)

// Text writes the first screen: at most 25 lines that survive being pasted into a ticket.
func Text(w io.Writer, r *model.Report) error {
	head := wrap(headline(r.Verdict)+": "+r.Verdict.Summary, screenWidth, 3)
	if r.Title != "" {
		head = append(wrap(r.Title, screenWidth, 1), head...)
	}
	if r.Stall != nil {
		head = append(head, labelled("", r.Stall.Before)...)
	}
	var chain, advice, notes []string
	others := r.Findings
	if len(others) > 0 && r.Verdict.Confidence != "" {
		f := others[0]
		head, chain, others = append(head, pointers(f)...), steps(f.Chain), others[1:]
		advice = slices.Concat(labelled("Fix: ", f.Fix), labelled("Not known: ", f.Unknown), labelled("Next: ", f.Next))
	} else {
		advice = labelled("Next: ", r.Verdict.Next)
	}
	for i, f := range others {
		if i == 2 && len(others) > 3 {
			notes = append(notes, fmt.Sprintf("Also: %d more findings, in the full report.", len(others)-i))
			break
		}
		notes = append(notes, wrap(strings.TrimSuffix(fmt.Sprintf("Also (%s): %s at %s", f.Confidence, f.Kind, where(f.Location)), " at "), screenWidth, 1)...)
	}
	notes = append(cautions(r), notes...)
	foot := "Read: " + r.Read + "."
	if r.Census.Total > 0 {
		foot = census(r.Census) + ". " + foot
	}

	blocks := [][]string{head, chain, advice, notes, wrap(foot, screenWidth, 2)}
	length := func() (n int) {
		for _, block := range blocks {
			n += len(block) + min(len(block), 1)
		}
		return n - 1
	}
	// The notes give way first, down to two lines, and then the middle of the chain.
	blocks[3] = notes[:min(len(notes), max(len(notes)+screenLines-length(), 2))]
	if excess := length() - screenLines; excess > 0 && len(chain) > excess+2 {
		keep := (len(chain) - excess - 1) / 2
		blocks[1] = slices.Concat(chain[:keep], []string{"  -> ... (the full report has every step)"}, chain[keep+excess+1:])
	}
	if len(chain) > 0 && r.Findings[0].Handbook != "" && length() < screenLines {
		blocks[2] = append(advice, wrap("Handbook: "+r.Findings[0].Handbook, screenWidth, 1)...)
	}
	var paragraphs []string
	for _, block := range blocks {
		if len(block) > 0 {
			paragraphs = append(paragraphs, strings.Join(block, "\n")+"\n")
		}
	}
	_, err := io.WriteString(w, strings.Join(paragraphs, "\n"))
	return err
}

func where(f model.Frame) string {
	return strings.TrimSuffix(shortName(f.Function)+", "+position(f), ", ")
}

func pointers(f model.Finding) []string {
	var lines []string
	if at := where(f.Location); len(f.Goroutines) > 0 {
		lines = wrap(fmt.Sprintf("%s: goroutine %d, %s", pointer(f), f.Goroutines[0], at), screenWidth, 1)
	} else if f.Location.Function != "" {
		lines = wrap(pointer(f)+": "+at, screenWidth, 1)
	}
	if len(f.Victims) > 0 {
		lines = append(lines, wrap(blocked(f)+": "+victims(f.Victims), screenWidth, 3)...)
	}
	return lines
}

// pointer heads a finding's location. That of an abandoned lock is not where the fault is.
func pointer(f model.Finding) string {
	if f.Kind == model.LockAbandoned {
		return "First waiter"
	}
	return "Look at"
}

// blocked heads a finding's list of victims.
func blocked(f model.Finding) string {
	switch {
	case !f.Kind.Stalls():
		return "Affected"
	case f.AtLeast > 0:
		return "Blocked for at least " + words.Duration(f.AtLeast.Duration())
	}
	return "Blocked"
}

func steps(chain []model.Step) []string {
	var lines []string
	for i, step := range chain {
		lead := "  -> "
		if i == 0 {
			lead = "  "
		}
		for j, line := range wrap(step.Text, stepWidth-len("  -> "), 2) {
			if j == 0 {
				line = fmt.Sprintf("%-*s  %s", stepWidth, lead+line, step.Basis)
			} else {
				line = "     " + line
			}
			lines = append(lines, line)
		}
	}
	return lines
}

// cautions lists what the reader must know before trusting the verdict.
func cautions(r *model.Report) []string {
	var lines []string
	if r.Syscalls.Better != "" {
		lines = append(lines, "A log that tells more: "+r.Syscalls.Better)
	}
	for i, warning := range r.Warnings {
		if i == 2 {
			return append(lines, "And "+words.Count(len(r.Warnings)-i, "more warning")+", in the full report.")
		}
		lines = append(lines, wrap("Warning: "+warning, screenWidth, 2)...)
	}
	return lines
}

func labelled(label, text string) []string {
	if text == "" {
		return nil
	}
	return wrap(label+text, screenWidth, 2)
}

// wrap breaks text at spaces into at most limit lines.
func wrap(text string, width, limit int) []string {
	lines := []string{""}
	for word := range strings.FieldsSeq(words.Printable(text)) {
		last := &lines[len(lines)-1]
		switch {
		case *last == "":
			*last = word
		case len(lines) == limit || utf8.RuneCountInString(*last+" "+word) <= width:
			*last += " " + word
		default:
			lines = append(lines, word)
		}
	}
	for i := range lines {
		lines[i] = words.Shorten(lines[i], width+20)
	}
	return lines
}
