package handbook

import (
	"cmp"
	"errors"
	"fmt"
	"maps"
	"os"
	"path/filepath"
	"regexp"
	"slices"
	"strings"

	"github.com/hangreport/hangreport/cmd/hangreport/internal/scenario"
	"github.com/hangreport/hangreport/internal/files"
	"github.com/hangreport/hangreport/internal/markdown"
	"github.com/hangreport/hangreport/report"
)

// An Origin is where a region's evidence comes from. One of its fields is set.
type Origin struct {
	Scenario string
	// Bundle is a path that report reads, already joined to the page's folder.
	Bundle string
}

// A Region is the lines between two markers in a user's page.
type Region struct {
	Origin
	// Place is the file and the line of the first marker.
	Place string

	arm     string
	table   TableName
	diagram DiagramName
	// start and end are offsets in the page. Each line in between gets indent and newline.
	start, end      int
	indent, newline string
}

// A UserPage is a page of a user's, byte for byte.
type UserPage struct {
	Regions    []Region
	path, text string
}

var (
	markerPattern    = regexp.MustCompile(`^\x{feff}?( *)<!--\s*hangreport:(\S*?)(\s.*?)?-->[ \t]*(\r?\n)?$`)
	markerStart      = regexp.MustCompile(`^\x{feff}?\s*<!--\s*hangreport:`)
	attributePattern = regexp.MustCompile(`(\w+)=(?:"([^"]*)"|(\S+))|\S+`)
)

const markerExample = "<!-- hangreport:begin table=latencies scenario=timer-delay -->, and then <!-- hangreport:end -->"

// ReadUserPage finds the regions of a page. Markers in a fenced block of code are only examples.
func ReadUserPage(path string) (*UserPage, error) {
	data, err := os.ReadFile(path)
	if err != nil {
		return nil, err
	}
	p := &UserPage{path: path, text: string(data)}
	if strings.Contains(p.text, "\x00") {
		return nil, fmt.Errorf("%s is not UTF-8: save it as that", path)
	}
	var open *Region
	for line := range markdown.Lines(p.text) {
		if line.Fenced || !markerStart.MatchString(line.Text) {
			continue
		}
		place := fmt.Sprintf("%s:%d", path, line.Number)
		switch m := markerPattern.FindStringSubmatch(line.Text); {
		case m == nil || m[2] != "begin" && m[2] != "end":
			return nil, fmt.Errorf("%s: a marker is a line of its own: %s", place, markerExample)
		case m[2] == "end" && open == nil:
			return nil, fmt.Errorf("%s: no region has begun", place)
		case m[2] == "end":
			open.end = line.Offset
			p.Regions, open = append(p.Regions, *open), nil
		case open != nil:
			return nil, fmt.Errorf("%s: the region has not ended when the next begins", open.Place)
		default:
			open = &Region{Place: place, start: line.Offset + len(line.Text), indent: m[1], newline: m[4]}
			if err := open.parse(m[3], filepath.Dir(path)); err != nil {
				return nil, fmt.Errorf("%s: %w", place, err)
			}
		}
	}
	switch {
	case open != nil:
		return nil, fmt.Errorf("%s: the region has no <!-- hangreport:end -->", open.Place)
	case len(p.Regions) == 0:
		return nil, fmt.Errorf("%s has no marked region: add lines such as %s", path, markerExample)
	}
	return p, nil
}

func (r *Region) parse(attributes, dir string) error {
	fields := map[string]*string{
		"scenario": &r.Scenario, "bundle": &r.Bundle, "arm": &r.arm, "table": (*string)(&r.table), "diagram": (*string)(&r.diagram),
	}
	for _, m := range attributePattern.FindAllStringSubmatch(attributes, -1) {
		field := fields[m[1]]
		if field == nil || *field != "" {
			return fmt.Errorf("%q is unknown or repeated: a marker takes table= or diagram=, scenario= or bundle=, and arm=", m[0])
		}
		*field = m[2] + m[3]
	}
	var tables []TableName
	for _, maker := range tableMakers {
		tables = append(tables, maker.name)
	}
	switch {
	case (r.table == "") == (r.diagram == ""):
		return errors.New("name one table= or one diagram=")
	case (r.Scenario == "") == (r.Bundle == ""):
		return errors.New("name one scenario= or one bundle=")
	case r.Bundle != "" && r.arm != "":
		return errors.New("a bundle has no arms")
	case r.table != "" && !slices.Contains(tables, r.table):
		return fmt.Errorf("there is no table %q: choose from %s", r.table, tables)
	case r.diagram != "" && diagramShapes[r.diagram] == nil:
		return fmt.Errorf("there is no diagram %q: choose from %s", r.diagram, slices.Sorted(maps.Keys(diagramShapes)))
	case r.Bundle != "" && !filepath.IsAbs(r.Bundle):
		r.Bundle = filepath.Join(dir, filepath.FromSlash(r.Bundle))
	}
	return nil
}

// A part is what a region shows. One of its fields is set.
type part struct {
	Table  *Table  `json:"table"`
	Figure *Figure `json:"figure"`
}

func (r Region) part(sides Sides) (part, error) {
	if r.arm != "" {
		if sides = slices.DeleteFunc(slices.Clone(sides), func(s Side) bool { return s.Name != r.arm }); len(sides) == 0 {
			return part{}, fmt.Errorf("%s has no arm %q", r.Scenario, r.arm)
		}
	}
	if r.diagram != "" {
		if figure := sides.figure(r.diagram); figure != nil {
			return part{Figure: figure}, nil
		}
	}
	for _, t := range slices.Concat(sides.tables(scenario.Timing), sides.tables(scenario.Kernel)) {
		if t.Name == r.table {
			return part{Table: &t}, nil
		}
	}
	return part{}, fmt.Errorf("%s has no evidence for %s", cmp.Or(r.Scenario, r.Bundle), string(r.table)+string(r.diagram))
}

// Refreshed returns the page with new regions, and every other byte as it was.
func (p *UserPage) Refreshed(evidence map[Origin]Sides, templates report.Templates) (string, error) {
	var out strings.Builder
	done := 0
	for _, r := range p.Regions {
		shown, err := r.part(evidence[r.Origin])
		if err != nil {
			return "", fmt.Errorf("%s: %w", r.Place, err)
		}
		var content strings.Builder
		if err := templates.WritePage(&content, report.Page{Template: "region", Data: shown}, report.Markdown); err != nil {
			return "", err
		}
		// The blank lines keep the markers from swallowing a table, or joining it.
		out.WriteString(p.text[done:r.start] + r.newline)
		for line := range strings.Lines(content.String()) {
			out.WriteString(strings.TrimRight(r.indent+line, " \n") + r.newline)
		}
		out.WriteString(r.newline)
		done = r.end
	}
	return out.String() + p.text[done:], nil
}

// Save replaces the page, behind any symbolic link and with its mode. It reports whether the text is new.
func (p *UserPage) Save(text string) (bool, error) {
	if text == p.text {
		return false, nil
	}
	path, err := filepath.EvalSymlinks(p.path)
	if err != nil {
		return false, err
	}
	info, err := os.Stat(path)
	if err != nil {
		return false, err
	}
	return true, files.Replace(path, []byte(text), info.Mode().Perm())
}
