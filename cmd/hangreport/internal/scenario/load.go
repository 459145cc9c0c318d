package scenario

import (
	"cmp"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"maps"
	"os"
	"path"
	"regexp"
	"slices"
	"strings"

	"github.com/hangreport/hangreport/collect/bundle"
	"github.com/hangreport/hangreport/internal/files"
)

const (
	definitionFile = "scenario.json"
	claimsFile     = "claims.json"
)

// The words that stand for several scenarios.
const (
	allScenarios = "all"
	ownScenarios = "own"
)

// A Catalogue is scenarios, in order of name, and the claims that they check.
type Catalogue struct {
	Scenarios []*Scenario
	Claims    []Claim
}

// Open loads the built-in catalogue and, unless ownDir is empty, adds a user's. A
// scenario or a claim there takes the place of a built-in one of the same name.
func Open(builtIn fs.FS, ownDir string) (*Catalogue, error) {
	c := &Catalogue{}
	if err := c.add(builtIn, false); err != nil {
		return nil, err
	}
	if ownDir != "" {
		if err := c.add(os.DirFS(ownDir), true); err != nil {
			return nil, fmt.Errorf("%s: %w", ownDir, err)
		}
	}
	slices.SortFunc(c.Scenarios, func(a, b *Scenario) int { return cmp.Compare(a.Name, b.Name) })
	return c, c.checkCitations()
}

func (c *Catalogue) add(folder fs.FS, own bool) error {
	found, err := Load(folder)
	if err != nil {
		return err
	}
	if len(found) == 0 {
		return errors.New("there is no scenario here: each is a sub-folder with a " + definitionFile)
	}
	for _, s := range found {
		s.Own = own
		c.Scenarios = append(slices.DeleteFunc(c.Scenarios, func(old *Scenario) bool { return old.Name == s.Name }), s)
	}
	var claims []Claim
	if err := decode(folder, claimsFile, &claims); err != nil && !errors.Is(err, fs.ErrNotExist) {
		return err
	}
	for i, claim := range claims {
		switch {
		case claim.ID == "" || claim.Text == "" || !slices.Contains([]Verdict{True, False, Partly, Outdated, Varies, Untested}, claim.Verdict):
			return fmt.Errorf("%s: claim %d needs an id, a claim and a verdict of true, false, partly true, outdated, varies or untested", claimsFile, i+1)
		case slices.ContainsFunc(claims[:i], claim.sameID):
			return fmt.Errorf("%s: two claims have the id %q", claimsFile, claim.ID)
		}
		c.Claims = append(slices.DeleteFunc(c.Claims, claim.sameID), claim)
	}
	return nil
}

func (c Claim) sameID(other Claim) bool { return c.ID == other.ID }

func (c *Catalogue) checkCitations() error {
	for _, s := range c.Scenarios {
		for _, arm := range s.Arms {
			for _, check := range arm.Checks {
				for _, id := range check.Claims {
					if i := slices.IndexFunc(c.Claims, Claim{ID: id}.sameID); i < 0 || c.Claims[i].Verdict == Untested {
						return fmt.Errorf("%s, arm %s: a check names the claim %q, which %s lacks or calls untested", s.Name, arm.Name, id, claimsFile)
					}
				}
			}
		}
	}
	return nil
}

// Find returns the scenarios that names stand for, each once.
func (c *Catalogue) Find(names []string) ([]*Scenario, error) {
	var found []*Scenario
	for _, name := range names {
		known := false
		for _, s := range c.Scenarios {
			if name == s.Name || name == allScenarios || name == ownScenarios && s.Own {
				if known = true; !slices.Contains(found, s) {
					found = append(found, s)
				}
			}
		}
		if !known {
			return nil, fmt.Errorf("there is no scenario %q: see 'hangreport scenarios list'", name)
		}
	}
	return found, nil
}

// Load reads each folder that has a scenario.json, in order of name.
func Load(catalogue fs.FS) ([]*Scenario, error) {
	definitions, err := fs.Glob(catalogue, "*/"+definitionFile)
	if err != nil {
		return nil, err
	}
	var all []*Scenario
	for _, file := range definitions {
		s := &Scenario{Name: path.Dir(file), ReportPass: Kernel}
		if err := decode(catalogue, file, s); err != nil {
			return nil, err
		}
		if err := s.validate(path.Dir(file)); err != nil {
			return nil, fmt.Errorf("%s: %w", file, err)
		}
		if s.files, err = fs.Sub(catalogue, s.Name); err != nil {
			return nil, err
		}
		all = append(all, s)
	}
	return all, nil
}

func decode[T Scenario | []Claim](folder fs.FS, file string, into *T) error {
	text, err := files.Text(folder, file)
	if err != nil {
		return err
	}
	decoder := json.NewDecoder(strings.NewReader(text))
	decoder.DisallowUnknownFields()
	if err = decoder.Decode(into); err == nil {
		if _, end := decoder.Token(); errors.Is(end, io.EOF) {
			return nil
		}
		err = errors.New("there is text after the end")
	}
	if syntax, ok := errors.AsType[*json.SyntaxError](err); ok {
		file = fmt.Sprintf("%s:%d", file, 1+strings.Count(text[:min(int(syntax.Offset), len(text))], "\n"))
	}
	return fmt.Errorf("%s: %w", file, err)
}

// A name becomes that of a module, a folder and a page.
var (
	namePattern   = regexp.MustCompile(`^[A-Za-z0-9]+([._-][A-Za-z0-9]+)*$`)
	reservedNames = []string{allScenarios, ownScenarios, "index", "gmp", "claims"}
)

const nameRule = "must be letters and digits, joined by hyphens, dots or underscores"

func (s *Scenario) validate(folder string) error {
	switch {
	case s.Name != folder:
		return fmt.Errorf("the name %q is not that of its folder", s.Name)
	case !namePattern.MatchString(s.Name):
		return errors.New("the folder's name " + nameRule)
	case slices.Contains(reservedNames, strings.ToLower(s.Name)):
		return fmt.Errorf("the name %s is reserved", s.Name)
	case len(s.Arms) == 0:
		return errors.New("there are no arms")
	case s.Arms[0].FailsToBuild:
		return errors.New("the first arm must build, since the report describes it")
	case s.ReportPass != Timing && s.ReportPass != Kernel:
		return fmt.Errorf("report_pass is %q, not timing or kernel", s.ReportPass)
	}
	for _, need := range s.Needs {
		if obstacles[need] == nil {
			return fmt.Errorf("there is no need %q: choose from %s", need, slices.Sorted(maps.Keys(obstacles)))
		}
	}
	for i, arm := range s.Arms {
		if slices.ContainsFunc(s.Arms[:i], func(other Arm) bool { return strings.EqualFold(other.Name, arm.Name) }) {
			return fmt.Errorf("two arms are named %q", arm.Name)
		}
		if err := arm.validate(s); err != nil {
			return fmt.Errorf("arm %q: %w", arm.Name, err)
		}
	}
	return nil
}

func (a Arm) validate(s *Scenario) error {
	switch {
	case !namePattern.MatchString(a.Name):
		return errors.New("its name " + nameRule)
	case a.Timeout <= 0 && !a.FailsToBuild:
		return errors.New(`it needs a timeout, such as "10s"`)
	case a.Linger < 0 || a.Linger > 0 && a.Until == "":
		return errors.New("linger is the time after the line in until")
	case slices.ContainsFunc(a.Env, func(entry string) bool { return strings.Index(entry, "=") < 1 }):
		return errors.New("each entry of env is NAME=VALUE")
	}
	for _, name := range a.Collectors {
		if !slices.Contains([]bundle.CollectorName{bundle.Profiles, bundle.Trace, bundle.Strace, bundle.Proc, bundle.Schedtrace}, name) {
			return fmt.Errorf("there is no collector %q", name)
		}
	}
	for i, check := range a.Checks {
		if err := check.validate(s, a); err != nil {
			return fmt.Errorf("check %d: %w", i+1, err)
		}
	}
	return nil
}

func (s *Scenario) hasArm(name string) bool {
	return slices.ContainsFunc(s.Arms, func(a Arm) bool { return a.Name == name })
}
