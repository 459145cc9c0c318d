// Package scenario runs the catalogue's programs as a user's would be run, and
// checks what their reports say.
package scenario

import (
	"io/fs"
	"time"

	"github.com/hangreport/hangreport/collect/bundle"
)

// A Scenario is a program with the ways to run it.
type Scenario struct {
	Name    string `json:"name"`
	Summary string `json:"summary"`
	// Topic is the heading under which the handbook lists it.
	Topic Topic `json:"topic,omitempty"`
	// Order places it within the topic. Those with the same go by name.
	Order int    `json:"order,omitempty"`
	Needs []Need `json:"needs,omitempty"`
	// ReportPass is the pass of the first arm that the scenario's report describes. The default is Kernel.
	ReportPass Pass `json:"report_pass,omitempty"`
	// Alone keeps other scenarios from running beside one whose timings are its point.
	Alone bool `json:"alone,omitempty"`
	// Arms has the broken one first.
	Arms []Arm `json:"arms"`
	// Own marks one from a user's folder.
	Own bool `json:"-"`

	files fs.FS
}

// Files returns the scenario's folder.
func (s *Scenario) Files() fs.FS { return s.files }

// A Topic groups scenarios and claims.
type Topic string

// A Pass is one run of an arm. strace distorts time, so timings come from a run without it.
type Pass string

// The passes.
const (
	Timing Pass = "timing"
	Kernel Pass = "kernel"
)

// An Arm is one way to run the program.
type Arm struct {
	Name string `json:"name"`
	// About says in a phrase what sets the arm apart.
	About string `json:"about,omitempty"`
	Setup
	Checks []Check `json:"checks"`
}

// A Setup is all that decides what an arm's bundles hold.
type Setup struct {
	Args    []string `json:"args,omitempty"`
	Env     []string `json:"env,omitempty"`
	Timeout Duration `json:"timeout"`
	// Until is a line of output. Linger after it the recording ends, so that a
	// slow machine gets more time and not less evidence.
	Until  string   `json:"until,omitempty"`
	Linger Duration `json:"linger,omitempty"`
	// Collectors, if set, leaves out the others. Without profiles and trace there is no shim.
	Collectors []bundle.CollectorName `json:"collectors,omitzero"`
	// StraceAll also logs the runtime's own calls and SIGURG.
	StraceAll bool `json:"strace_all,omitempty"`
	// FailsToBuild makes the go command's complaint the arm's only evidence.
	FailsToBuild bool `json:"fails_to_build,omitempty"`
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

// A ClaimID names a claim in the checks that bear on it.
type ClaimID string

// A Claim is something that is said of the runtime, with what the checks that name it show.
type Claim struct {
	ID      ClaimID `json:"id"`
	Topic   Topic   `json:"topic"`
	Text    string  `json:"claim"`
	Verdict Verdict `json:"verdict"`
	// Reality says what happens, or for Untested why no check can tell.
	Reality string `json:"reality"`
}

// A Verdict is the judgement of a claim. It stands only while its checks pass.
type Verdict string

// The verdicts.
const (
	True     Verdict = "true"
	False    Verdict = "false"
	Partly   Verdict = "partly true"
	Outdated Verdict = "outdated"
	// Varies is for a figure that depends on the machine: it is measured, and not asserted.
	Varies   Verdict = "varies"
	Untested Verdict = "untested"
)
