// Package schedtrace reads the lines of GODEBUG=schedtrace, with or without scheddetail.
package schedtrace

import (
	"regexp"
	"strconv"
	"strings"
	"time"

	"github.com/hangreport/hangreport/report/internal/evidence"
)

var (
	summaryPattern = regexp.MustCompile(`SCHED (\d{1,12})ms: (gomaxprocs=.*)`)
	detailPattern  = regexp.MustCompile(`(?:^|\s)([PMG])\d+: (?:status|p)=(.*)`)
	queuesPattern  = regexp.MustCompile(`runqueue=\d+ \[([\d ]*)\]`)
)

// A Parser gathers the lines of one file. The zero value is ready.
type Parser struct {
	Lines []evidence.SchedLine
}

// Add reports whether text is one of the scheduler's lines, after whatever prefix.
func (p *Parser) Add(text string) bool {
	if strings.Contains(text, "SCHED ") {
		if m := summaryPattern.FindStringSubmatch(text); m != nil {
			p.Lines = append(p.Lines, summary(m[1], m[2]))
			return true
		}
	}
	if len(p.Lines) == 0 || !strings.Contains(text, "=") {
		return false
	}
	m := detailPattern.FindStringSubmatch(text)
	if m == nil {
		return false
	}
	const dead = "6("
	last := &p.Lines[len(p.Lines)-1]
	if m[1] == "P" {
		last.Runnable += field(m[2], "runqsize")
	} else if m[1] == "G" && !strings.HasPrefix(m[2], dead) {
		last.Goroutines++
	}
	return true
}

func summary(milliseconds, fields string) evidence.SchedLine {
	line := evidence.SchedLine{
		Since:    time.Duration(number(milliseconds)) * time.Millisecond,
		MaxProcs: field(fields, "gomaxprocs"), IdleProcs: field(fields, "idleprocs"),
		Threads: field(fields, "threads"), IdleThreads: field(fields, "idlethreads"),
		Runnable: field(fields, "runqueue"),
	}
	if m := queuesPattern.FindStringSubmatch(fields); m != nil {
		for length := range strings.FieldsSeq(m[1]) {
			line.Runnable += number(length)
		}
	}
	return line
}

// field returns the number after " key=", or 0: the keys vary with the version of Go.
func field(fields, key string) int {
	_, rest, _ := strings.Cut(" "+fields, " "+key+"=")
	value, _, _ := strings.Cut(rest, " ")
	return number(value)
}

func number(text string) int {
	n, err := strconv.ParseUint(text, 10, 40)
	if err != nil {
		return 0
	}
	return int(n)
}
