package strace_test

import (
	"fmt"
	"io"
	"slices"
	"strings"
	"testing"
	"time"

	"pgregory.net/rapid"

	"github.com/hangreport/hangreport/internal/testenv"
	"github.com/hangreport/hangreport/report/internal/evidence"
	"github.com/hangreport/hangreport/report/internal/strace"
)

func TestMain(m *testing.M) { testenv.Seeded(m) }

// parse returns the calls in order of their start, and requires that each ends once.
func parse(t rapid.TB, log string) (calls []*strace.Call, warnings []string) {
	var w evidence.Warnings
	source := evidence.Source{Name: "log", Open: func() (io.ReadCloser, error) { return io.NopCloser(strings.NewReader(log)), nil }}
	open := map[*strace.Call]bool{}
	for event := range strace.NewStream([]evidence.Source{source}, &w).Events() {
		if event.Starts {
			calls, open[event.Call] = append(calls, event.Call), true
		}
		if event.Ends && !open[event.Call] {
			t.Fatalf("%+v ends, and is not open", event.Call)
		} else if event.Ends {
			delete(open, event.Call)
		}
	}
	if len(open) > 0 {
		t.Fatalf("%d calls never end", len(open))
	}
	return calls, w.List
}

func describe(c *strace.Call) string {
	return strings.Join(strings.Fields(fmt.Sprint(c.Thread, " ", c.Name, " ", c.FD, " ", c.Target, " ", c.Errno, " ", c.Duration, map[bool]string{true: " open"}[c.Open])), " ")
}

func TestLines(t *testing.T) {
	for log, want := range map[string]string{
		`7 write(1</a b/c\76d>, "x) = 9 <1.0>", 12) = 12 <0.5>`:                                       `7 write 1 /a b/c\76d 500ms`,
		`[pid     7] 10:16:42.5 read(5<TCP:[1.2.3.4:5->6.7.8.9:1]>, 0x1, 9) = -1 EAGAIN (Again)`:      "7 read 5 TCP:[1.2.3.4:5->6.7.8.9:1] EAGAIN 0s",
		`7<my prog> 1798212519.000000001 close(3</dev/null<char 1:3>>) = 0 <0.000000009>`:             "7 close 3 /dev/null 9ns",
		`7 10:16:42 (+     0.000100) [  0] [00007f00] read(0, "", 1) = 0`:                             "7 read 0 0s",
		`openat(AT_FDCWD</w>, "/x\303\251", O_RDONLY) = 3</x>`:                                        "0 openat -1 /xé 0s",
		`connect(3, {sa_family=AF_INET, sin_port=htons(80), sin_addr=inet_addr("10.0.0.1")}, 16) = 0`: "0 connect 3 socket to 10.0.0.1:80 0s",
		`Mar 04 10:16:42 web1 strace[9]: 7 read(3, "", 1) = 0`:                                        "7 read 3 0s",
		`progress 5%[pid 7] read(3,  <detached ...>`:                                                  "7 read 3 0s open",
		"7 23:59:59.0 read(3,  <unfinished ...>\n8 00:00:02.0 --- SIGURG {} ---":                      "7 read 3 3s open",
		"7 1798212519.0 read(3, 0x1, 1) = ? ERESTARTSYS (To be restarted) <2.0>":                      "7 read 3 ERESTARTSYS 2s",
		"7 <... read resumed>\"\", 1) = 0\n7 ???( <unfinished ...>\n7 exit_group(0) = ?":              "7 exit_group -1 0s",
		"write(2, \"a\\nf(x)\\n\", 7a\nmain.f(0x1)\nfoo(x)\n) = 7 <1.0>":                              "0 write 2 1s",
	} {
		if calls, warnings := parse(t, log); len(calls) != 1 || describe(calls[0]) != want || len(warnings) > 0 {
			t.Errorf("%s\nhas %d calls and %v, want %s", log, len(calls), warnings, want)
			for _, c := range calls {
				t.Log(describe(c))
			}
		}
	}
}

func TestGarbledResultIsNotAHang(t *testing.T) {
	calls, warnings := parse(t, "7 read(3,  <unfinished ...>\n7 <... read resumed>) = nonsense\n8 close(1) = 0\n")
	if calls[0].Open || len(warnings) != 1 || !strings.HasPrefix(warnings[0], "log:2:") {
		t.Errorf("%s, with %v", describe(calls[0]), warnings)
	}
}

// However threads interleave, and whichever flags made the log, each call is read once and whole.
func TestInterleaving(t *testing.T) {
	rapid.Check(t, func(t *rapid.T) {
		pid := rapid.SampledFrom([]string{"%d ", "[pid %5d] ", "%d<a b> "}).Draw(t, "pid")
		layout := rapid.SampledFrom([]string{"", "15:04:05 ", "15:04:05.000000 ", "15:04:05.000000000 "}).Draw(t, "stamp")
		var log strings.Builder
		var want []string
		pending := map[int]int{}
		for step := range rapid.IntRange(1, 40).Draw(t, "steps") {
			thread := rapid.IntRange(100, 103).Draw(t, "thread")
			fmt.Fprintf(&log, pid+"%s", thread, time.Unix(int64(step), 0).UTC().Format(layout))
			if i, resumes := pending[thread]; resumes {
				fmt.Fprintf(&log, "<... read resumed>\"\", 1) = 0 <%d.0>\n", i+1)
				want[i] += fmt.Sprintf(" %ds", i+1)
				delete(pending, thread)
			} else if rapid.Bool().Draw(t, "blocks") {
				fmt.Fprintf(&log, "read(%d,  <unfinished ...>\n", step)
				pending[thread], want = len(want), append(want, fmt.Sprintf("%d read %d", thread, step))
			} else {
				fmt.Fprintf(&log, "write(%d, \") = 1\", 5) = -1 EPIPE (Broken pipe) <1.0>\n > /bin/x(f+0x1) [0x1]\n", step)
				want = append(want, fmt.Sprintf("%d write %d EPIPE 1s", thread, step))
			}
		}
		calls, _ := parse(t, log.String())
		if !slices.EqualFunc(calls, want, func(c *strace.Call, w string) bool {
			return describe(c) == w || c.Open && strings.HasPrefix(describe(c), w+" ") && strings.Count(w, " ") == 2
		}) {
			t.Fatalf("want %q from:\n%s", want, &log)
		}
	})
}

func FuzzStream(f *testing.F) {
	f.Add("10:16:42.1 gettid() = 7\nclone(aLSstrace: Process 8 attached\n <unfinished ...>\n[pid 7] <... clone resumed>) = 8 <0.1>\n8<a> 0.5 openat(3</>, \"\\1\") = ?\n8 +++ exited with 0 +++\nconnect(3, sun_path=@\"a\"")
	f.Fuzz(func(t *testing.T, log string) {
		strace.Recognise(log)
		parse(t, log)
	})
}
