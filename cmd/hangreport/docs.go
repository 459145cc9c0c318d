package main

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"slices"

	"github.com/spf13/cobra"

	"github.com/hangreport/hangreport/cmd/hangreport/internal/handbook"
	"github.com/hangreport/hangreport/cmd/hangreport/internal/scenario"
	"github.com/hangreport/hangreport/internal/files"
	"github.com/hangreport/hangreport/internal/words"
	"github.com/hangreport/hangreport/report"
)

// committedHandbook is where --check looks unless -o names another folder.
var committedHandbook = filepath.Join("docs", "handbook")

// A docsBuild is one use of the docs command.
type docsBuild struct {
	*output
	measurer
	generator handbook.Generator
	catalogue *scenario.Catalogue
}

func docsCommand(c console) *cobra.Command {
	command := &cobra.Command{
		Use:   "docs [SCENARIO...]",
		Short: "Run the scenarios, and write the scheduler handbook from what they show",
		Long: `Run every scenario, or those named, and write the handbook as Markdown and as a static
HTML site. Each statement in it is a check that ran. A check that fails gives exit status 3.

With --update, refresh the marked regions of your own pages instead:

  <!-- hangreport:begin table=latencies scenario=timer-delay -->
  <!-- hangreport:end -->`,
		Example: `  hangreport docs -o handbook
  hangreport docs --from handbook --front-matter hugo -o site/content/handbook
  hangreport docs --check
  hangreport docs --update runbook.md`,
	}
	b := &docsBuild{output: &output{console: c, format: report.Text}, measurer: measurer{progress: c, collectors: defaultCollectors()}}
	flags := command.Flags()
	flags.StringVarP(&b.dir, "output", "o", "", "the `folder` for the pages and their bundles; with --check, the committed one (default there: docs/handbook)")
	flags.Var(choice[report.Format]{&b.format, []report.Format{report.Text, report.JSON}}, "format", "what goes to standard output: a summary, or all that the templates see")
	flags.Var(choice[handbook.Generator]{&b.generator, []handbook.Generator{handbook.Hugo, handbook.MkDocs}}, "front-matter", "write only Markdown, for this site generator")
	flags.StringVar(&b.from, "from", "", "run nothing, and use the bundles that an earlier build or scenarios run left in this `folder`")
	flags.IntVar(&b.jobs, "jobs", 2, "how many scenarios may run at once")
	check := flags.Bool("check", false, "write nothing; exit with status 3 if a check fails or a committed verdict no longer holds")
	update := flags.Bool("update", false, "refresh the marked regions of the Markdown files that are the arguments")
	var own ownFolder
	own.register(command)
	b.collectors.register(command)
	templateFolder{&b.templates}.register(command)
	for _, pair := range [][]string{
		{"update", "check"}, {"update", "output"}, {"update", "front-matter"}, {"update", "format"}, {"check", "front-matter"}, {"from", "collect"},
	} {
		command.MarkFlagsMutuallyExclusive(pair...)
	}

	var chosen []*scenario.Scenario
	command.Args = func(_ *cobra.Command, args []string) (err error) {
		switch b.catalogue, err = own.open(); {
		case err != nil:
		case b.jobs < 1:
			err = errors.New("--jobs must be at least 1")
		case *update && len(args) == 0:
			err = errors.New("name the files to update")
		case *update:
		case len(args) > 0:
			chosen, err = b.catalogue.Find(args)
		case b.from != "":
			chosen, err = b.catalogue.SavedIn(b.savedFolder())
		default:
			chosen = b.catalogue.Scenarios
		}
		return err
	}
	command.RunE = job(func(args []string) error {
		ctx, stop := interruptible()
		defer stop()
		switch {
		case *update:
			return b.update(ctx, args)
		case *check:
			return b.check(ctx, chosen)
		}
		return b.withFolder(func() error { return b.build(ctx, chosen) })
	})
	return command
}

func (b *docsBuild) build(ctx context.Context, chosen []*scenario.Scenario) error {
	site := handbook.Site{Dir: b.dir, Templates: b.templates, Generator: b.generator}
	if err := site.Vacant(chosen); err != nil {
		return err
	}
	outcomes, err := b.measureAndKeep(ctx, chosen, b.dir)
	if err != nil {
		return err
	}
	book, err := handbook.Build(b.catalogue, outcomes)
	if err == nil {
		err = site.Write(book)
	}
	if err != nil {
		return fmt.Errorf("%w\nthe bundles are kept: try again with --from %s", err, cmp.Or(b.from, b.dir))
	}
	return b.conclude(book, "Handbook: "+site.Index())
}

func (b *docsBuild) check(ctx context.Context, chosen []*scenario.Scenario) error {
	dir := cmp.Or(b.dir, committedHandbook)
	path := filepath.Join(dir, handbook.ClaimsFile)
	var committed handbook.Verdicts
	page, err := files.Text(os.DirFS(dir), handbook.ClaimsFile)
	isCommitted := b.dir != "" || !errors.Is(err, fs.ErrNotExist)
	if err == nil {
		committed, err = handbook.ParseVerdicts(page)
	}
	if err != nil && isCommitted {
		return fmt.Errorf("reading the committed verdicts in %s: %w", path, err)
	}

	outcomes, err := b.measureAndDiscard(ctx, chosen)
	if err != nil {
		return err
	}
	book, err := handbook.Build(b.catalogue, outcomes)
	if err != nil {
		return err
	}
	if !isCommitted {
		return b.conclude(book, "There is no "+path+", so no committed verdict was compared.")
	}
	fresh, err := book.Verdicts(b.templates)
	if err != nil {
		return err
	}
	broken, notes := committed.Compare(fresh, len(chosen) == len(b.catalogue.Scenarios))
	for _, line := range append(notes, broken...) {
		b.tell(line)
	}
	if len(broken) == 0 {
		return b.conclude(book, "No verdict in "+path+" is contradicted.")
	}
	stale := &exitError{exitTripped, fmt.Errorf("%d of the verdicts in %s no longer %s", len(broken), path, words.Agree(len(broken), "holds", "hold"))}
	return cmp.Or(b.conclude(book, "Build the handbook again, once its checks and its claims agree."), error(stale))
}

// conclude prints the result, and turns a failed check into the exit status.
func (b *docsBuild) conclude(book *handbook.Handbook, last string) (err error) {
	if b.format == report.JSON {
		err = printJSON(b.stdout, book)
	} else {
		_, err = fmt.Fprintf(b.stdout, "%s and %s: %s.\n%s\n",
			words.Count(len(book.Lessons), "scenario"), words.Count(len(book.Claims), "claim"), book.Checks, words.Printable(last))
	}
	return cmp.Or(err, failure(book.Checks))
}

// update changes no page unless all can be refreshed.
func (b *docsBuild) update(ctx context.Context, paths []string) error {
	evidence, chosen, err := b.originsIn(ctx, paths)
	if err != nil {
		return err
	}
	outcomes, err := b.measureAndDiscard(ctx, chosen)
	if err != nil {
		return fmt.Errorf("no page was changed: %w", err)
	}
	var checks scenario.Tally
	for _, s := range chosen {
		if outcomes[s].Obstacle != "" {
			return fmt.Errorf("no page was changed: %s cannot run, since %s", s.Name, outcomes[s].Obstacle)
		}
		checks.Add(outcomes[s].Results...)
		evidence[handbook.Origin{Scenario: s.Name}] = handbook.SidesOf(s, outcomes[s])
	}
	// The pages are read again, since their author may have gone on writing meanwhile.
	pages, texts := make([]*handbook.UserPage, len(paths)), make([]string, len(paths))
	for i, path := range paths {
		if pages[i], err = handbook.ReadUserPage(path); err == nil {
			texts[i], err = pages[i].Refreshed(evidence, b.templates)
		}
		if err != nil {
			return fmt.Errorf("no page was changed: %w", err)
		}
	}
	for i, page := range pages {
		changed, err := page.Save(texts[i])
		if err != nil {
			return err
		}
		result := map[bool]string{true: "refreshed", false: "unchanged"}[changed]
		if _, err := fmt.Fprintf(b.stdout, "%s: %s %s\n", words.Printable(paths[i]), words.Count(len(page.Regions), "region"), result); err != nil {
			return err
		}
	}
	return failure(checks)
}

// originsIn reads the bundles that some pages name, and finds the scenarios that they do.
func (b *docsBuild) originsIn(ctx context.Context, paths []string) (map[handbook.Origin]handbook.Sides, []*scenario.Scenario, error) {
	evidence := map[handbook.Origin]handbook.Sides{}
	var names []string
	for _, path := range paths {
		page, err := handbook.ReadUserPage(path)
		if err != nil {
			return nil, nil, err
		}
		for _, region := range page.Regions {
			if region.Scenario != "" {
				names = append(names, region.Scenario)
				if !slices.ContainsFunc(b.catalogue.Scenarios, func(s *scenario.Scenario) bool { return s.Name == region.Scenario }) {
					err = fmt.Errorf("there is no scenario %q", region.Scenario)
				}
			} else if evidence[region.Origin] == nil {
				var r *report.Report
				r, err = report.Read(ctx, []string{region.Bundle}, report.Options{})
				evidence[region.Origin] = handbook.Sides{{Name: filepath.Base(region.Bundle), Timing: r, Kernel: r}}
			}
			if err != nil {
				return nil, nil, fmt.Errorf("%s: %w", region.Place, err)
			}
		}
	}
	chosen, err := b.catalogue.Find(names)
	return evidence, chosen, err
}
