// Package words writes numbers and lists as a report's sentences need them.
package words

import (
	"fmt"
	"strconv"
	"strings"
	"time"
	"unicode"
	"unicode/utf8"
)

// Number groups digits: "1,204".
func Number[N int | int64](n N) string {
	digits := strconv.FormatInt(int64(n), 10)
	for i := len(digits) - 3; i > 0 && digits[i-1] != '-'; i -= 3 {
		digits = digits[:i] + "," + digits[i:]
	}
	return digits
}

// Count gives a number with its noun, whose plural must be regular: "2 dumps".
func Count[N int | int64](n N, noun string) string {
	if n == 1 {
		return "1 " + noun
	}
	return Number(n) + " " + noun + "s"
}

// Agree returns the form of a word that goes with n.
func Agree(n int, one, many string) string {
	if n == 1 {
		return one
	}
	return many
}

// Duration gives two or three digits, in ASCII. It rounds down, so that "at least" stays true.
func Duration(d time.Duration) string {
	for _, unit := range []struct {
		from, size time.Duration
		name       string
	}{
		{10 * time.Hour, time.Hour, "h"}, {2 * time.Minute, time.Minute, "min"}, {time.Second, time.Second, "s"},
		{time.Millisecond, time.Millisecond, "ms"}, {time.Microsecond, time.Microsecond, "us"},
	} {
		switch {
		case d < unit.from:
		case d >= 10*unit.size || unit.size > time.Second:
			return Number(int64(d/unit.size)) + " " + unit.name
		default:
			return fmt.Sprintf("%d.%d %s", d/unit.size, d%unit.size*10/unit.size, unit.name)
		}
	}
	if d <= 0 {
		return "0"
	}
	return fmt.Sprintf("%d ns", d)
}

// List joins up to limit items, and counts the rest: "a, b and 3 more".
func List(items []string, limit int) string {
	if len(items) > limit {
		items = append(items[:limit:limit], Number(len(items)-limit)+" more")
	}
	if len(items) < 2 {
		return strings.Join(items, "")
	}
	return strings.Join(items[:len(items)-1], ", ") + " and " + items[len(items)-1]
}

// Percent gives a share as a whole percentage.
func Percent(share float64) string { return fmt.Sprintf("%.0f%%", 100*share) }

// Printable spells out what could steer a terminal or reorder a page: control
// and format characters, line breaks and invalid UTF-8.
func Printable(text string) string {
	unsafe := func(r rune) bool { return r == utf8.RuneError || r != ' ' && !unicode.IsGraphic(r) }
	if !strings.ContainsFunc(text, unsafe) {
		return text
	}
	var b strings.Builder
	for _, r := range text {
		if unsafe(r) {
			b.WriteString(strings.Trim(strconv.QuoteRuneToASCII(r), "'"))
		} else {
			b.WriteRune(r)
		}
	}
	return b.String()
}

// Shorten drops the middle of a text that has more than limit characters.
func Shorten(text string, limit int) string {
	if len(text) <= limit {
		return text
	}
	runes := []rune(text)
	if len(runes) <= limit {
		return text
	}
	head := (limit - 3) / 2
	return string(runes[:head]) + "..." + string(runes[len(runes)-(limit-3-head):])
}
