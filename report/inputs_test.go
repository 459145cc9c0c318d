package report_test

import (
	"archive/tar"
	"archive/zip"
	"bytes"
	"compress/gzip"
	"errors"
	"fmt"
	"io"
	"maps"
	"os"
	"os/exec"
	"path/filepath"
	"runtime"
	"runtime/pprof"
	"slices"
	"strings"
	"testing"

	"github.com/klauspost/compress/zstd"

	"github.com/hangreport/hangreport/internal/testenv"
	"github.com/hangreport/hangreport/report"
)

func compress(t *testing.T, text string, open func(io.Writer) io.WriteCloser) string {
	t.Helper()
	var b bytes.Buffer
	w := open(&b)
	if _, err := io.WriteString(w, text); errors.Join(err, w.Close()) != nil {
		t.Fatal(err)
	}
	return b.String()
}

func gzipped(t *testing.T, text string) string {
	return compress(t, text, func(w io.Writer) io.WriteCloser { return gzip.NewWriter(w) })
}

func zstded(t *testing.T, text string) string {
	return compress(t, text, func(w io.Writer) io.WriteCloser {
		z, _ := zstd.NewWriter(w) // it has no options to refuse
		return z
	})
}

func zipped(t *testing.T, files map[string]string) string {
	var b bytes.Buffer
	archive := zip.NewWriter(&b)
	for _, name := range slices.Sorted(maps.Keys(files)) {
		w, err := archive.Create(name)
		if err == nil {
			_, err = io.WriteString(w, files[name])
		}
		if err != nil {
			t.Fatal(err)
		}
	}
	if err := archive.Close(); err != nil {
		t.Fatal(err)
	}
	return b.String()
}

func tarred(t *testing.T, name, content string) string {
	return compress(t, content, func(w io.Writer) io.WriteCloser {
		archive := tar.NewWriter(w)
		if err := archive.WriteHeader(&tar.Header{Name: name, Size: int64(len(content)), Mode: 0o600}); err != nil {
			t.Fatal(err)
		}
		return archive
	})
}

func failure(t *testing.T, text string) string {
	t.Helper()
	r, err := report.Read(t.Context(), []string{"-"}, report.Options{Stdin: strings.NewReader(text)})
	if err == nil {
		t.Fatalf("there is a report:\n%s", written(t, r, report.Text))
	}
	return err.Error()
}

func TestArchives(t *testing.T) {
	t.Parallel()
	plain := form(t, "plain.txt")
	escape := filepath.Join(t.TempDir(), "escaped")
	for name, packed := range map[string]string{
		"gzip":             gzipped(t, plain),
		"gzip, in members": gzipped(t, plain[:500]) + gzipped(t, plain[500:]),
		"zstd":             zstded(t, plain),
		"zip from macOS":   zipped(t, map[string]string{"logs/app.log": plain, "__MACOSX/logs/._app.log": "\x00\x05\x16\x07"}),
		"tar.gz in zip":    zipped(t, map[string]string{"a.tar.gz": gzipped(t, tarred(t, "./x", plain))}),
		"tar.zst":          zstded(t, tarred(t, "x", plain)),
		"UTF-16 in gzip":   gzipped(t, form(t, "powershell-utf16.txt")),
		"an absolute path": tarred(t, escape, plain),
		"a path upwards":   zipped(t, map[string]string{strings.Repeat("../", 20) + escape: plain}),
		"a large one":      gzipped(t, strings.Repeat("other output, to be spooled to disk\n", 100_000)+plain),
	} {
		if got := meaning(t, fromText(t, packed)); got != meaning(t, fromText(t, plain)) {
			t.Errorf("%s gives %.300s", name, got)
		}
	}
	if _, err := os.Stat(escape); err == nil {
		t.Error("an archive chose where it was unpacked")
	}
}

func TestLimits(t *testing.T) {
	testenv.Long(t)
	t.Parallel()
	nested := form(t, "plain.txt")
	for range 9 {
		nested = gzipped(t, nested)
	}
	wantText(t, failure(t, nested), "nested more than 8 deep")
	wantText(t, failure(t, strings.Repeat(zstded(t, strings.Repeat("\x00", 1<<24)), 4096)), "unpacks to more than the limit")
	wantText(t, failure(t, strings.Repeat("x", 161<<20)), "standard input:1: the line is longer than 160 MiB")
}

func TestDamageCostsOnlyItsOwnFile(t *testing.T) {
	t.Parallel()
	plain, dir := form(t, "plain.txt"), t.TempDir()
	damaged := map[string]string{
		"a.gz": "\x1f\x8bnonsense", "b.zip": zipped(t, map[string]string{"x": plain})[:200], "c.out": "go 1.26 trace\x00\x00\x00\x01\x01\xff",
		"d.pb.gz": gzipped(t, "\x0a\x04\x08\x01\x10\x02\x12\xff"), "e.txt": "", "manifest.json": `{"hangreport_bundle": 1, "files": [`,
	}
	for name, content := range damaged {
		writeFile(t, filepath.Join(dir, name), content)
	}
	writeFile(t, filepath.Join(dir, "good.txt"), plain)
	r := fromPaths(t, report.Options{}, dir, filepath.Join(dir, "absent"), filepath.Join(dir, "good.txt"))
	if !slices.Equal(counts(r), []int{5}) {
		t.Errorf("snapshots: %+v", r.Snapshots)
	}
	wantText(t, strings.Join(r.Warnings, "\n"), append(slices.Collect(maps.Keys(damaged)), "absent")...)

	var varied strings.Builder
	for i := range 5000 {
		fmt.Fprintln(&varied, "line", i*i)
	}
	whole := gzipped(t, plain+varied.String())
	cut := fromText(t, whole[:len(whole)/2])
	wantText(t, fmt.Sprint(counts(cut), cut.Warnings), "[5]", "read as far as it goes")
}

func TestEveryCutOfADump(t *testing.T) {
	t.Parallel()
	plain, source := form(t, "plain.txt"), shopSource(t)
	for size := strings.Index(plain, "goroutine 19"); size < len(plain)-len(" +0x6c\n"); size++ {
		text := plain[:size]
		r := fromText(t, text, source)
		if want := strings.Count(text, "]:"); !slices.Equal(counts(r), []int{want}) {
			t.Fatalf("cut at %d: %v goroutines, want %d", size, counts(r), want)
		}
		// Only a cut in a goroutine's last line, or before the next one's header is whole, leaves no sign.
		last := text[strings.LastIndex(text, "]:"):]
		if !r.Snapshots[0].Cut && !strings.Contains(last, "created by") && !strings.Contains(last, "main.main()") {
			t.Fatalf("cut at %d is not marked", size)
		}
		for _, f := range r.Findings {
			if f.Kind == "lock-abandoned" && (r.Snapshots[0].Cut || f.Confidence != "possible") {
				t.Fatalf("cut at %d: the holder is said to be gone:\n%s", size, written(t, r, report.Text))
			}
		}
	}
}

func TestLinesAddUp(t *testing.T) {
	t.Parallel()
	r := fromText(t, "one\ntwo\n\n"+form(t, "plain.txt")+"three\n")
	if in := r.Inputs[0]; in.Lines != strings.Count(form(t, "plain.txt"), "\n")+4 || in.Skipped != 3 {
		t.Errorf("%+v", in)
	}
	mixed := fromText(t, "one\n"+form(t, "strace-f-ttt-T.log")+form(t, "plain.txt"))
	if mixed.Inputs[0].Skipped != 1 || mixed.Syscalls.Total != 31 || !slices.Equal(counts(mixed), []int{5}) {
		t.Errorf("%+v, with %d calls", mixed.Inputs, mixed.Syscalls.Total)
	}
}

func profileOf(t *testing.T, name string, debug int) string {
	t.Helper()
	var b strings.Builder
	if err := pprof.Lookup(name).WriteTo(&b, debug); err != nil {
		t.Fatal(err)
	}
	return b.String()
}

func TestNearMisses(t *testing.T) {
	t.Parallel()
	for text, name := range map[string]string{
		profileOf(t, "heap", 0):         "a heap profile",
		profileOf(t, "heap", 1):         "a heap profile",
		profileOf(t, "threadcreate", 1): "threadcreate",
		"(dlv) goroutines\n* Goroutine 1 - User: ./main.go:9 main.main (0x4a)\n":                        "delve",
		"File: shop\nType: goroutine\n(pprof) top\n":                                                    "go tool pprof",
		"Full thread dump OpenJDK 64-Bit Server VM:\n\"main\" #1\n\tat Shop.main(Shop.java:3)\n":        "Java",
		"% time     seconds  usecs/call     calls    errors syscall\n":                                  "strace -c",
		"go 1.99 trace\x00\x00\x00":                                                                     "newer than this hangreport",
		"the log says goroutine 7 [running]: and no more\n    parse_test.go:9: read(3) = 5, want 4\n":   "other text",
		"package main\n\nfunc main() {\n\tclose(done)\n\tselect {}\n}\n":                                "other text",
		"WARNING: DATA RACE\nWrite at 0x00c0 by goroutine 7:\n  main.f()\n      /app/main.go:9 +0x44\n": "race detector",
	} {
		wantText(t, failure(t, text), name, "To capture a goroutine dump")
	}
}

func TestLaterBundleFormatIsRefused(t *testing.T) {
	t.Parallel()
	dir := t.TempDir()
	writeFile(t, filepath.Join(dir, "manifest.json"), `{"hangreport_bundle": 99}`)
	_, err := report.Read(t.Context(), []string{dir}, report.Options{})
	wantText(t, fmt.Sprint(err), "format 99", "upgrade hangreport")
}

// The bundle in testdata was written by format 1, and must open for good.
func TestFormat1Opens(t *testing.T) {
	t.Parallel()
	r := fromPaths(t, report.Options{}, filepath.Join("testdata", "format-1.tar.gz"))
	wantText(t, written(t, r, report.Text), "HUNG", "main.readReply", "read(", "handed off", "only in this same process", "schedtrace")
	if len(r.Warnings) > 0 || r.Syscalls.Attributed == 0 || len(r.Threads) == 0 || len(r.GoroutineCounts) == 0 {
		t.Errorf("some of it was not read: %v", r.Warnings)
	}
}

func TestOldTraces(t *testing.T) {
	t.Parallel()
	goroot, err := exec.CommandContext(t.Context(), "go", "env", "GOROOT").Output()
	if err != nil {
		t.Fatal(err)
	}
	traces, _ := filepath.Glob(filepath.Join(strings.TrimSpace(string(goroot)), "src/internal/trace/internal/tracev1/testdata/*_good"))
	if len(traces) == 0 {
		t.Skip("this toolchain has no testdata, with its traces of Go 1.11 to 1.21")
	}
	for _, path := range traces {
		if r := fromPaths(t, report.Options{}, path); len(r.Groups) == 0 || len(r.Warnings) > 0 {
			t.Errorf("%s: %d groups, %v", filepath.Base(path), len(r.Groups), r.Warnings)
		}
	}
}

func TestContentionProfiles(t *testing.T) {
	runtime.SetBlockProfileRate(1)
	defer runtime.SetBlockProfileRate(0)
	awaitAnswers(50)
	var counted []int64
	for _, debug := range []int{0, 1} {
		for _, row := range fromText(t, profileOf(t, "block", debug)).Contention {
			if strings.HasSuffix(row.Location.Function, ".awaitAnswers") && row.Seconds > 0 {
				counted = append(counted, row.Count)
			}
		}
	}
	if len(counted) != 2 || counted[0] != counted[1] {
		t.Errorf("the two forms count %v", counted)
	}
}

func awaitAnswers(n int) {
	for range n {
		answer := make(chan bool)
		go func() { answer <- true }()
		<-answer
	}
}
