package proc

import (
	"errors"
	"os"
	"path/filepath"
	"testing"

	"github.com/prometheus/procfs"
)

func TestTightestCgroupLimitWins(t *testing.T) {
	for version, c := range map[string]struct {
		files  map[string]string
		groups []procfs.Cgroup
	}{
		"2": {
			map[string]string{"a/cpu.max": "150000 100000", "a/b/cpu.max": "max 100000", "a/memory.max": "max", "a/b/memory.max": "4096"},
			[]procfs.Cgroup{{Path: "/a/b"}},
		},
		"1, seen from a container": {
			map[string]string{"cpu,cpuacct/cpu.cfs_quota_us": "150000", "cpu,cpuacct/cpu.cfs_period_us": "100000", "memory/memory.limit_in_bytes": "4096"},
			[]procfs.Cgroup{{Controllers: []string{"cpu", "cpuacct"}, Path: "/docker/x"}, {Controllers: []string{"memory"}, Path: "/docker/x"}},
		},
	} {
		mount := t.TempDir()
		for name, content := range c.files {
			path := filepath.Join(mount, name)
			if err := errors.Join(os.MkdirAll(filepath.Dir(path), 0o700), os.WriteFile(path, []byte(content+"\n"), 0o600)); err != nil {
				t.Fatal(err)
			}
		}
		if cpus, memory := cgroupLimits(mount, c.groups); cpus != 1.5 || memory != 4096 {
			t.Errorf("version %s: %v CPUs and %d bytes", version, cpus, memory)
		}
	}
}
