//go:build linux && amd64

package main

import (
	"fmt"
	"os"
	"path/filepath"
	"regexp"
	"strings"
	"testing"

	"github.com/hangreport/hangreport/collect"
	"github.com/hangreport/hangreport/internal/testenv"
)

// kernels returns the images of Linux 6.1 and 6.12.
func kernels(t *testing.T) (older, newer string) {
	t.Helper()
	testenv.Long(t)
	testenv.Strace(t)
	testenv.Tool(t, "qemu-system-x86_64")
	images := strings.Fields(os.Getenv("HANGREPORT_KERNELS"))
	if len(images) != 2 {
		testenv.Missing(t, "images of Linux 6.1 and 6.12 in HANGREPORT_KERNELS, which .ci/kernels fetches")
	}
	return images[0], images[1]
}

func matrixOf(t *testing.T, dir string, args ...string) *invocation {
	t.Helper()
	return hangreport(t, append([]string{"matrix", "--repeat", "1", "--format", "json", "-o", dir}, args...)...)
}

// The guests are not run in parallel with other tests: emulation takes every core.
func TestHangsOnBothKernels(t *testing.T) {
	older, newer := kernels(t)
	testenv.Cgo(t)
	dir, names := t.TempDir(), []string{"syscall-block", "channel-deadlock", "cgo-block", "timer-delay"}
	all := comparisons(t, matrixOf(t, dir, append([]string{"--kernel", older, "--kernel", newer}, names...)...), 0)
	for i, kind := range []string{"syscall-block", "channel-stuck", "cgo-block", "timer-delay"} {
		c := all[i]
		if !strings.HasPrefix(c.Sides[0].Kernel, "6.1.") || !strings.HasPrefix(c.Sides[1].Kernel, "6.12.") || len(c.Environment) != 1 {
			t.Errorf("%s: the sides are %+v, and differ in %v", names[i], c.Sides, c.Environment)
		}
		for _, side := range c.Sides {
			r := hangreport(t, "report", "--format", "json", filepath.Join(dir, names[i], "sides", side.Name, "01")).report()
			if len(r.Findings) == 0 || string(r.Findings[0].Kind) != kind || !r.Emulated || !side.Emulated || len(r.Warnings) > 0 {
				t.Errorf("%s on %s:\n%s", names[i], side.Name, screen(r))
			}
		}
		wantText(t, read(t, dir, names[i], "report.md"), "(emulated)")
	}
}

func TestTrueDifferenceBetweenKernels(t *testing.T) {
	older, newer := kernels(t)
	junk := write(t, filepath.Join(t.TempDir(), "junk"), strings.Repeat("not a kernel\n", 1000))
	in := matrixOf(t, t.TempDir(), "--boot-timeout", "60s", "--kernel", older, "--kernel", junk, "--kernel", newer, callsProgram, "--", "10", "cachestat")
	c := comparisons(t, in, 1)[0]
	if !regexp.MustCompile(`\{error (cachestat|syscall_0x1c3) fails with ENOSYS \[1 of 1 0 of 1\]\}`).MatchString(fmt.Sprint(c.Behaviour)) || len(c.Sides) != 2 {
		t.Errorf("the sides are %+v, and differ in %v", c.Sides, c.Behaviour)
	}
	wantText(t, in.stderr.String(), "on junk: the guest did not boot", "console")
}

func TestGuestThatFails(t *testing.T) {
	older, _ := kernels(t)
	dir := t.TempDir()
	in := matrixOf(t, dir, "--kernel", "host", "--kernel", older, callsProgram, "--", "10", "panic-the-kernel").exits(1)
	wantText(t, in.stderr.String(), "went down", "Kernel panic", "The runs of host are kept")
	read(t, dir, "sides", "host", "01", "manifest.json")

	in = matrixOf(t, t.TempDir(), "--boot-timeout", "1ms", "--kernel", "host", "--kernel", older, callsProgram, "--", "10", "").exits(1)
	wantText(t, in.stderr.String(), "did not boot within 1ms")
	wantText(t, matrixOf(t, dir, "--kernel", "host", "--kernel", older, "cgo-block").with("PATH=").exits(1).stderr.String(), "install qemu-system-x86")
}

// TestAttachUnderLimits needs a kernel whose settings it may change.
func TestAttachUnderLimits(t *testing.T) {
	_, newer := kernels(t)
	var out strings.Builder
	opts := collect.RunOptions{Target: "./testdata/programs/confined", Env: []string{"GOWORK=off"}, Guest: &collect.Guest{Kernel: newer}, Stdout: &out, Stderr: os.Stderr}
	if err := collect.Run(t.Context(), filepath.Join(t.TempDir(), "bundle"), opts); err != nil {
		t.Fatal(err)
	}
	wantText(t, out.String(), "DEGRADED (certain)", "the cgroup was throttled in", "frozen with its cgroup", "kernel.yama.ptrace_scope is 1", "CAP_SYS_PTRACE")
}

func TestToolchainsAsAnAxis(t *testing.T) {
	t.Parallel()
	testenv.Long(t)
	versions := strings.Fields(os.Getenv("HANGREPORT_TOOLCHAINS"))
	if len(versions) == 0 {
		testenv.Missing(t, "another version of Go in HANGREPORT_TOOLCHAINS")
	}
	newest := versions[len(versions)-1]
	in := matrixOf(t, t.TempDir(), "--repeat", "2", "--go", "local", "--go", strings.TrimPrefix(newest, "go"), callsProgram, "--", "10", "")
	if c := comparisons(t, in, 0)[0]; c.Sides[1].Go != newest || c.Sides[1].Runs != 2 || c.Sides[0].Emulated || len(c.Environment) != 1 {
		t.Errorf("the sides are %+v, and differ in %v", c.Sides, c.Environment)
	}
	turns := regexp.MustCompile(`on (\S+), run`).FindAllStringSubmatch(in.stderr.String(), -1)
	if got := fmt.Sprint(turns[0][1], turns[1][1], turns[2][1], turns[3][1]); got != fmt.Sprint("local", newest, newest, "local") {
		t.Errorf("the sides ran in the order %v", turns)
	}
}
