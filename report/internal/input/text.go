package input

import (
	"cmp"
	"fmt"
	"iter"
	"slices"
	"strings"
	"time"

	"github.com/hangreport/hangreport/internal/words"
	"github.com/hangreport/hangreport/report/internal/dump"
	"github.com/hangreport/hangreport/report/internal/evidence"
	"github.com/hangreport/hangreport/report/internal/lines"
	"github.com/hangreport/hangreport/report/internal/logtext"
	"github.com/hangreport/hangreport/report/internal/schedtrace"
	"github.com/hangreport/hangreport/report/internal/strace"
)

// A text is what one pass over a text file found. One file may hold several kinds of evidence.
type text struct {
	dump.Result
	sched []evidence.SchedLine
	// straceLines counts the sure ones among the first. The join reads the log itself.
	straceLines int
	// lines counts those that are not blank, and blank the others.
	lines, blank int
	nearMiss     string
}

const (
	// A file that begins with so many of strace's lines and little else is read no further here.
	pureStrace = 1000
	// maxReversed bounds a newest-first log, which must be turned round in memory.
	maxReversed = 512 << 20
)

func (l *Loader) readText(f file) {
	t := l.scanFile(f)
	var holds []string
	if n := len(t.Snapshots); n > 0 {
		holds = append(holds, words.Count(n, "snapshot"))
	}
	if len(t.Contention) > 0 {
		holds = append(holds, "block or mutex profile")
	}
	if n := len(t.sched); n > 0 {
		holds = append(holds, words.Count(n, "schedtrace line"))
	}
	if t.straceLines > 0 {
		holds = append(holds, "strace log")
		l.set.StraceLogs = append(l.set.StraceLogs, f.Source)
	}
	if len(holds) == 0 {
		l.reject(f, cmp.Or(t.nearMiss, words.Count(t.lines, "line")+" of other text"))
		return
	}
	l.accept(f, t)
	l.set.Inputs = append(l.set.Inputs, evidence.Input{
		Name: f.Name, Holds: strings.Join(holds, ", "), Lines: t.lines + t.blank, Skipped: max(t.lines-t.Used, 0),
	})
}

// accept adds a text's findings to the set, and warns of what was wrong with them.
func (l *Loader) accept(f file, t text) {
	for _, s := range t.Snapshots {
		if s.Cut {
			l.set.Warnings.Add(s.At, fmt.Sprintf("the dump is cut: %s read, and others may be missing", words.Count(s.Count, "goroutine")))
		}
	}
	if t.Disorder > 0 && t.FirstDisorder > 0 {
		l.set.Warnings.Add(evidence.Position{File: f.Name, Line: t.FirstDisorder},
			fmt.Sprintf("lines of a stack are missing or out of order, here first (%s)", words.Count(t.Disorder, "place")))
	}
	l.set.Snapshots = append(l.set.Snapshots, t.Snapshots...)
	l.set.Contention = append(l.set.Contention, t.Contention...)
	l.set.Sched = append(l.set.Sched, t.sched...)
}

// scanFile reads a file from the top, and from the bottom if that makes more sense of it.
func (l *Loader) scanFile(f file) text {
	forward := l.scan(f.Name, l.linesOf(f, true), false)
	if forward.Disorder > 0 && len(forward.Snapshots) == 0 {
		if lenient := l.scan(f.Name, l.linesOf(f, false), true); len(lenient.Snapshots) > 0 && lenient.Disorder == 0 {
			return lenient
		}
	}
	goroutines := 0
	for _, s := range forward.Snapshots {
		goroutines += len(s.Goroutines)
	}
	if forward.Disorder == 0 || 2*forward.Disorder < goroutines {
		return forward
	}
	if f.Size > maxReversed {
		l.warn(f.Name, fmt.Sprintf("the lines seem to be newest first, and over %d MiB they are not turned round: use tac", maxReversed>>20))
		return forward
	}
	var all []string
	for _, line := range l.linesOf(f, false)(nil) {
		all = append(all, line)
	}
	if backward := l.scan(f.Name, func(skimmer) iter.Seq2[int, string] { return slices.Backward(all) }, false); backward.Disorder < forward.Disorder && len(backward.Snapshots) > 0 {
		return backward
	}
	return forward
}

// A skimmer reads whole lines in bulk from the beginning of text, whose first has the given index.
type skimmer func(text string, index int) (rest string, lines int)

// A lineSource yields lines with their index. After a blank one, it may offer those that follow to a skimmer.
type lineSource func(skimmer) iter.Seq2[int, string]

func (l *Loader) linesOf(f file, warn bool) lineSource {
	return func(skim skimmer) iter.Seq2[int, string] {
		return func(yield func(int, string) bool) {
			r, err := f.Open()
			if err != nil {
				l.warn(f.Name, withoutPath(err).Error())
				return
			}
			defer r.Close()
			reader := lines.NewReader(interruptible{l.ctx, r})
			i := 0
			for line, ok := reader.Next(); ok; line, ok = reader.Next() {
				if !yield(i, line) {
					return
				}
				if i++; line == "" && skim != nil {
					reader.Skim(func(text string) string {
						rest, n := skim(text, i)
						i += n
						return rest
					})
				}
			}
			if err := reader.Err(); err != nil && warn {
				l.set.Warnings.Add(evidence.Position{File: f.Name, Line: i + 1}, err.Error())
			}
		}
	}
}

func (l *Loader) scan(name string, all lineSource, lenient bool) (t text) {
	var (
		parsers []*dump.Parser
		sched   schedtrace.Parser
		current logtext.Line
		timeOf  = func() time.Time { return current.Time() }
		emitted int
	)
	unwrapper := logtext.New(dump.Grammar{}, func(line logtext.Line) {
		for len(parsers) <= line.Writer {
			parsers = append(parsers, dump.NewParser(name, &l.set.Stacks))
		}
		current = line
		if parsers[line.Writer].Add(dump.Line{Text: line.Text, Number: line.Number, Time: timeOf}) {
			emitted = line.Number
		}
	})
	unwrapper.Lenient = lenient
	skim := func(text string, index int) (string, int) {
		if !unwrapper.Plain() || len(parsers) != 1 {
			return text, 0
		}
		rest, goroutines, n := parsers[0].Skim(text, index+1)
		t.blank, t.lines = t.blank+goroutines, t.lines+n-goroutines
		return rest, n
	}
	for i, line := range all(skim) {
		unwrapper.Add(line, i+1)
		if line == "" {
			t.blank++
			continue
		}
		t.lines++
		switch {
		case emitted == i+1:
		case sched.Add(line):
			t.Used++
		case t.straceLines < pureStrace && strings.ContainsAny(line, "(<") && strace.Recognise(line):
			t.straceLines++
		case t.nearMiss == "" && t.lines < nearMissLines:
			t.nearMiss = nearMissByLine(line)
		}
		if t.straceLines == pureStrace && t.lines < pureStrace*11/10 && len(parsers) == 0 && strace.InItsOwnFile(line) {
			break
		}
	}
	unwrapper.Finish()
	t.sched, t.Disorder = sched.Lines, unwrapper.Unconfirmed
	for writer, parser := range parsers {
		result := parser.Finish()
		for _, s := range result.Snapshots {
			s.Writer = writer
		}
		t.Snapshots, t.Contention = append(t.Snapshots, result.Snapshots...), append(t.Contention, result.Contention...)
		t.Used, t.Disorder = t.Used+result.Used, t.Disorder+result.Disorder
		t.FirstDisorder = cmp.Or(t.FirstDisorder, result.FirstDisorder)
	}
	if len(parsers) > 1 {
		slices.SortStableFunc(t.Snapshots, func(a, b *evidence.Snapshot) int { return cmp.Compare(a.At.Line, b.At.Line) })
	}
	return t
}
