package scenario

import (
	"context"
	"go/version"
	"os"
	"os/exec"
	"runtime"
	"strings"
)

// A Need is something without which a scenario cannot run.
type Need string

// The needs.
const (
	Unix    Need = "unix"
	Linux   Need = "linux"
	Cgo     Need = "cgo"
	TwoCPUs Need = "two-cpus"
	// CPUQuota is a cgroup limit that is low enough to change GOMAXPROCS.
	CPUQuota Need = "cpu-quota"
	// Go126 is for what the runtime has only from that release on.
	Go126 Need = "go1.26"
)

// obstacles says of each need why it is not met, or nothing.
var obstacles = map[Need]func(context.Context) string{
	Unix:     func(context.Context) string { return unless(runtime.GOOS != "windows", "it needs a Unix system") },
	Linux:    func(context.Context) string { return unless(runtime.GOOS == "linux", "it needs Linux") },
	TwoCPUs:  func(context.Context) string { return unless(runtime.NumCPU() >= 2, "it needs two CPUs") },
	Cgo:      withoutCgo,
	CPUQuota: withoutQuota,
	Go126: func(ctx context.Context) string {
		release := goEnv(ctx, "GOVERSION")
		return unless(len(release) == 0 || !version.IsValid(release[0]) || version.Compare(release[0], "go1.26") >= 0, "it needs Go 1.26 or later")
	},
}

func unless(met bool, obstacle string) string {
	if met {
		return ""
	}
	return obstacle
}

func goEnv(ctx context.Context, names ...string) []string {
	out, _ := exec.CommandContext(ctx, "go", append([]string{"env"}, names...)...).Output()
	return strings.Fields(string(out))
}

func withoutCgo(ctx context.Context) string {
	settings := goEnv(ctx, "CGO_ENABLED", "CC")
	if len(settings) < 2 || settings[0] != "1" {
		return "it needs cgo: install a C compiler, and do not set CGO_ENABLED=0"
	}
	_, err := exec.LookPath(settings[1])
	return unless(err == nil, "it needs the C compiler "+settings[1])
}

// withoutQuota asks this process's own runtime, which shares its cgroup with the scenario.
func withoutQuota(context.Context) string {
	if runtime.NumCPU() < 3 {
		return "it needs three CPUs or more: a quota never takes GOMAXPROCS below 2"
	}
	return unless(os.Getenv("GOMAXPROCS") == "" && runtime.GOMAXPROCS(0) < runtime.NumCPU(),
		"it needs a cgroup quota below the number of CPUs, and GOMAXPROCS unset: run it in a container with --cpus 2")
}

// Obstacle says why the scenario cannot run on this machine, or nothing.
func (s *Scenario) Obstacle(ctx context.Context) string {
	if _, err := exec.LookPath("go"); err != nil {
		return "it is built on demand, which needs the go command on PATH: install Go from https://go.dev/dl"
	}
	for _, need := range s.Needs {
		if obstacle := obstacles[need](ctx); obstacle != "" {
			return obstacle
		}
	}
	return ""
}
