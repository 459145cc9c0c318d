// Package testenv says which tools a test may use on this machine.
package testenv

import (
	"os"
	"os/exec"
	"runtime"
	"strings"
	"testing"
	"time"
)

// Missing skips a test that lacks something, or fails it where
// HANGREPORT_REQUIRE_TOOLS=1 says that nothing may be lacking.
func Missing(t testing.TB, what string) {
	t.Helper()
	if os.Getenv("HANGREPORT_REQUIRE_TOOLS") == "1" {
		t.Fatalf("HANGREPORT_REQUIRE_TOOLS=1, but this test lacks %s", what)
	}
	t.Skipf("this test needs %s", what)
}

// Tool returns the path of the first of some programs that is on PATH.
func Tool(t testing.TB, names ...string) string {
	t.Helper()
	for _, name := range names {
		if path, err := exec.LookPath(name); err == nil {
			return path
		}
	}
	Missing(t, names[0]+" on PATH")
	return ""
}

// Linux skips a test of what exists only there.
func Linux(t testing.TB) {
	t.Helper()
	if runtime.GOOS != "linux" {
		t.Skip("this test needs Linux")
	}
}

// Long skips, under -short, a test that spends its time on work with no concurrency of its own.
func Long(t testing.TB) {
	t.Helper()
	if testing.Short() {
		t.Skip("this test is long")
	}
}

// Strace returns the path of an strace that is allowed to trace.
func Strace(t testing.TB) string {
	t.Helper()
	Linux(t)
	path := Tool(t, "strace")
	Command(t, "permission to use ptrace", path, "-o", os.DevNull, path, "-V")
	return path
}

// Cgo requires a C compiler that the go command will use.
func Cgo(t testing.TB) {
	t.Helper()
	out, _ := exec.CommandContext(t.Context(), "go", "env", "CGO_ENABLED", "CC").Output()
	settings := strings.Fields(string(out))
	if len(settings) < 2 || settings[0] != "1" {
		Missing(t, "cgo, and so a C compiler such as gcc")
	}
	Tool(t, settings[1])
}

// Command requires that a command succeeds, which shows that what is there.
func Command(t testing.TB, what string, command ...string) {
	t.Helper()
	if exec.CommandContext(t.Context(), command[0], command[1:]...).Run() != nil {
		Missing(t, what)
	}
}

// Eventually waits for a condition. The limit only keeps a broken test from hanging.
func Eventually(t testing.TB, what string, holds func() bool) {
	t.Helper()
	for deadline := time.Now().Add(3 * time.Minute); !holds(); time.Sleep(10 * time.Millisecond) {
		if time.Now().After(deadline) {
			t.Fatalf("gave up waiting until %s", what)
		}
	}
}
