//go:build linux

package main

import (
	"fmt"
	"io"
	"os"
	"path/filepath"
	"regexp"
	"strings"
	"testing"
	"time"

	"golang.org/x/sys/unix"
	"golang.org/x/text/encoding/unicode"
)

func TestReportsHoldNoValues(t *testing.T) {
	t.Parallel()
	dir := t.TempDir()
	program := write(t, filepath.Join(t.TempDir(), "main.go"), `package main

import ("context"; "os"; "runtime/pprof"; "runtime/trace")

func main() {
	pprof.Do(context.Background(), pprof.Labels("user", os.Args[1]), func(ctx context.Context) {
		trace.Log(ctx, "token", os.Args[1])
		os.Stderr.WriteString(os.Args[1] + os.Getenv("TOKEN"))
		<-make(chan int)
	})
}
`)
	hangreport(t, "run", "--strace-all", "--timeout", "1m", "-o", dir, program, "--", "hunter2").with("TOKEN=hunter2", "GODEBUG=tracebacklabels=1,x=hunter2").exits(0)
	wantText(t, read(t, dir, "bundle", "manifest.json"), "hunter2")
	for _, format := range []string{"md", "html", "json"} {
		if page := read(t, dir, "report."+format); strings.Contains(page, "hunter2") || !strings.Contains(page, "channel-stuck") {
			t.Errorf("report.%s has a value, or no finding", format)
		}
	}
}

func TestIncidentFlags(t *testing.T) {
	t.Parallel()
	const notes = "Paged for db1.corp.example.com.\n\n- café *down*\n- restarted"
	saved, _ := unicode.UTF16(unicode.LittleEndian, unicode.UseBOM).NewEncoder().String(strings.ReplaceAll(notes, "\n", "\r\n") + "\r\n")
	dir, path := t.TempDir(), write(t, filepath.Join(t.TempDir(), "notes.txt"), saved)
	args := []string{"report", "--title", "Shop <down>", "--notes", path, "-o", dir, "../../report/testdata/format-1.tar.gz"}
	if r := hangreport(t, append(args, "--format", "json")...).report(); r.Notes != notes || r.Title != "Shop <down>" {
		t.Errorf("got %q and %q", r.Title, r.Notes)
	}
	wantText(t, hangreport(t, append(args, "--redact", "--max-size", "3k")...).exits(0).stdout.String(), "Shop <down>\nHUNG")
	page := read(t, dir, "report.md")
	if wantText(t, page, `# HUNG (likely): Shop \<down\>`, "Paged for host-1.", "Left out for size"); len(page) > 3000 {
		t.Errorf("it has %d bytes", len(page))
	}
	wantText(t, read(t, dir, "report.html"), "café *down*<br>", "Goroutines by stack")
	for _, bad := range [][]string{{"--notes", write(t, path, "caf\xe9")}, {"--notes", dir + "/absent"}, {"--max-size", "0"}, {"--max-size", "big"}} {
		hangreport(t, append(bad, "report", forms+"plain.txt")...).exits(exitUsage)
	}
}

// onTerminal returns what a command writes to a real terminal.
func onTerminal(t *testing.T, in *invocation) string {
	t.Helper()
	master, err := os.OpenFile("/dev/ptmx", os.O_RDWR|unix.O_NOCTTY, 0)
	if err != nil {
		t.Skip(err)
	}
	defer master.Close()
	_ = unix.IoctlSetPointerInt(int(master.Fd()), unix.TIOCSPTLCK, 0) // a failure shows below
	number, _ := unix.IoctlGetInt(int(master.Fd()), unix.TIOCGPTN)
	terminal, err := os.OpenFile(fmt.Sprint("/dev/pts/", number), os.O_RDWR|unix.O_NOCTTY, 0)
	if err != nil {
		t.Fatal(err)
	}
	in.Stdout, in.Stderr = terminal, terminal
	err = in.Start()
	if _ = terminal.Close(); err != nil {
		t.Fatal(err)
	}
	shown, _ := io.ReadAll(master) // it ends with EIO
	in.exits(0)
	return string(shown)
}

// A slowReader makes the work long on any machine.
type slowReader struct{}

func (slowReader) Read([]byte) (int, error) {
	time.Sleep(time.Second)
	return 0, io.EOF
}

func TestTerminal(t *testing.T) {
	t.Parallel()
	in := hangreport(t, "report", "-").with("TERM=xterm", "NO_COLOR=")
	// The first part is more than a pipe holds, so the pause begins after the command has.
	in.Stdin = io.MultiReader(strings.NewReader(strings.Repeat("all is well\n", 200_000)), slowReader{}, strings.NewReader(read(t, forms+"two-dumps.log")))
	wantText(t, onTerminal(t, in), "reading ", "%", "\x1b[1;31mHUNG (likely):\x1b[0m")
	if shown := onTerminal(t, hangreport(t, "report", forms+"two-dumps.log").with("TERM=xterm", "NO_COLOR=1")); regexp.MustCompile(`\x1b\[[\d;]*m`).MatchString(shown) {
		t.Errorf("with NO_COLOR: %q", shown)
	}
}
