package dump

import (
	"slices"
	"strconv"
	"strings"
	"time"

	"github.com/hangreport/hangreport/report/internal/evidence"
)

// An openProfile is a debug=1 profile being read: of goroutines if snapshot is
// set, and otherwise of contention.
type openProfile struct {
	snapshot *evidence.Snapshot
	// total is the count that the header announced.
	total           int
	cyclesPerSecond float64

	inRecord      bool
	count, cycles int64
	frames        []*evidence.Frame
}

func (p *Parser) addToProfile(line Line) bool {
	if p.beginProfile(line) {
		return true
	}
	o, text := p.profile, line.Text
	if o == nil {
		return false
	}
	if m := profileFrame.FindStringSubmatch(text); m != nil && o.inRecord {
		if number, _ := strconv.Atoi(m[3]); m[1] != "" && len(o.frames) < maxFrames {
			o.frames = append(o.frames, p.stacks.Frame(m[1], m[2], number))
		}
		return true
	}
	if m := recordLine.FindStringSubmatch(text); m != nil {
		p.endRecord()
		o.inRecord = true
		if o.snapshot != nil {
			o.count, _ = strconv.ParseInt(m[1], 10, 32)
		} else {
			o.cycles, _ = strconv.ParseInt(m[1], 10, 64)
			o.count, _ = strconv.ParseInt(m[2], 10, 64)
		}
		return true
	}
	if rate, ok := strings.CutPrefix(text, cyclesPrefix); ok {
		o.cyclesPerSecond, _ = strconv.ParseFloat(rate, 64)
		return true
	}
	if strings.Contains(text, " profile: ") { // of another kind, whose records look the same
		p.endProfile()
	}
	return strings.HasPrefix(text, "# labels: ") || strings.HasPrefix(text, "sampling period=")
}

func (p *Parser) beginProfile(line Line) bool {
	var next openProfile
	if strings.HasPrefix(line.Text, "goroutine") && strings.Contains(line.Text, " profile: ") {
		m := profileHeader.FindStringSubmatch(line.Text)
		if m == nil {
			return false
		}
		next.total, _ = strconv.Atoi(m[2])
		next.snapshot = &evidence.Snapshot{
			At: evidence.Position{File: p.file, Line: line.Number}, Cause: evidence.Requested, Aggregated: true, LeaksOnly: m[1] != "",
		}
		if line.Time != nil {
			next.snapshot.Time = line.Time()
		}
	} else if line.Text[0] != '-' || !slices.Contains(contentionHeaders, line.Text) {
		return false
	}
	p.endGoroutine()
	p.endDump()
	p.endProfile()
	p.profile = &next
	return true
}

func (p *Parser) endRecord() {
	o := p.profile
	if !o.inRecord {
		return
	}
	stack := p.stacks.Stack(o.frames)
	o.inRecord, o.frames = false, o.frames[:0]
	if s := o.snapshot; s != nil && o.count > 0 {
		s.Count += int(o.count)
		s.Goroutines = append(s.Goroutines, evidence.Goroutine{Stack: stack, Count: int32(o.count), Leaked: s.LeaksOnly})
	} else if s == nil && o.cyclesPerSecond >= 1 {
		delay := time.Duration(min(float64(o.cycles)/o.cyclesPerSecond, 1e9) * float64(time.Second))
		p.result.Contention = append(p.result.Contention, evidence.Contention{Stack: stack, Count: o.count, Delay: delay})
	}
}

func (p *Parser) endProfile() {
	o := p.profile
	if o == nil {
		return
	}
	p.endRecord()
	if p.profile = nil; o.snapshot != nil && (o.snapshot.Count > 0 || o.snapshot.LeaksOnly) {
		o.snapshot.Cut = o.snapshot.Count < o.total
		p.keep(o.snapshot)
	}
}
