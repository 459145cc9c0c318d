package proc

import (
	"fmt"
	"iter"
	"os"
	"path"
	"runtime"
	"slices"
	"strconv"
	"strings"

	"github.com/prometheus/procfs"
	"golang.org/x/sys/unix"

	"github.com/hangreport/hangreport/collect/bundle"
)

const cgroupMount = "/sys/fs/cgroup"

// Host describes this machine, and the limits of a process. A child has those of its parent.
func Host(pid bundle.ProcessID) bundle.Host {
	host := bundle.Host{
		OS: runtime.GOOS, Arch: runtime.GOARCH, CPUs: runtime.NumCPU(),
		Kernel:      readLine("/proc/sys/kernel/osrelease"),
		ClockSource: readLine("/sys/devices/system/clocksource/clocksource0/current_clocksource"),
	}
	var allowed unix.CPUSet
	if unix.SchedGetaffinity(int(pid), &allowed) == nil {
		host.CPUs = allowed.Count()
	}
	if p, err := procfs.NewProc(int(pid)); err == nil {
		groups, _ := p.Cgroups()
		host.CPUQuota, host.MemoryLimit = cgroupLimits(cgroupMount, groups)
	}
	return host
}

// cgroupFolders yields each group's folder and those above it, for both versions of cgroups.
func cgroupFolders(mount string, groups []procfs.Cgroup) iter.Seq2[procfs.Cgroup, string] {
	return func(yield func(procfs.Cgroup, string) bool) {
		for _, group := range groups {
			root := path.Join(mount, strings.Join(group.Controllers, ","))
			for dir := path.Join(root, group.Path); strings.HasPrefix(dir, root); dir = path.Dir(dir) {
				if !yield(group, dir) {
					return
				}
			}
		}
	}
}

// cgroupState has the counts of the group that has been throttled most. It is nil if there is nothing to tell.
func cgroupState(mount string, groups []procfs.Cgroup) *bundle.Cgroup {
	var state bundle.Cgroup
	for _, dir := range cgroupFolders(mount, groups) {
		stat := readLine(dir + "/cpu.stat")
		if periods, throttled := numberAfter(stat, "nr_periods"), numberAfter(stat, "nr_throttled"); throttled > state.Throttled || state.Periods == 0 {
			state.Periods, state.Throttled = periods, throttled
		}
		state.Frozen = state.Frozen || numberAfter(readLine(dir+"/cgroup.events"), "frozen") == 1 || readLine(dir+"/freezer.state") == "FROZEN"
	}
	if state == (bundle.Cgroup{}) {
		return nil
	}
	return &state
}

// numberAfter returns 0 where a text lacks the key.
func numberAfter(text, key string) (n int64) {
	_, rest, _ := strings.Cut(text, key)
	_, _ = fmt.Sscan(rest, &n)
	return n
}

// cgroupLimits returns the tightest limits between each group and the root.
func cgroupLimits(mount string, groups []procfs.Cgroup) (cpus float64, memory int64) {
	const unlimitedInV1 = 1 << 62
	for group, dir := range cgroupFolders(mount, groups) {
		cpuMax, memoryMax := readLine(dir+"/cpu.max"), readLine(dir+"/memory.max")
		if slices.Contains(group.Controllers, "cpu") {
			cpuMax = readLine(dir+"/cpu.cfs_quota_us") + " " + readLine(dir+"/cpu.cfs_period_us")
		}
		if slices.Contains(group.Controllers, "memory") {
			memoryMax = readLine(dir + "/memory.limit_in_bytes")
		}
		var quota, period float64
		if _, err := fmt.Sscan(cpuMax, &quota, &period); err == nil && quota > 0 && (cpus == 0 || quota/period < cpus) {
			cpus = quota / period
		}
		if bytes, err := strconv.ParseInt(memoryMax, 10, 64); err == nil && bytes < unlimitedInV1 && (memory == 0 || bytes < memory) {
			memory = bytes
		}
	}
	return cpus, memory
}

// readLine returns nothing for a file that this kernel lacks or withholds.
func readLine(file string) string {
	data, _ := os.ReadFile(file)
	return strings.TrimSpace(string(data))
}
