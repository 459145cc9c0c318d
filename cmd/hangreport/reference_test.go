package main

import (
	"cmp"
	"fmt"
	"io"
	"os"
	"path/filepath"
	"regexp"
	"strings"
	"testing"

	"github.com/spf13/cobra"

	"github.com/hangreport/hangreport/internal/testenv"
)

func quietRoot() *cobra.Command { return newRoot(console{stdout: io.Discard, stderr: io.Discard}) }

func commandsBelow(parent *cobra.Command) (all []*cobra.Command) {
	for _, command := range parent.Commands() {
		all = append(append(all, command), commandsBelow(command)...)
	}
	return all
}

func TestCommandReference(t *testing.T) {
	page := `# Commands

Generated from the help: ` + "`go test ./cmd/hangreport -run Reference -update`" + `.

` + "`hangreport --version` prints the version, and `hangreport completion bash` (or `zsh`, `fish`, `powershell`) a script for the shell.\n"
	for _, command := range commandsBelow(quietRoot()) {
		if command.HasSubCommands() {
			continue
		}
		about := strings.TrimSpace(command.Short + ".\n\n" + command.Long)
		page += fmt.Sprintf("\n## %s\n\n```text\n%s\n\n%s```\n", strings.TrimPrefix(command.CommandPath(), "hangreport "), about, command.UsageString())
		if command.Example == "" {
			t.Errorf("%s has no example", command.CommandPath())
		}
	}
	testenv.Generated(t, "../../docs/commands.md", page)
}

func manual(t *testing.T) map[string]string {
	paths, _ := filepath.Glob("../../docs/*.md")
	pages := map[string]string{}
	for _, path := range append(paths, "../../README.md") {
		pages[filepath.Base(path)] = read(t, path)
	}
	return pages
}

// Every command line of the manual and of the help names a command and flags that exist.
func TestManualNamesRealFlags(t *testing.T) {
	t.Parallel()
	commandLine := regexp.MustCompile("(?m)(?:^ *(?:\\$ |sudo )?|`|run: |\\| |; do )hangreport ([a-z][^`|#>;\n]*)")
	lines := 0
	for name, page := range manual(t) {
		for _, m := range commandLine.FindAllStringSubmatch(page, -1) {
			own, _, _ := strings.Cut(m[1], " -- ")
			command, rest, err := quietRoot().Find(strings.Fields(own))
			if err != nil {
				continue // a sentence that begins with the name
			}
			for _, word := range rest {
				if flag, isLong := strings.CutPrefix(word, "--"); isLong && flag != "help" && command.Flags().Lookup(strings.Split(flag, "=")[0]) == nil {
					t.Errorf("%s: %s has no flag %s", name, command.Name(), word)
				}
			}
			lines++
		}
	}
	if lines < 50 {
		t.Errorf("only %d command lines were found", lines)
	}
}

var notInAnchor = regexp.MustCompile(`[^\w\n -]`)

func hasHeading(markdown, anchor string) bool {
	return strings.Contains(strings.ReplaceAll(notInAnchor.ReplaceAllString(strings.ToLower(markdown), ""), " ", "-"), "\n-"+anchor+"\n")
}

func TestManualHasNoBrokenLink(t *testing.T) {
	t.Parallel()
	for name, page := range manual(t) {
		for _, m := range regexp.MustCompile(`\]\(([\w./-]*)(?:#([\w-]+))?\)`).FindAllStringSubmatch(page, -1) {
			path := filepath.Join("../..", map[bool]string{false: "docs"}[name == "README.md"], cmp.Or(m[1], name))
			if _, err := os.Stat(path); err != nil {
				t.Errorf("%s has the broken link %s", name, m[0])
			} else if m[2] != "" && !hasHeading(read(t, path), m[2]) {
				t.Errorf("%s has the broken anchor %s", name, m[0])
			}
		}
	}
}

func TestVersionAndCompletion(t *testing.T) {
	t.Parallel()
	wantText(t, hangreport(t, "--version").exits(0).stdout.String(), "hangreport version ")
	wantText(t, hangreport(t, "completion", "bash").exits(0).stdout.String(), "__start_hangreport")
	wantText(t, hangreport(t, "__complete", "report", "--format", "").exits(0).stdout.String(), "html\n", "json\n")
}
