// Package scenario runs the catalogue's programs as a user's would be run, and
// checks what their reports say.
package scenario

import (
	"context"
	"encoding/json"
	"fmt"
	"io/fs"
	"os/exec"
	"path"
	"runtime"
	"strings"
	"time"
)

// A Scenario is a program with the ways to run it.
type Scenario struct {
	Name    string `json:"name"`
	Summary string `json:"summary"`
	Needs   []Need `json:"needs,omitempty"`
	// ReportPass is the pass of the first arm that the scenario's report describes. The default is Kernel.
	ReportPass Pass `json:"report_pass,omitempty"`
	// Arms has the broken one first.
	Arms []Arm `json:"arms"`

	files fs.FS
}

// A Need is something without which a scenario cannot run.
type Need string

// The needs.
const (
	Unix Need = "unix"
	Cgo  Need = "cgo"
)

// A Pass is one run of an arm. strace distorts time, so timings come from a run without it.
type Pass string

// The passes.
const (
	Timing Pass = "timing"
	Kernel Pass = "kernel"
)

// An Arm is one way to run the program.
type Arm struct {
	Name    string   `json:"name"`
	Args    []string `json:"args,omitempty"`
	Env     []string `json:"env,omitempty"`
	Timeout Duration `json:"timeout"`
	Checks  []Check  `json:"checks"`
}

// A Duration is written as in Go: "2s".
type Duration time.Duration

// UnmarshalText implements encoding.TextUnmarshaler.
func (d *Duration) UnmarshalText(text []byte) error {
	parsed, err := time.ParseDuration(string(text))
	*d = Duration(parsed)
	return err
}

// MarshalText implements encoding.TextMarshaler.
func (d Duration) MarshalText() ([]byte, error) { return []byte(time.Duration(d).String()), nil }

// Load reads each folder that has a scenario.json, in order of name.
func Load(catalogue fs.FS) ([]*Scenario, error) {
	files, err := fs.Glob(catalogue, "*/scenario.json")
	if err != nil {
		return nil, err
	}
	var all []*Scenario
	for _, file := range files {
		data, err := fs.ReadFile(catalogue, file)
		if err != nil {
			return nil, err
		}
		s := &Scenario{Name: path.Dir(file), ReportPass: Kernel}
		decoder := json.NewDecoder(strings.NewReader(string(data)))
		decoder.DisallowUnknownFields()
		if err := decoder.Decode(s); err != nil {
			return nil, fmt.Errorf("%s: %w", file, err)
		}
		if len(s.Arms) == 0 {
			return nil, fmt.Errorf("%s: there are no arms", file)
		}
		if s.files, err = fs.Sub(catalogue, s.Name); err != nil {
			return nil, err
		}
		all = append(all, s)
	}
	return all, nil
}

// Obstacle says why the scenario cannot run on this machine, or nothing.
func (s *Scenario) Obstacle(ctx context.Context) string {
	if _, err := exec.LookPath("go"); err != nil {
		return "it is built on demand, which needs the go command on PATH: install Go from https://go.dev/dl"
	}
	for _, need := range s.Needs {
		switch need {
		case Unix:
			if runtime.GOOS == "windows" {
				return "it needs a Unix system"
			}
		case Cgo:
			out, _ := exec.CommandContext(ctx, "go", "env", "CGO_ENABLED", "CC").Output()
			settings := strings.Fields(string(out))
			if len(settings) < 2 || settings[0] != "1" {
				return "it needs cgo: install a C compiler, and do not set CGO_ENABLED=0"
			}
			if _, err := exec.LookPath(settings[1]); err != nil {
				return "it needs the C compiler " + settings[1]
			}
		}
	}
	return ""
}
