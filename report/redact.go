package report

import (
	"os"

	"github.com/hangreport/hangreport/report/internal/redact"
)

// Redact returns a copy of a report without source, in which home folders, host names
// and network addresses are replaced, each by the same name everywhere.
func Redact(r *Report) (*Report, error) {
	var own redact.Own
	own.Home, _ = os.UserHomeDir() // what is not known cannot be looked for
	own.Host, _ = os.Hostname()
	return redact.Report(r, own)
}
