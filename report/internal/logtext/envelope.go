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
	for word := range strings.FieldsFuncSeq(spelledDate.ReplaceAllString(envelope, " "), isBreak) {
		if word = strings.Trim(word, ":.-/+"); word != "" && !isStamp(word) {
			words = append(words, strings.Clone(word))
		}
	}
	return words
}

// spelledDate matches a date with words in it, such as "Thu Dec 31 23:59:57 UTC 2026" or "I1231 23:59:57".
var spelledDate = regexp.MustCompile(`(?:[A-Z][a-z]{2},? +)?(?:[A-Z][a-z]{2} +\d\d?,?|\d\d? [A-Z][a-z]{2})(?: \d{4})?(?: @)? \d\d:\d\d[\d:.]*(?: [A-Z]{2,4}\b)?(?: 20\d\d\b)?|\b[A-Z]\d{4} \d\d:\d\d[\d:.]*`)

// isStamp reports whether a word is a time, which may stay the same for many lines and then change.
func isStamp(word string) bool {
	const longestProcessID = 7
	if word[0] < '0' || word[0] > '9' || strings.Count(word, ".") == 3 { // the second is an address
		return false
	}
	isPadded := word[0] == '0' && len(word) > 1
	return strings.Trim(word, "0123456789:.-/+TZhmsu") == "" && (isPadded || len(word) > longestProcessID || strings.ContainsAny(word, ":.-/s"))
}

// isName reports whether a word could name a program, and is no counter, level or id of one line.
func isName(word string) bool {
	const shortestID, uuid = 8, 32
	isID := strings.ContainsAny(word, "0123456789") && (len(word) >= uuid || len(word) >= shortestID && !strings.ContainsAny(word, "-./"))
	isLevel := slices.Contains([]string{"info", "error", "warn", "warning", "debug", "default", "notice", "unknown"}, strings.ToLower(word))
	return !isID && !isLevel && strings.Trim(word, "0123456789") != ""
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
