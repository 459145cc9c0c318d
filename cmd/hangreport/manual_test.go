//go:build linux

package main

import (
	"os"
	"path/filepath"
	"regexp"
	"strconv"
	"strings"
	"testing"

	"github.com/hangreport/hangreport/internal/testenv"
)

// leftToOthers matches the lines that take minutes or need a clone. Other tests, and .ci/run, run their like.
var leftToOthers = regexp.MustCompile(`(?m)^(go |hangreport (docs|matrix) ).*$`)

// TestManualRuns runs each sh block of the manual in a project that has what the blocks name.
func TestManualRuns(t *testing.T) {
	t.Parallel()
	testenv.Long(t)
	testenv.Strace(t)
	testenv.Tool(t, "curl")
	self, _ := os.Executable()
	bin, patterns := t.TempDir(), built(t, "testdata/patterns")
	write(t, filepath.Join(bin, "sudo"), "#!/bin/sh\nexec \"$@\"\n")
	if err := os.Symlink(self, filepath.Join(bin, "hangreport")); err != nil {
		t.Fatal(err)
	}
	for name, page := range manual(t) {
		for i, block := range regexp.MustCompile("(?s)```sh\n(.*?)```").FindAllStringSubmatch(page, -1) {
			script := leftToOthers.ReplaceAllString(block[1], "")
			if !strings.Contains(script, "hangreport") {
				continue
			}
			t.Run(name+"/"+strconv.Itoa(i), func(t *testing.T) {
				dir, target := t.TempDir(), startServing(t, patterns, "lock-over-io")
				dump := read(t, forms+"plain.txt")
				for path, text := range map[string]string{
					"go.mod": "module shop\n\ngo 1.26\n", "app.log": dump, "dump.txt": dump, "healthy.txt": dump, "before/dump.txt": dump, "after/dump.txt": dump,
					"notes.txt": "It began after the deploy.", "cmd/server/main.go": "package main\n\nfunc main() { select {} }\n",
				} {
					write(t, filepath.Join(dir, path), text)
				}
				env := []string{asCommand + "=1", "GOWORK=off", "PATH=" + bin + ":" + os.Getenv("PATH"), "PID=" + strconv.Itoa(target.pid), "ADDRESS=" + strings.TrimPrefix(target.url, "http://")}
				commandOutput(t, dir, env, "bash", "-euo", "pipefail", "-c", script)
				target.wantUnharmed()
			})
		}
	}
}
