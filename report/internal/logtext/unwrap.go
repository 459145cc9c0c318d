// Package logtext recovers a dump's lines from the log that wraps them, and tells
// apart the processes that wrote them. It knows no log format: it learns the
// wrapping from the line that opens a dump, and confirms it on the next.
package logtext

import (
	"slices"
	"strings"
	"time"

	"github.com/hangreport/hangreport/report/internal/lines"
)

// A Grammar describes the text to recover. Its arguments have no indentation.
type Grammar interface {
	// Anchor finds an unmistakable line within text. start is -1 if there is none.
	Anchor(text string) (start, end int)
	// Follows reports whether text can come right after an anchor.
	Follows(text string) bool
	// Belongs reports whether text can be any other line.
	Belongs(text string) bool
}

// A Line is a recovered line.
type Line struct {
	Text   string
	Number int
	// Writer numbers the processes of one log from 0.
	Writer   int
	envelope string
}

// Time returns the time that the log gives the line, or zero.
func (l Line) Time() time.Time { return timeIn(l.envelope) }

// An Unwrapper sorts the lines of one log.
type Unwrapper struct {
	// Unconfirmed counts anchors that nothing followed.
	Unconfirmed int
	// Lenient lets any word of the wrapping change from line to line, at the risk of mixing two programs' lines.
	Lenient bool

	grammar Grammar
	emit    func(Line)
	// writers has the most recent first.
	writers []*writer
	known   int
	pending []pendingAnchor
	// recent holds lines that no writer claimed. A new writer's crash message is among them.
	recent []rawLine
}

type rawLine struct {
	text   string
	number int
}

type writer struct {
	number   int
	form     form
	identity identity
}

// A pendingAnchor is an anchor in a wrapping that is not known yet.
type pendingAnchor struct {
	rawLine
	forms []form
}

const (
	maxWriters = 32
	maxPending = 8
	maxRecent  = 256
)

// New returns an Unwrapper that passes each writer's lines to emit, in order.
func New(grammar Grammar, emit func(Line)) *Unwrapper {
	return &Unwrapper{grammar: grammar, emit: emit}
}

// Add takes the next line of the log.
func (u *Unwrapper) Add(text string, number int) {
	if strings.Contains(text, "#0") {
		text = lines.Clean(syslogEscapes.Replace(text))
	}
	u.add(rawLine{text, number}, 0)
}

// Plain reports whether the log so far has one writer, whose lines have no wrapping.
func (u *Unwrapper) Plain() bool {
	return len(u.writers) == 1 && len(u.pending) == 0 && u.writers[0].form == nil
}

// Finish ends the log.
func (u *Unwrapper) Finish() { u.Unconfirmed += len(u.pending) }

func (u *Unwrapper) add(raw rawLine, depth int) {
	if start, _ := u.grammar.Anchor(raw.text); start < 0 {
		u.addOrdinary(raw)
		return
	}
	if text, envelope := unfold(raw.text, u.grammar); text != "" && depth < maxLayers {
		// Each line gets the record's other fields as a prefix, which names the writer as any prefix does.
		prefix := strings.NewReplacer(`"`, " ", "|", " ", "\t", " ", "goroutine", "").Replace(envelope[:min(len(envelope), maxPrefix/2)]) + " | "
		for line := range strings.SplitSeq(text, "\n") {
			u.add(rawLine{prefix + lines.Clean(line), raw.number}, depth+1)
		}
		return
	}
	for _, w := range u.writers {
		if payload, envelope, ok := w.form.unwrap(raw.text); ok && u.isAnchor(payload) && len(w.identity.missing(envelope)) == 0 {
			u.deliver(w, payload, envelope, raw.number)
			return
		}
	}
	switch forms := candidates(raw.text, u.grammar, 0); {
	case len(forms) == 0:
		u.addOrdinary(raw)
	case u.isAnchor(trim(raw.text)):
		u.deliver(u.writerFor(nil, ""), trim(raw.text), "", raw.number)
	default:
		if len(u.pending) == maxPending {
			u.pending, u.Unconfirmed = u.pending[1:], u.Unconfirmed+1
		}
		u.pending = append(u.pending, pendingAnchor{raw, forms})
	}
}

func (u *Unwrapper) isAnchor(text string) bool {
	start, end := u.grammar.Anchor(text)
	return start == 0 && end == len(text)
}

// A match is a line as one writer's form reads it.
type match struct {
	writer            *writer
	payload, envelope string
	lost              identity
}

func (u *Unwrapper) addOrdinary(raw rawLine) {
	if u.Plain() {
		u.remember(raw)
		u.deliver(u.writers[0], trim(raw.text), "", raw.number)
		return
	}
	var nearest, exact match
	for _, w := range u.writers {
		payload, envelope, ok := w.form.unwrap(raw.text)
		if !ok {
			continue
		}
		m := match{w, payload, envelope, w.identity.missing(envelope)}
		if exact.writer == nil && len(m.lost) == 0 {
			exact = m
		}
		if (nearest.writer == nil || len(m.lost) < len(nearest.lost)) && u.grammar.Belongs(payload) {
			if nearest = m; len(m.lost) == 0 {
				break
			}
		}
	}
	switch {
	case u.confirm(raw, nearest):
	case nearest.writer != nil && (len(nearest.lost) == 0 || exact.writer == nil || exact.writer.form == nil) && u.mayVary(nearest.lost):
		nearest.writer.identity = nearest.writer.identity.without(nearest.lost)
		u.deliver(nearest.writer, nearest.payload, nearest.envelope, raw.number)
	case exact.writer != nil:
		u.emit(Line{Text: exact.payload, Number: raw.number, Writer: exact.writer.number, envelope: exact.envelope})
		fallthrough
	default:
		u.remember(raw)
	}
}

// mayVary reports whether a line that lacks some of a writer's words can be its own.
func (u *Unwrapper) mayVary(lost identity) bool {
	return u.Lenient || !slices.ContainsFunc(lost, isName)
}

func (u *Unwrapper) remember(raw rawLine) {
	if len(u.recent) == 2*maxRecent {
		u.recent = append(u.recent[:0], u.recent[maxRecent:]...)
	}
	u.recent = append(u.recent, raw)
}

// confirm reports whether raw continues a pending anchor, and does so better
// than it continues rival. It then delivers both lines.
func (u *Unwrapper) confirm(raw rawLine, rival match) bool {
	best, bestForm := -1, form(nil)
	var bestMatch match
	var bestIdentity identity
	for i, anchor := range u.pending {
		for _, f := range anchor.forms {
			payload, envelope, ok := f.unwrap(raw.text)
			if !ok || !u.grammar.Follows(payload) {
				continue
			}
			_, anchorEnvelope, _ := f.unwrap(anchor.text)
			id := identityOf(anchorEnvelope)
			if lost := id.missing(envelope); u.mayVary(lost) && (best < 0 || len(lost) < len(bestMatch.lost)) {
				best, bestForm, bestIdentity, bestMatch = i, f, id, match{payload: payload, envelope: envelope, lost: lost}
			}
			break
		}
	}
	if best < 0 || rival.writer != nil && len(rival.lost) < len(bestMatch.lost) && !u.names(rival.writer, u.pending[best]) {
		return false
	}
	anchor := u.pending[best]
	u.pending = slices.Delete(u.pending, best, best+1)
	w := u.writerFor(bestForm, strings.Join(bestIdentity.without(bestMatch.lost), " "))

	header, envelope, _ := bestForm.unwrap(anchor.text)
	start, end := u.grammar.Anchor(header)
	if start < 0 { // the form's suffix or quotes are not those of the first line
		header, envelope = anchor.text, ""
		start, end = u.grammar.Anchor(header)
	}
	if start >= 0 {
		u.deliver(w, header[start:end], envelope+header[:start], anchor.number)
	}
	u.deliver(w, bestMatch.payload, bestMatch.envelope, raw.number)
	return true
}

// names reports whether an anchor's line has all of a writer's identity.
func (u *Unwrapper) names(w *writer, anchor pendingAnchor) bool {
	return len(w.identity.missing(anchor.text)) == 0
}

// writerFor finds or makes the writer with a form and an envelope.
func (u *Unwrapper) writerFor(f form, envelope string) *writer {
	for _, w := range u.writers {
		if slices.Equal(w.form, f) && len(w.identity.missing(envelope)) == 0 {
			return w
		}
	}
	w := &writer{number: u.known, form: f, identity: identityOf(envelope)}
	u.known++
	u.writers = append(u.writers[:min(len(u.writers), maxWriters-1)], w)
	for _, raw := range u.recent {
		payload, envelope, ok := f.unwrap(raw.text)
		// With a writer before this one, a line of a dump is that one's.
		if ok && len(w.identity.missing(envelope)) == 0 && (u.known == 1 || !u.grammar.Belongs(payload)) {
			u.emit(Line{Text: payload, Number: raw.number, Writer: w.number, envelope: envelope})
		}
	}
	return w
}

func (u *Unwrapper) deliver(w *writer, payload, envelope string, number int) {
	if i := slices.Index(u.writers, w); i > 0 {
		copy(u.writers[1:], u.writers[:i])
		u.writers[0] = w
	}
	u.emit(Line{Text: payload, Number: number, Writer: w.number, envelope: envelope})
}
