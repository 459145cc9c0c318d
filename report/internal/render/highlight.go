package render

import (
	"go/scanner"
	"go/token"
	"html"
	"strconv"
	"strings"
)

// highlightGo escapes Go source, and marks its comments, keywords and literals for the style sheet.
func highlightGo(source string) string {
	file := token.NewFileSet().AddFile("", -1, len(source))
	var s scanner.Scanner
	s.Init(file, []byte(source), nil, scanner.ScanComments)
	var b strings.Builder
	done := 0
	for pos, kind, text := s.Scan(); kind != token.EOF; pos, kind, text = s.Scan() {
		class, start := classOf(kind), file.Offset(pos)
		if class != "" && start >= done && strings.HasPrefix(source[start:], text) {
			b.WriteString(html.EscapeString(source[done:start]) + `<span class="` + class + `">` + html.EscapeString(text) + "</span>")
			done = start + len(text)
		}
	}
	return b.String() + html.EscapeString(source[done:])
}

// lineNumbers returns the margin of a listing, by which a reader finds the lines that tables name.
func lineNumbers(source string) string {
	var b strings.Builder
	for n := range strings.Count(source, "\n") {
		b.WriteString(strconv.Itoa(n+1) + "\n")
	}
	return b.String()
}

func classOf(kind token.Token) string {
	switch {
	case kind == token.COMMENT:
		return "comment"
	case kind.IsKeyword():
		return "keyword"
	case kind.IsLiteral() && kind != token.IDENT:
		return "literal"
	}
	return ""
}
