package main

import (
	"errors"
	"strings"
	"unicode/utf8"

	"github.com/spf13/cobra"

	"github.com/hangreport/hangreport/report"
)

// An incident is what the user adds to a report, and takes out of it, before it is shared.
type incident struct {
	title  string
	notes  notesFile
	redact bool
}

func (i *incident) register(command *cobra.Command) {
	flags := command.Flags()
	flags.StringVar(&i.title, "title", "", "the incident's name, for the top of the report")
	flags.Var(&i.notes, "notes", "a file of plain text to add to the report")
	flags.BoolVar(&i.redact, "redact", false, "replace home folders, host names and addresses, and leave out source")
}

func (i *incident) dress(r *report.Report) (*report.Report, error) {
	dressed := *r
	if dressed.Title, dressed.Notes = i.title, string(i.notes); i.redact {
		return report.Redact(&dressed)
	}
	return &dressed, nil
}

// A notesFile is the contents of --notes. It is read with the flags, so that a mistake costs no recording.
type notesFile string

func (*notesFile) String() string { return "" }

func (*notesFile) Type() string { return "file" }

func (n *notesFile) Set(path string) error {
	text, err := readText(path)
	if err == nil && (!utf8.ValidString(text) || strings.Contains(text, "\x00")) {
		return errors.New("it is not text in UTF-8, or in UTF-16 with a byte order mark")
	}
	*n = notesFile(strings.TrimSpace(text))
	return err
}
