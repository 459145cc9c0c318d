// Package bundle defines the on-disk format that collectors write and reports
// read: a folder with a manifest and each piece of evidence in its native format.
package bundle

import (
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"time"
)

// FormatVersion is the version that this release writes. It reads every earlier one.
const FormatVersion = 1

// ManifestName is the manifest's file name within a bundle.
const ManifestName = "manifest.json"

// A Manifest describes one recording. It is replaced atomically whenever a file
// is added, so a bundle whose collector was killed still opens; Ending is nil then.
type Manifest struct {
	Format  int       `json:"hangreport_bundle"`
	Command []string  `json:"command"`
	PID     ProcessID `json:"pid,omitempty"`
	// Address is the scheme and host from which profiles were fetched.
	Address string `json:"address,omitempty"`
	// Package is the one whose tests ran.
	Package    string      `json:"package,omitempty"`
	Started    time.Time   `json:"started"`
	Ending     *Ending     `json:"ending,omitempty"`
	GoVersion  string      `json:"go_version,omitempty"`
	Host       Host        `json:"host"`
	Collectors []Collector `json:"collectors"`
	// RuntimeEnv holds the Go runtime's own variables, and no others.
	RuntimeEnv map[string]string `json:"runtime_env,omitempty"`
	// Stall is set if a watchdog made the bundle for one. LastStall is when it last did, in one that it made on demand.
	Stall     *Stall    `json:"stall,omitempty"`
	LastStall time.Time `json:"last_stall,omitzero"`
	// ObserverFDs are the target's descriptors on which the shim talks to the collector.
	ObserverFDs []FD `json:"observer_fds,omitempty"`
	// Files is in the order of recording.
	Files []File `json:"files"`
}

// A ProcessID is a process id in the collector's PID namespace.
type ProcessID int

// Host describes the machine. A zero field is unknown or, for a limit, unlimited.
type Host struct {
	OS          string `json:"os"`
	Arch        string `json:"arch"`
	Kernel      string `json:"kernel,omitempty"`
	ClockSource string `json:"clock_source,omitempty"`
	CPUs        int    `json:"cpus"`
	// CPUQuota is the cgroup's limit in CPUs.
	CPUQuota float64 `json:"cgroup_cpu_quota,omitempty"`
	// MemoryLimit is the cgroup's limit in bytes.
	MemoryLimit int64 `json:"cgroup_memory_limit,omitempty"`
	// Machine is set in a virtual machine that hangreport started.
	Machine Machine `json:"machine,omitempty"`
}

// A Machine is the way in which a virtual machine runs.
type Machine string

// The ways.
const (
	Emulated Machine = "emulated"
	KVM      Machine = "kvm"
)

// An Ending says why and when a recording stopped.
type Ending struct {
	Reason EndReason `json:"reason"`
	Time   time.Time `json:"time"`
	// ExitCode and Signal are set for EndExited alone. ExitCode is -1 after a signal.
	ExitCode int    `json:"exit_code"`
	Signal   string `json:"signal,omitempty"`
}

// An EndReason is why a recording stopped.
type EndReason string

// The reasons for which a recording stops.
const (
	EndExited      EndReason = "exited"
	EndTimeout     EndReason = "timeout"
	EndInterrupted EndReason = "interrupted"
	// EndCollectorFailed means that the target could not go on without a collector that died.
	EndCollectorFailed EndReason = "collector-failed"
	// EndDetached leaves running a target that hangreport did not start.
	EndDetached EndReason = "detached"
	// EndVanished means that such a target ended, in a way that is not known.
	EndVanished EndReason = "vanished"
)

// A CollectorName names one source of evidence.
type CollectorName string

// The collectors.
const (
	Profiles   CollectorName = "profiles"
	Trace      CollectorName = "trace"
	Strace     CollectorName = "strace"
	Proc       CollectorName = "proc"
	Schedtrace CollectorName = "schedtrace"
	// Memory stands in for Profiles where goroutines are read from outside.
	Memory CollectorName = "memory"
)

// A Collector records what one collector got, or why it could not.
type Collector struct {
	Name   CollectorName   `json:"name"`
	Status CollectorStatus `json:"status"`
	Detail string          `json:"detail,omitempty"`
	// Remedy tells the user what to install or allow.
	Remedy string `json:"remedy,omitempty"`
}

// A CollectorStatus says how much of its evidence a collector got.
type CollectorStatus string

// The states of a collector.
const (
	Complete    CollectorStatus = "complete"
	Partial     CollectorStatus = "partial"
	Unavailable CollectorStatus = "unavailable"
)

// A File is one piece of evidence. A long stream is kept as several files of one
// kind, each readable alone.
type File struct {
	// Path is slash-separated and relative to the bundle.
	Path string   `json:"path"`
	Kind FileKind `json:"kind"`
	// Time is when the file was begun. A dump and a profile of one instant have the same.
	Time time.Time `json:"time"`
}

// A FileKind is the format of a File.
type FileKind string

// The kinds of file.
const (
	KindDump           FileKind = "goroutine-dump"    // as pprof's debug=2
	KindProfile        FileKind = "goroutine-profile" // gzipped protobuf
	KindSignalDump     FileKind = "signal-dump"       // standard error after the collector's SIGQUIT
	KindLeakProfile    FileKind = "leak-profile"      // gzipped protobuf
	KindMemorySample   FileKind = "memory-sample"     // one MemorySample
	KindTestOutput     FileKind = "test-output"       // what go test printed for one package
	KindTrace          FileKind = "trace"
	KindStrace         FileKind = "strace"
	KindProcSamples    FileKind = "proc-samples"    // a ProcSample a line
	KindRuntimeSamples FileKind = "runtime-samples" // a RuntimeSample a line
	KindStdout         FileKind = "stdout"
	KindStderr         FileKind = "stderr"
)

// ErrNotManifest reports that the input is not a bundle's manifest.
var ErrNotManifest = errors.New("not a hangreport manifest")

// ReadManifest decodes a manifest, and refuses one from a later release.
func ReadManifest(r io.Reader) (*Manifest, error) {
	var m Manifest
	if err := json.NewDecoder(r).Decode(&m); err != nil {
		return nil, fmt.Errorf("%w: %w", ErrNotManifest, err)
	}
	switch {
	case m.Format < 1:
		return nil, ErrNotManifest
	case m.Format > FormatVersion:
		return nil, fmt.Errorf("the bundle has format %d and this hangreport reads up to %d: upgrade hangreport", m.Format, FormatVersion)
	}
	return &m, nil
}
