package main

import (
	"io"
	"os"
	"regexp"
	"runtime"
	"strings"
	"time"

	"github.com/schollz/progressbar/v3"
	"golang.org/x/term"

	"github.com/hangreport/hangreport/report"
)

func isTerminal(w io.Writer) bool {
	file, ok := w.(*os.File)
	return ok && term.IsTerminal(int(file.Fd())) && os.Getenv("TERM") != "dumb"
}

var verdictWords = regexp.MustCompile(`(?m)^(HUNG|DEGRADED|NO HANG FOUND|INCONCLUSIVE)( \(\w+\))?:`)

// writeInColour writes the first screen, with its verdict marked. An old console of Windows would print the codes.
func writeInColour(w io.Writer, r *report.Report) error {
	var b strings.Builder
	_ = report.Write(&b, r, report.Text) // a Builder does not fail
	screen := b.String()
	if at := verdictWords.FindStringIndex(screen); at != nil && runtime.GOOS != "windows" {
		colour := map[report.Status]string{report.Hung: ";31", report.Degraded: ";33", report.NoHangFound: ";32"}[r.Verdict.Status]
		screen = screen[:at[0]] + "\x1b[1" + colour + "m" + screen[at[0]:at[1]] + "\x1b[0m" + screen[at[1]:]
	}
	_, err := io.WriteString(w, screen)
	return err
}

// progressBar returns a report.Options.Progress that draws on a terminal once the work proves long, and a function that erases it.
func (c console) progressBar() (progress func(done, total int64), erase func()) {
	if !isTerminal(c.stderr) {
		return nil, func() {}
	}
	const patience, steps = 300 * time.Millisecond, 1000
	var bar *progressbar.ProgressBar
	began := time.Now()
	progress = func(done, total int64) {
		if bar == nil && time.Since(began) > patience {
			bar = progressbar.NewOptions(steps, progressbar.OptionSetWriter(c.stderr), progressbar.OptionSetDescription("reading"),
				progressbar.OptionThrottle(100*time.Millisecond), progressbar.OptionSetPredictTime(false))
		}
		if bar != nil && total > 0 {
			_ = bar.Set64(done * (steps - 1) / total) // at the last step it would take no second pass
		}
	}
	return progress, func() {
		if bar != nil {
			_ = bar.Clear()
		}
	}
}
