package proc

import (
	"fmt"
	"os"
	"path"
	"runtime"
	"slices"
	"strconv"
	"strings"

	"github.com/prometheus/procfs"

	"github.com/hangreport/hangreport/collect/bundle"
)

// Host describes this machine, and the cgroup that a child of this process is in.
func Host() bundle.Host {
	host := bundle.Host{
		OS: runtime.GOOS, Arch: runtime.GOARCH, CPUs: runtime.NumCPU(),
		Kernel:      readLine("/proc/sys/kernel/osrelease"),
		ClockSource: readLine("/sys/devices/system/clocksource/clocksource0/current_clocksource"),
	}
	if self, err := procfs.Self(); err == nil {
		groups, _ := self.Cgroups()
		host.CPUQuota, host.MemoryLimit = cgroupLimits("/sys/fs/cgroup", groups)
	}
	return host
}

// cgroupLimits returns the tightest limits between each group and the root, for both versions of cgroups.
func cgroupLimits(mount string, groups []procfs.Cgroup) (cpus float64, memory int64) {
	const unlimitedInV1 = 1 << 62
	for _, group := range groups {
		root := path.Join(mount, strings.Join(group.Controllers, ","))
		for dir := path.Join(root, group.Path); strings.HasPrefix(dir, root); dir = path.Dir(dir) {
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
	}
	return cpus, memory
}

// readLine returns nothing for a file that this kernel lacks or withholds.
func readLine(file string) string {
	data, _ := os.ReadFile(file)
	return strings.TrimSpace(string(data))
}
