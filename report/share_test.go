package report_test

import (
	"fmt"
	"regexp"
	"strings"
	"testing"

	"github.com/hangreport/hangreport/report"
)

func TestRedact(t *testing.T) {
	t.Parallel()
	// /root is the one home folder that is not under /home or /Users.
	for private, want := range map[string]string{
		"/home/alice/src/a.go, /home/bob and /home/alice/b.go":       "/home/user-1/src/a.go, /home/user-2 and /home/user-1/b.go",
		`C:\Users\Ann Lee\go and C:/Users/ann lee/go, /Users/x/y`:    `C:/home/user-1\go and C:/home/user-1/go, /home/user-2/y`,
		"/root/shop/x, not /srv/root/x or /rooted":                   "/home/user-1/shop/x, not /srv/root/x or /rooted",
		"TCP:[10.1.2.3:80->10.1.2.4:99] 10.1.2.3: refused 0.0.0.0:1": "TCP:[address-1:80->address-2:99] address-1: refused 0.0.0.0:1",
		"[2001:db8::7]:443 [::ffff:10.0.0.1] 10.0.0.1 [::1]:2":       "[address-1]:443 [address-2] address-2 [loopback-1]:2",
		"https://me:pw@billing:8443/x, lookup Billing: no host":      "https://host-1:8443/x, lookup host-1: no host",
		"db-3.prod.example.com:5432 and db-3.prod.example.com.":      "host-1:5432 and host-1.",
		"example.com/shop.(*T).Run at a.go:12, 10:20:30, go1.26.8":   "example.com/shop.(*T).Run at a.go:12, 10:20:30, go1.26.8",
	} {
		got, err := report.Redact(&report.Report{Notes: private})
		if err != nil || got.Notes != want {
			t.Errorf("%s\n got %s (%v)\nwant %s", private, got.Notes, err, want)
		}
	}

	dump := regexp.MustCompile(`\t\S*/main\.go`).ReplaceAllString(form(t, "plain.txt"), "\t/home/alice/shop/main.go")
	r := fromText(t, dump, shopSource(t))
	r.Title = "10.9.8.7 is down"
	redacted, err := report.Redact(r)
	if err != nil {
		t.Fatal(err)
	}
	wantText(t, written(t, r, report.JSON), "alice", ".Lock()")
	for _, format := range []report.Format{report.Text, report.Markdown, report.HTML, report.JSON} {
		page := written(t, redacted, format)
		if wantText(t, page, "Checkout", "address-1 is down", "https://github.com/hangreport/"); regexp.MustCompile(`alice|10\.9|\.Lock\(\)`).MatchString(page) {
			t.Errorf("the %s has a name, an address or source", format)
		}
	}
}

func TestFittingDropsWholeSections(t *testing.T) {
	t.Parallel()
	for _, name := range []string{"bundle", "hostile cycle"} {
		r := samples(t)[name]
		whole := written(t, r, report.Markdown)
		var last string
		for limit := len(whole); ; limit = len(last) - 1 {
			var page strings.Builder
			if err := (report.Templates{MaxMarkdown: limit}).Write(&page, r, report.Markdown); err != nil {
				wantText(t, err.Error(), "the verdict alone")
				break
			}
			last = page.String()
			body, dropped, _ := strings.Cut(last, "*Left out for size: ")
			for section := range strings.SplitSeq(body, "\n## ") {
				if !strings.Contains(whole+"\n## ", strings.TrimSpace(section)+"\n\n## ") {
					t.Errorf("%s within %d bytes has part of a section: %.80s", name, limit, section)
				}
			}
			if len(last) > limit || limit == len(whole) && last != whole || limit < len(whole) && !strings.HasPrefix(dropped, "Goroutines by stack") {
				t.Errorf("%s within %d bytes has %d, without %s", name, limit, len(last), dropped)
			}
		}
		if !strings.HasSuffix(last, ", Finding 1.*\n") {
			t.Errorf("%s: the first finding is not the last to go:\n%s", name, last)
		}
	}
}

func TestEventsAreInUTC(t *testing.T) {
	t.Parallel()
	dump := strings.ReplaceAll(form(t, "plain.txt"), "]:\n", ", 9 minutes]:\n")
	r := fromText(t, regexp.MustCompile(`(?m)^`).ReplaceAllString(dump, "2026-03-01T01:05:00+02:00 "), shopSource(t))
	wantText(t, written(t, r, report.Markdown), "| 2026-02-28 22:56:00.000 | By now, or earlier,", "| 2026-02-28 23:05:00.000 | Snapshot 1 has")
	if undated := fromText(t, dump); len(undated.Events) > 0 {
		t.Errorf("with no dates it has %v", undated.Events)
	}
	wantText(t, fmt.Sprint(samples(t)["bundle"].Events), "The recording begins", "Goroutine 13 enters system call, in main.readReply", "ends at the time-out")
}
