package logtext

import (
	"regexp"
	"slices"
	"strings"
	"time"
)

// An identity is the words of an envelope that have not changed from line to
// line, such as a host, a container or a process id.
type identity []string

func identityOf(envelope string) identity {
	var words identity
	isBreak := func(r rune) bool { return r < 0x80 && !isWord(byte(r)) && !strings.ContainsRune(":.-/+", r) }
	for word := range strings.FieldsFuncSeq(envelope, isBreak) {
		if word = strings.Trim(word, ":.-/+"); word != "" && !isStamp(word) {
			words = append(words, strings.Clone(word))
		}
	}
	return words
}

// isStamp reports whether a word is a time, which may stay the same for many lines and then change.
func isStamp(word string) bool {
	const longestProcessID = 7
	if word[0] < '0' || word[0] > '9' || strings.Count(word, ".") == 3 { // the second is an address
		return false
	}
	return strings.Trim(word, "0123456789:.-/+TZ") == "" && (len(word) > longestProcessID || strings.ContainsAny(word, ":.-/"))
}

// missing returns the words that an envelope lacks.
func (id identity) missing(envelope string) (lost identity) {
	for _, word := range id {
		if !hasWord(envelope, word) {
			lost = append(lost, word)
		}
	}
	return lost
}

func hasWord(text, word string) bool {
	for from := 0; ; from++ {
		i := strings.Index(text[from:], word)
		if i < 0 {
			return false
		}
		from += i
		end := from + len(word)
		if (from == 0 || !isWord(text[from-1])) && (end == len(text) || !isWord(text[end]) && text[end] != '-') {
			return true
		}
	}
}

func (id identity) without(lost identity) identity {
	return slices.DeleteFunc(id, func(word string) bool { return slices.Contains(lost, word) })
}

var stampPattern = regexp.MustCompile(`(\d{4})[-/](\d\d)[-/](\d\d)[T ](\d\d:\d\d:\d\d(?:[.,]\d{1,9})?)(Z|[+-]\d\d:?\d\d)?|([A-Z][a-z]{2} +\d\d? \d\d:\d\d:\d\d)`)

// timeIn returns the first time in an envelope, or zero. One without a zone is
// read as UTC, and one without a year has the year 0: they still give an order.
func timeIn(envelope string) time.Time {
	m := stampPattern.FindStringSubmatch(envelope)
	if m == nil {
		return time.Time{}
	}
	if m[6] != "" {
		t, _ := time.Parse(time.Stamp, m[6])
		return t
	}
	zone := strings.Replace(m[5], ":", "", 1)
	if zone == "" {
		zone = "Z"
	}
	t, _ := time.Parse("20060102 15:04:05Z0700", m[1]+m[2]+m[3]+" "+m[4]+zone)
	return t
}
