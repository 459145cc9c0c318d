package main

import (
	"errors"
	"fmt"
	"io"
	"io/fs"
	"os"
	"path/filepath"
	"time"

	"github.com/spf13/cobra"

	"github.com/hangreport/hangreport/report"
)

// An output is where a command's report goes, and what its verdict does to the exit status.
type output struct {
	console
	format report.Format
	dir    string
	failOn report.Status
	// templates shapes every page that the command writes.
	templates report.Templates
	incident  incident
}

// templateFolder is the value of --templates. It is parsed with the flags, so that a mistake costs no recording.
type templateFolder struct{ templates *report.Templates }

func (templateFolder) String() string { return "" }

func (templateFolder) Type() string { return "folder" }

func (f templateFolder) Set(dir string) error {
	loaded, err := report.LoadTemplates(dir)
	loaded.MaxMarkdown = f.templates.MaxMarkdown
	*f.templates = loaded
	return err
}

func (f templateFolder) register(command *cobra.Command) {
	command.Flags().Var(f, "templates", "a folder of templates that replace the built-in ones")
}

// newOutput is that of a command which writes reports.
func newOutput(c console, command *cobra.Command) *output {
	o := newBareOutput(c, command)
	o.incident.register(command)
	command.Flags().Var((*byteSize)(&o.templates.MaxMarkdown), "max-size", "fit the Markdown in this many bytes, such as 65536 or 60k, by dropping sections")
	return o
}

func newBareOutput(c console, command *cobra.Command) *output {
	o := &output{console: c, format: report.Text}
	flags := command.Flags()
	flags.Var(choice[report.Format]{&o.format, []report.Format{report.Text, report.Markdown, report.HTML, report.JSON}}, "format", "what goes to standard output")
	flags.StringVarP(&o.dir, "output", "o", "", "the `folder` for report.md, report.html, report.json and any bundle")
	flags.Var(choice[report.Status]{&o.failOn, []report.Status{report.Hung, report.Degraded}}, "fail-on", "exit with status 3 on this verdict or a worse one")
	templateFolder{&o.templates}.register(command)
	return o
}

// withFolder runs a command that collects, in a new folder unless the user named one.
func (o *output) withFolder(work func() error) error {
	if o.dir != "" {
		return work()
	}
	stem := "hangreport-" + time.Now().Format("20060102-150405")
	o.dir = stem
	for n := 2; ; n++ {
		err := os.Mkdir(o.dir, 0o700)
		if err == nil {
			break
		} else if !errors.Is(err, fs.ErrExist) {
			return fmt.Errorf("%w; name a folder with -o", err)
		}
		o.dir = fmt.Sprintf("%s-%d", stem, n)
	}
	defer func() { _ = os.Remove(o.dir) }() // which succeeds only if nothing was put in it
	return work()
}

// targetStdout keeps the program's output out of a document.
func (o *output) targetStdout() io.Writer {
	if o.format == report.Text {
		return o.stdout
	}
	return o.stderr
}

// deliver writes one report and applies --fail-on.
func (o *output) deliver(r *report.Report) error {
	// What is on the screen is not lost if the disk is full, nor the files if the screen fails.
	if err := errors.Join(o.write(o.stdout, r, o.format), o.save(o.dir, r)); err != nil {
		return err
	}
	return o.gate(r)
}

func (o *output) write(w io.Writer, r *report.Report, format report.Format) error {
	r, err := o.incident.dress(r)
	if err != nil {
		return err
	}
	if format == report.Text && isTerminal(w) && os.Getenv("NO_COLOR") == "" {
		return writeInColour(w, r)
	}
	return o.templates.Write(w, r, format)
}

func (o *output) writeFiles(dir string, r *report.Report) error {
	r, err := o.incident.dress(r)
	if err != nil {
		return err
	}
	return o.templates.WriteFiles(dir, r)
}

func (o *output) save(dir string, r *report.Report) error {
	if dir == "" {
		return nil
	}
	if err := o.writeFiles(dir, r); err != nil {
		return err
	}
	where := o.stderr
	if o.format == report.Text {
		where = o.stdout
	}
	_, err := fmt.Fprintln(where, "Full report:", filepath.Join(dir, "report.html"))
	return err
}

func (o *output) gate(r *report.Report) error {
	if status := r.Verdict.Status; o.failOn != "" && (status == o.failOn || status == report.Hung) {
		return &exitError{exitTripped, fmt.Errorf("the verdict is %s", status)}
	}
	return nil
}
