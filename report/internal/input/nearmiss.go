package input

import (
	"bytes"
	"regexp"
)

// nearMissLines is how far into a file its kind is looked for.
const nearMissLines = 200

var nearMissHeads = []struct{ magic, what string }{
	{"\x7fELF", "an executable or a core file; `hangreport run` runs a program, and `dlv core` opens a core"},
	{"\xfd7zXZ\x00", "compressed with xz: pipe it through xzcat"},
	{"7z\xbc\xaf", "a 7-Zip archive: unpack it first"},
	{"\x89PNG", "a picture: the dump's text is needed"},
	{"\xff\xd8\xff", "a picture: the dump's text is needed"},
	{"%PDF", "a PDF: the dump's text is needed"},
	{"LPKSHHRH", "a systemd journal: pipe it through journalctl --file"},
	{"go1.7 heap dump", "a heap dump from debug.WriteHeapDump"},
	{"g\x00o\x00r\x00", "UTF-16 without a byte order mark: convert it with iconv -f UTF-16LE"},
}

func nearMissByHead(head []byte) string {
	if len(head) == 0 {
		return "the file is empty"
	}
	for _, miss := range nearMissHeads {
		if bytes.HasPrefix(head, []byte(miss.magic)) {
			return miss.what
		}
	}
	return ""
}

var nearMissPatterns = []struct {
	pattern *regexp.Regexp
	what    string
}{
	{regexp.MustCompile(`^heap profile: \d+`), "a heap profile, which shows memory and not what goroutines wait for"},
	{regexp.MustCompile(`^threadcreate profile: `), "a threadcreate profile, which does not show goroutines"},
	{regexp.MustCompile(`^\(pprof\)|^Showing nodes accounting|^Type: (goroutine|cpu|inuse|alloc|delay)`), "a transcript of go tool pprof: give the profile itself"},
	{regexp.MustCompile(`^\(dlv\)|Goroutine \d+ - (User|Runtime|Go|Start):`), "a transcript of the delve debugger, not the runtime's own dump"},
	{regexp.MustCompile(`^\(gdb\)|^Thread \d+ \(.*LWP \d+`), "a transcript of gdb, which shows threads and not goroutines"},
	{regexp.MustCompile(`^Full thread dump |java\.lang\.Thread\.State:`), "a Java thread dump: hangreport reads Go programs"},
	{regexp.MustCompile(`^Traceback \(most recent call last\)|\(most recent call first\):`), "a Python traceback: hangreport reads Go programs"},
	{regexp.MustCompile(`^% time +seconds +usecs/call`), "a summary from strace -c: record the calls, with strace -f -ttt -T -yy -s 0"},
	{regexp.MustCompile(`^WARNING: DATA RACE`), "a report of the race detector, which shows only the goroutines that raced"},
	{regexp.MustCompile(`^\d+: [a-zA-Z. ]+ (\[\d+(~\d+)? minutes\] )?\[Created by `), "the output of panicparse: give the dump that it was made from"},
	{regexp.MustCompile(`<title>/debug/pprof/`), "the index page of /debug/pprof/: fetch /debug/pprof/goroutine?debug=2"},
	{regexp.MustCompile(`^404 page not found`), "an HTTP error: the server does not serve net/http/pprof at that address"},
	{regexp.MustCompile(`(?i)^<!doctype html|^<html`), "a web page: save the raw text"},
}

func nearMissByLine(line string) string {
	for _, miss := range nearMissPatterns {
		if miss.pattern.MatchString(line[:min(len(line), 256)]) {
			return miss.what
		}
	}
	return ""
}
