package strace

import (
	"container/heap"
	"iter"
	"regexp"
	"strings"

	"github.com/hangreport/hangreport/internal/words"
	"github.com/hangreport/hangreport/report/internal/evidence"
)

// Recognise reports whether a line is unmistakably one of strace's.
func Recognise(text string) bool {
	l := parseLine(text)
	switch {
	case l.kind != started:
		return l.kind == resumed
	case l.certain:
		return familiar(l.name) || (l.thread != 0 || l.clock != NoClock) && hasEnding(l.rest) || strings.HasSuffix(l.rest, unfinishedMark)
	}
	// This is all that strace -p shows of a thread that is stuck already.
	return familiar(l.name) && strings.HasPrefix(text, l.name) && openArguments.MatchString(l.rest)
}

var openArguments = regexp.MustCompile(`^(-?\d+|0x[0-9a-f]+|AT_FDCWD|P_[A-Z]+|<\.\.\. resuming)[,< ]`)

// InItsOwnFile reports whether a line has the form that -f gives with -o, so that
// the program's output is not mixed in.
func InItsOwnFile(text string) bool { return parseLine(text).thread != 0 && isDigit(text[0]) }

// A Stream merges logs by time, as the files of -ff need. They should share a Clock.
type Stream struct {
	files    []*file
	warnings *evidence.Warnings
}

type file struct {
	*parser
	source  evidence.Source
	scanner *scanner
	// taken counts the parser's events that were handed on.
	taken int
}

// NewStream returns a stream that may be ranged over once.
func NewStream(logs []evidence.Source, warnings *evidence.Warnings) *Stream {
	s := &Stream{warnings: warnings}
	for _, log := range logs {
		s.files = append(s.files, &file{parser: newParser(log.Name), source: log})
	}
	return s
}

// Facts returns those of each log, as far as it has been read.
func (s *Stream) Facts() []Facts {
	facts := make([]Facts, len(s.files))
	for i, f := range s.files {
		facts[i] = f.facts
	}
	return facts
}

// Events yields the events in the order of their lines' times. Calls that the
// logs leave open end last.
func (s *Stream) Events() iter.Seq[Event] {
	return func(yield func(Event) bool) {
		defer s.close()
		var ready byTime
		for _, f := range s.files {
			if s.open(f) && s.fill(f) {
				ready = append(ready, f)
			}
		}
		heap.Init(&ready)
		for len(ready) > 0 {
			f := ready[0]
			f.taken++
			if !yield(f.events[f.taken-1]) {
				return
			}
			if !s.fill(f) {
				heap.Pop(&ready)
			} else if len(ready) > 1 {
				heap.Fix(&ready, 0)
			}
		}
		for _, f := range s.files {
			if f.finish(s.endFor(f)); f.facts.Garbled > 0 {
				s.warnings.Add(evidence.Position{File: f.source.Name, Line: f.facts.FirstGarbled},
					"the result and the time of "+words.Count(f.facts.Garbled, "call")+" cannot be read, here first")
			}
			for _, event := range f.events {
				if !yield(event) {
					return
				}
			}
		}
	}
}

// endFor returns when strace stopped watching f's threads. A file of -ff ends
// with its thread's last line, and its siblings tell how long strace went on.
func (s *Stream) endFor(f *file) evidence.Instant {
	end := f.facts.End
	if f.unnamed != 0 && f.facts.Clock != Relative {
		for _, other := range s.files {
			if len(f.pending) > 0 && stem(other.facts.Name) == stem(f.facts.Name) {
				end = max(end, other.facts.End)
			}
		}
	}
	return end
}

func stem(name string) string {
	for len(name) > 0 && isDigit(name[len(name)-1]) {
		name = name[:len(name)-1]
	}
	return name
}

func (s *Stream) open(f *file) bool {
	r, err := f.source.Open()
	if err != nil {
		s.warnings.Add(evidence.Position{File: f.source.Name}, err.Error())
		return false
	}
	const large, few = 1 << 20, 4
	f.scanner = newScanner(r, f.source.Size > large && len(s.files) <= few)
	return true
}

// fill reads until f has an event that is not taken, and reports whether it has.
func (s *Stream) fill(f *file) bool {
	if f.taken < len(f.events) {
		return true
	}
	f.events, f.taken = f.events[:0], 0
	for len(f.events) == 0 {
		l := f.scanner.next()
		if l == nil {
			if err := f.scanner.lines.Err(); err != nil {
				s.warnings.Add(evidence.Position{File: f.source.Name, Line: f.facts.Lines + 1}, err.Error())
			}
			return false
		}
		f.add(l)
	}
	return true
}

func (s *Stream) close() {
	for _, f := range s.files {
		if f.scanner != nil {
			f.scanner.close()
		}
	}
}

// byTime is a heap of files by the time of their next event.
type byTime []*file

func (h byTime) Len() int           { return len(h) }
func (h byTime) Less(i, j int) bool { return h[i].events[h[i].taken].At < h[j].events[h[j].taken].At }
func (h byTime) Swap(i, j int)      { h[i], h[j] = h[j], h[i] }
func (h *byTime) Push(f any)        { *h = append(*h, f.(*file)) }

func (h *byTime) Pop() any {
	last := (*h)[len(*h)-1]
	*h = (*h)[:len(*h)-1]
	return last
}
