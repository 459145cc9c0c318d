//go:build linux

package main

import (
	"fmt"
	"math/rand/v2"
	"os"
	"path/filepath"
	"testing"
	"time"

	"github.com/hangreport/hangreport/internal/testenv"
)

func TestKilledAtAnyMomentTheBundleOpens(t *testing.T) {
	t.Parallel()
	testenv.Long(t)
	moments := rand.New(rand.NewPCG(1, 2))
	for round := range 8 {
		dir := t.TempDir()
		in := runEnding(t, dir, endings, "daemon").with("TMPDIR=" + t.TempDir())
		in.until("hangreport: running")
		after := time.Duration(moments.Int64N(int64(10*time.Millisecond) << round))
		time.Sleep(after)
		if err := in.Process.Kill(); err != nil {
			t.Fatal(err)
		}
		in.exits(-1)
		r := hangreport(t, "report", "--format", "json", "-o", t.TempDir(), filepath.Join(dir, "bundle")).report()
		wantText(t, fmt.Sprint(after, r.Warnings), "the collector did not finish")
	}
}

func TestFailureToRenderKeepsTheBundle(t *testing.T) {
	t.Parallel()
	dir := t.TempDir()
	broken := filepath.Dir(write(t, filepath.Join(t.TempDir(), "report.md.tmpl"), "{{.no_such_field}}"))
	in := hangreport(t, "run", "--templates", broken, "-o", dir, endings, "--", "return").exits(exitFailed)
	wantText(t, in.stderr.String(), "no_such_field", "The evidence is kept: hangreport report "+dir)
	hangreport(t, "report", filepath.Join(dir, "bundle")).exits(0)
}

func TestFullDisk(t *testing.T) {
	t.Parallel()
	testenv.Command(t, "permission to make namespaces", "unshare", "-rm", "true")
	self, _ := os.Executable()
	const script = `mount -t tmpfs -o size=64k none "$1" && echo older >"$1/report.html" && { cat /dev/zero >"$1/filler" 2>/dev/null
		"$0" report -o "$1" "$2" 2>&1; echo "status $?"; ls -A "$1" | xargs; cat "$1/report.html"
		"$0" run -o "$1/run" "$3" -- return 2>&1; echo "then status $?"; }`
	out := commandOutput(t, "", []string{asCommand + "=1", "GOWORK=off"}, "unshare", "-rm", "sh", "-c", script, self, t.TempDir(), forms+"two-dumps.log", endings)
	wantText(t, out, "HUNG", "no space left on device\nstatus 1\nfiller report.html\nolder\n", "no space left on device\nthen status 1")
}
