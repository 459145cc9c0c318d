package logtext

import (
	"regexp"
	"slices"
	"strings"
)

// A form is how a log wraps each line: its layers, outermost first. The empty form is plain text.
type form []layer

// A layer says where a line's payload begins and ends. The payload begins after
// key, or else after the marks-th mark, or else after so many fields.
type layer struct {
	key    string
	mark   byte
	marks  int
	fields int
	// A payload that is not quoted ends before the closers-th closer from the end, if there is one.
	closer  byte
	closers int
}

// unwrap returns a line's payload, and the envelope that was around it.
func (f form) unwrap(text string) (payload, envelope string, ok bool) {
	for _, l := range f {
		var around string
		if text, around, ok = l.unwrap(text); !ok {
			return "", "", false
		}
		envelope += around
	}
	return trim(text), envelope, true
}

func trim(text string) string {
	for text != "" && (text[0] == ' ' || text[0] == '\t') {
		text = text[1:]
	}
	return text
}

func (l layer) unwrap(text string) (payload, envelope string, ok bool) {
	start := l.start(text)
	if start < 0 {
		return "", "", false
	}
	envelope, payload = text[:start], trim(text[start:])
	if strings.HasPrefix(payload, `"`) {
		value, rest := cutQuoted(payload)
		return clean(value), envelope + rest, true
	}
	end := len(payload)
	if i := strings.IndexByte(payload, ' '); l.key != "" && i >= 0 {
		end = i
	}
	for range l.closers {
		if i := strings.LastIndexByte(payload[:end], l.closer); i >= 0 {
			end = i
		}
	}
	return strings.TrimRight(payload[:end], " \t"), envelope + payload[end:], true
}

func (l layer) start(text string) int {
	if l.key != "" {
		return afterKey(text, l.key)
	}
	end := 0
	for range l.marks {
		i := strings.IndexByte(text[end:], l.mark)
		if i < 0 {
			return -1
		}
		end += i + 1
	}
	for range l.fields {
		rest := trim(text[end:])
		if rest == "" {
			return -1
		}
		end = len(text) - len(rest)
		if i := strings.IndexAny(rest, " \t"); i >= 0 {
			end += i
		} else {
			end = len(text)
		}
	}
	return end
}

func afterKey(text, key string) int {
	for from := 0; ; {
		i := strings.Index(text[from:], key)
		if i < 0 {
			return -1
		}
		i += from
		if from = i + len(key); i == 0 || !isWord(text[i-1]) && text[i-1] != '\\' {
			return from
		}
	}
}

var keyBeforeValue = regexp.MustCompile(`("[^"]*"\s*:|[\w.-]+=)\s*$`)

// candidates returns the forms that an anchor line may have, the likeliest
// first. A logger may have written more before the first line of a message than
// before the others, so every shorter prefix is a candidate too.
func candidates(text string, grammar Grammar, depth int) []form {
	start, end := grammar.Anchor(text)
	if start < 0 || depth > maxLayers {
		return nil
	}
	var forms []form
	before, after := text[:start], text[end:]
	if open := openQuote(before); open >= 0 {
		value, _ := cutQuoted(text[open:])
		outers := prefixLayers(text[:open])
		if m := keyBeforeValue.FindStringSubmatch(text[max(open-maxPrefix, 0):open]); m != nil {
			outers = []layer{{key: m[1]}}
		} else if trim(text[:open]) == "" {
			outers = []layer{{}}
		}
		for _, inner := range candidates(clean(value), grammar, depth+1) {
			for _, outer := range outers[:min(len(outers), 2)] {
				forms = append(forms, slices.Concat(form{outer}, inner))
			}
		}
		after = ""
	}
	layers := prefixLayers(before)
	if suffix := strings.TrimLeft(after, " "); suffix != "" {
		layers = append(layers, layer{})
		for i := range layers {
			layers[i].closer, layers[i].closers = suffix[0], strings.Count(suffix, suffix[:1])
		}
	}
	for _, l := range layers {
		forms = append(forms, form{l})
	}
	return append(forms, nil)
}

const (
	maxLayers = 4
	maxPrefix = 2048
)

// prefixLayers returns the ways to skip a prefix, and then each shorter one.
// Counting a closing mark allows for padding, as in "[ 9.5]" and "[10.5]";
// counting fields allows for marks that come and go.
func prefixLayers(prefix string) []layer {
	var layers []layer
	if len(prefix) > maxPrefix {
		return nil
	}
	spaced := strings.HasSuffix(prefix, " ") || strings.HasSuffix(prefix, "\t")
	for prefix = strings.TrimRight(prefix, " \t"); prefix != ""; spaced = true {
		if mark := prefix[len(prefix)-1]; !isWord(mark) {
			layers = append(layers, layer{mark: mark, marks: strings.Count(prefix, prefix[len(prefix)-1:])})
		}
		if spaced {
			layers = append(layers, layer{fields: len(strings.Fields(prefix))})
		}
		prefix = strings.TrimRight(prefix[:strings.LastIndexAny(prefix, " \t")+1], " \t")
	}
	return layers
}

func isWord(c byte) bool {
	return c == '_' || '0' <= c && c <= '9' || 'a' <= c && c <= 'z' || 'A' <= c && c <= 'Z'
}
