package main

import (
	"os"
	"time"

	"github.com/schollz/progressbar/v3"
	"golang.org/x/term"
)

// progressBar returns a report.Options.Progress that draws on a terminal once the work proves long, and a function that erases it.
func (c console) progressBar() (progress func(done, total int64), erase func()) {
	if file, ok := c.stderr.(*os.File); !ok || !term.IsTerminal(int(file.Fd())) || os.Getenv("TERM") == "dumb" {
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
