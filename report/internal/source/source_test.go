package source_test

import (
	"fmt"
	"os"
	"path/filepath"
	"regexp"
	"strings"
	"testing"

	"github.com/hangreport/hangreport/report/internal/evidence"
	"github.com/hangreport/hangreport/report/internal/source"
)

// cases is annotated source. "// holds:" lists what the function holds while it
// stands on that line: R marks a read lock, ? one that only some paths hold, and
// +N its distance from the receiver. "// leaks" marks a return that keeps Store.leaky.
const cases = "testdata/cases.go.txt"

func load(t *testing.T) (path string, lines []string) {
	t.Helper()
	data, err := os.ReadFile(cases)
	path = filepath.Join(t.TempDir(), "cases.go")
	if err != nil || os.WriteFile(path, data, 0o600) != nil {
		t.Fatal(err)
	}
	return path, strings.Split(string(data), "\n")
}

func stackAt(path string, lines []string, index int) *evidence.Stack {
	var stacks evidence.Stacks
	name := ""
	for i := index; name == ""; i-- {
		if m := regexp.MustCompile(`^func (?:\(\w+ (\*\w+)\) )?(\w+)`).FindStringSubmatch(lines[i]); m != nil {
			name = strings.Replace("main.("+m[1]+")."+m[2], "().", "", 1)
		}
	}
	frames := []*evidence.Frame{stacks.Frame(name, path, index+1)}
	if strings.Contains(lines[index], ".Wait()") {
		frames = append([]*evidence.Frame{stacks.Frame("sync.(*Cond).Wait", "sync/cond.go", 1)}, frames...)
	} else if strings.Contains(lines[index], "// wants") {
		frames = append([]*evidence.Frame{stacks.Frame("sync.(*Mutex).Lock", "sync/mutex.go", 1)}, frames...)
	}
	return stacks.Stack(frames)
}

func TestHeld(t *testing.T) {
	path, lines := load(t)
	index, checked := source.NewIndex(nil), 0
	for i, line := range lines {
		_, want, ok := strings.Cut(line, "// holds:")
		if !ok {
			continue
		}
		got := ""
		for _, h := range index.Held(stackAt(path, lines, i), map[string]bool{"main": true}) {
			got += " " + map[bool]string{true: "R"}[h.Shared] + h.Name + map[bool]string{false: "?"}[h.Sure]
			if h.Word >= 0 && h.Offset >= 0 {
				got += fmt.Sprintf("+%d", h.Offset)
			}
		}
		if checked++; got != want {
			t.Errorf("line %d holds%s, want%s", i+1, got, want)
		}
	}
	if checked < 20 || len(index.Mismatches) > 0 {
		t.Errorf("%d lines checked, with mismatches %v", checked, index.Mismatches)
	}
}

func TestLeaks(t *testing.T) {
	path, lines := load(t)
	index := source.NewIndex(nil)
	want, got := map[int]bool{}, map[int]bool{}
	for i, line := range lines {
		if strings.Contains(line, "// leaks") {
			want[i+1] = true
		}
		if strings.Contains(line, "// wants") {
			wanted, _ := index.Wanted(stackAt(path, lines, i))
			for _, leak := range index.Leaks(wanted) {
				got[leak.Left.Line] = true
			}
		}
	}
	if len(want) == 0 || fmt.Sprint(got) != fmt.Sprint(want) {
		t.Errorf("leaks at %v, want %v", got, want)
	}
}
