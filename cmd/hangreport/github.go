package main

import (
	"bytes"
	"cmp"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"strings"

	"github.com/hangreport/hangreport/internal/words"
	"github.com/hangreport/hangreport/report"
)

// GitHub drops the whole of a step's summary if it is larger than this.
const maxStepSummary = 1 << 20

// The escapes of a workflow command. Printable has spelled out the line breaks.
var (
	escapeMessage  = strings.NewReplacer("%", "%25")
	escapeProperty = strings.NewReplacer("%", "%25", ":", "%3A", ",", "%2C")
)

// tellGitHub annotates the culprit's line and adds to the step's summary, under GitHub Actions.
func tellGitHub(out *output, importPath string, r *report.Report) error {
	if os.Getenv("GITHUB_ACTIONS") != "true" {
		return nil
	}
	shown, err := out.incident.dress(r)
	if err != nil {
		return err
	}
	level, properties := "warning", []string{"title=" + escapeProperty.Replace(words.Printable(importPath+": "+string(r.Verdict.Status)))}
	if r.Verdict.Status == report.Hung {
		level = "error"
	}
	if len(r.Findings) > 0 {
		at := r.Findings[0].Location
		if file, err := filepath.Rel(cmp.Or(os.Getenv("GITHUB_WORKSPACE"), "."), at.Path); err == nil && at.Path != "" && filepath.IsLocal(file) {
			properties = append([]string{"file=" + escapeProperty.Replace(words.Printable(filepath.ToSlash(file))), fmt.Sprint("line=", at.Line)}, properties...)
		}
	}
	_, _ = fmt.Fprintf(out.targetStdout(), "::%s %s::%s\n", level, strings.Join(properties, ","), escapeMessage.Replace(words.Printable(shown.Verdict.Summary)))

	path := os.Getenv("GITHUB_STEP_SUMMARY")
	if path == "" {
		return nil
	}
	var page bytes.Buffer
	if err := out.write(&page, r, report.Markdown); err != nil {
		return err
	}
	summary, err := os.OpenFile(path, os.O_WRONLY|os.O_APPEND|os.O_CREATE, 0o600)
	if err != nil {
		return err
	}
	if info, statErr := summary.Stat(); statErr == nil && info.Size()+int64(page.Len()) < maxStepSummary {
		_, err = summary.Write(append(page.Bytes(), '\n'))
	}
	return errors.Join(err, summary.Close())
}
