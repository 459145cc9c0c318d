package main

import (
	"errors"
	"fmt"
	"math"
	"os"
	"path/filepath"
	"regexp"
	"slices"
	"strconv"
	"strings"
	"time"

	"github.com/spf13/cobra"
	"github.com/spf13/pflag"

	"github.com/hangreport/hangreport/collect/bundle"
	"github.com/hangreport/hangreport/internal/files"
	"github.com/hangreport/hangreport/report"
)

// A choice is a flag that takes one of a few words.
type choice[T ~string] struct {
	value   *T
	allowed []T
}

func (c choice[T]) String() string { return string(*c.value) }

func (c choice[T]) Type() string { return join(c.allowed, "|") }

func (c choice[T]) Set(text string) error {
	if !slices.Contains(c.allowed, T(text)) {
		return fmt.Errorf("choose from %s", join(c.allowed, ", "))
	}
	*c.value = T(text)
	return nil
}

// completeChoices has the shell offer the words of each choice.
func completeChoices(command *cobra.Command) {
	command.Flags().VisitAll(func(flag *pflag.Flag) {
		if words := strings.Split(flag.Value.Type(), "|"); len(words) > 1 {
			_ = command.RegisterFlagCompletionFunc(flag.Name, cobra.FixedCompletions(words, cobra.ShellCompDirectiveNoFileComp)) // the flag exists
		}
	})
	for _, below := range command.Commands() {
		completeChoices(below)
	}
}

func join[T ~string](list []T, separator string) string {
	texts := make([]string, len(list))
	for i, item := range list {
		texts[i] = string(item)
	}
	return strings.Join(texts, separator)
}

// collectors is the value of --collect.
type collectors []bundle.CollectorName

var allCollectors = collectors{bundle.Profiles, bundle.Trace, bundle.Strace, bundle.Proc, bundle.Schedtrace}

func (c *collectors) String() string { return join(*c, ",") }

func (c *collectors) Type() string { return "list" }

func (c *collectors) Set(text string) error {
	if *c = nil; text == "none" {
		return nil
	}
	for name := range strings.SplitSeq(text, ",") {
		collector := bundle.CollectorName(strings.TrimSpace(name))
		if !slices.Contains(allCollectors, collector) {
			return fmt.Errorf("there is no collector %q: choose from %s, or none", name, join(allCollectors, ", "))
		}
		if !slices.Contains(*c, collector) {
			*c = append(*c, collector)
		}
	}
	return nil
}

// defaultCollectors leaves out schedtrace, which writes to the program's standard error.
func defaultCollectors() collectors {
	return collectors{bundle.Profiles, bundle.Trace, bundle.Strace, bundle.Proc}
}

func (c *collectors) register(command *cobra.Command) {
	command.Flags().Var(c, "collect", "collectors to run, from "+join(allCollectors, ",")+", or none")
}

// patterns is the value of --ignore.
type patterns []*regexp.Regexp

func (p *patterns) String() string { return "" }

func (p *patterns) Type() string { return "pattern" }

// Set also takes a function's name as a report prints it, though "(*T)" is no regular expression.
func (p *patterns) Set(text string) error {
	pattern, err := regexp.Compile(pointerReceiver.ReplaceAllStringFunc(text, regexp.QuoteMeta))
	*p = append(*p, pattern)
	return err
}

var pointerReceiver = regexp.MustCompile(`\(\*[\w\[\].]+\)`)

func registerDiagnosis(command *cobra.Command, opts *report.Options) {
	flags := command.Flags()
	flags.StringArrayVar(&opts.Source, "source", nil, "a `folder` with the program's source, to find who holds each lock")
	flags.Var((*patterns)(&opts.Ignore), "ignore", "a regular expression for functions whose goroutines are idle by design")
	flags.StringArrayVar(&opts.Baseline, "baseline", nil, "a `dump` of the same program in good health, whose waits are taken as idle")
}

// A moment is the value of --since or --until.
type moment report.Moment

func (m *moment) String() string { return "" }

func (m *moment) Type() string { return "moment" }

func (m *moment) Set(text string) (err error) {
	if m.At, err = time.Parse(time.RFC3339, text); err == nil {
		return nil
	}
	if m.After, err = time.ParseDuration(text); err != nil || m.After < 0 {
		return errors.New("give a time from the trace's start, such as 2.5s, or a time with its zone, such as 2026-03-01T12:00:05Z")
	}
	m.After = max(m.After, 1) // zero would mean none
	return nil
}

// A byteSize is the value of --max-size.
type byteSize int

func (*byteSize) String() string { return "" }

func (*byteSize) Type() string { return "bytes" }

func (s *byteSize) Set(text string) error {
	digits := strings.TrimRight(text, "kKMiB")
	unit := map[string]int{"": 1, "B": 1, "k": 1e3, "K": 1e3, "kB": 1e3, "KB": 1e3, "KiB": 1 << 10, "M": 1e6, "MB": 1e6, "MiB": 1 << 20}[text[len(digits):]]
	n, err := strconv.ParseUint(digits, 10, 31)
	if *s = byteSize(min(n*uint64(unit), math.MaxInt32)); err != nil || *s == 0 {
		return errors.New("give a number of bytes, such as 65536, 60k or 64KiB")
	}
	return nil
}

// readText reads the file that a flag names.
func readText(path string) (string, error) {
	return files.Text(os.DirFS(filepath.Dir(path)), filepath.Base(path))
}
