package report

import (
	"bytes"
	"context"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"os"
	"path/filepath"
	"regexp"
	"slices"
	"strings"

	"github.com/hangreport/hangreport/collect/bundle"
	"github.com/hangreport/hangreport/internal/words"
	"github.com/hangreport/hangreport/report/internal/compare"
	"github.com/hangreport/hangreport/report/internal/model"
	"github.com/hangreport/hangreport/report/internal/render"
)

// A Comparison sets sides against the first. Its JSON form is a contract, described in docs/formats.md.
type Comparison = model.Comparison

// Bench is a Comparison's runs as lines that benchstat reads.
const Bench Format = "bench"

// A Side is one setting to compare.
type Side struct {
	Name string
	// Path is one run's evidence, or a folder with a folder or an archive for each run.
	Path string
}

// Compare reads two or more sides. A run that cannot be read costs a warning, and a side without any is an error.
func Compare(ctx context.Context, sides []Side, opts Options) (*Comparison, error) {
	if len(sides) < 2 {
		return nil, errors.New("a comparison needs two sides")
	}
	var all []compare.Side
	var warnings []string
	for _, side := range sides {
		reduced := compare.Side{Name: side.Name}
		paths, passedOver := runsIn(side.Path)
		if len(passedOver) > 0 {
			warnings = append(warnings, fmt.Sprintf("%s: its folders are taken as runs, so %s not read", side.Path, words.List(passedOver, 3)+words.Agree(len(passedOver), " was", " were")))
		}
		var failure error
		for _, path := range paths {
			r, e, err := read(ctx, []string{path}, opts)
			if ctx.Err() != nil {
				return nil, context.Cause(ctx)
			} else if err != nil {
				failure, warnings = err, append(warnings, path+": no evidence here, so it does not count as a run")
				continue
			}
			if reduced.Runs = append(reduced.Runs, compare.Reduce(r, e)); len(r.Warnings) > 0 {
				warnings = append(warnings, path+": "+strings.TrimPrefix(r.Warnings[0], filepath.ToSlash(path)+": "))
			}
		}
		if len(reduced.Runs) == 0 {
			return nil, fmt.Errorf("%s: %w", side.Name, failure)
		}
		all = append(all, reduced)
	}
	c := compare.Compare(all)
	c.Warnings = append(c.Warnings, warnings...)
	return c, nil
}

var (
	archiveName = regexp.MustCompile(`\.(tar|tgz|zip|tar\.\w+)$`)
	// notEvidence is what hangreport, or a file manager, leaves beside evidence.
	notEvidence = regexp.MustCompile(`^(report\.(md|html|json)|\..*|__MACOSX|Thumbs\.db|desktop\.ini)$`)
)

// runsIn returns the runs at a path, and the files beside them that belong to none.
func runsIn(path string) (runs, passedOver []string) {
	entries, err := os.ReadDir(path)
	if _, isBundle := os.Stat(filepath.Join(path, bundle.ManifestName)); err != nil || isBundle == nil {
		return []string{path}, nil
	}
	if described, err := os.ReadFile(filepath.Join(path, "bundle", bundle.ManifestName)); err == nil {
		return roundsOf(path, described), nil
	}
	for _, entry := range entries {
		inner := filepath.Join(path, entry.Name())
		switch info, err := os.Stat(inner); {
		case notEvidence.MatchString(entry.Name()):
		case err == nil && info.IsDir(), archiveName.MatchString(entry.Name()):
			runs = append(runs, inner)
		default:
			passedOver = append(passedOver, entry.Name())
		}
	}
	if len(runs) == 0 || len(runs) == 1 && len(passedOver) > 0 {
		return []string{path}, nil
	}
	for i, run := range runs { // a scenario's folder also has its other arms
		if _, err := os.Stat(filepath.Join(run, "bundle", bundle.ManifestName)); err == nil {
			runs[i] = filepath.Join(run, "bundle")
		}
	}
	return runs, passedOver
}

// roundsOf returns a command's bundle or, after scenarios run --repeat, its like from every round.
func roundsOf(dir string, described []byte) (rounds []string) {
	folder := os.DirFS(dir)
	manifests, _ := fs.Glob(folder, "runs/*/*/"+bundle.ManifestName)
	i := slices.IndexFunc(manifests, func(name string) bool {
		data, _ := fs.ReadFile(folder, name)
		return bytes.Equal(data, described)
	})
	if i < 0 {
		return []string{filepath.Join(dir, "bundle")}
	}
	for _, name := range manifests {
		if pass := filepath.Dir(name); filepath.Base(pass) == filepath.Base(filepath.Dir(manifests[i])) {
			rounds = append(rounds, filepath.Join(dir, pass))
		}
	}
	return rounds
}

// WriteComparison writes a comparison in one format.
func (t Templates) WriteComparison(w io.Writer, c *Comparison, format Format) error {
	switch format {
	case Text:
		return render.ComparisonText(w, c)
	case JSON:
		return render.JSON(w, c)
	case Bench:
		return render.Bench(w, c)
	}
	return t.WritePage(w, render.ComparisonPage(c), format)
}

// WriteComparisonFiles is WriteFiles for a comparison.
func (t Templates) WriteComparisonFiles(dir string, c *Comparison) error {
	return writeFiles(dir, func(w io.Writer, format Format) error { return t.WriteComparison(w, c, format) })
}
