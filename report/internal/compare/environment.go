package compare

import (
	"cmp"
	"fmt"
	"maps"
	"slices"
	"strings"

	"github.com/hangreport/hangreport/collect/bundle"
	"github.com/hangreport/hangreport/internal/words"
	"github.com/hangreport/hangreport/report/internal/model"
)

// A setting is one part of a run's environment.
type setting string

const (
	kernel          setting = "kernel"
	goVersion       setting = "Go"
	system          setting = "system"
	machine         setting = "machine"
	cpus            setting = "CPUs"
	maxProcs        setting = "GOMAXPROCS"
	clockSource     setting = "clock source"
	cpuQuota        setting = "CPU quota"
	memoryLimit     setting = "memory limit"
	tracer          setting = "strace"
	otherCollectors setting = "collectors"
)

var settings = []setting{kernel, goVersion, system, machine, cpus, maxProcs, clockSource, cpuQuota, memoryLimit, tracer, otherCollectors}

// values returns the distinct ones among a side's runs.
func (s Side) values(name setting) (values []string) {
	for _, run := range s.Runs {
		if value := run.settings[name]; value != "" && !slices.Contains(values, value) {
			values = append(values, value)
		}
	}
	slices.Sort(values)
	return values
}

func (s Side) setting(name setting) string { return strings.Join(s.values(name), " or ") }

func (s Side) emulated() bool { return slices.Contains(s.values(machine), string(bundle.Emulated)) }

func (s Side) traced() bool {
	return slices.ContainsFunc(s.Runs, func(run *Run) bool { return run.observed[model.OfCall] })
}

// differs reports whether the values that are known are not all one.
func differs(values []string) bool {
	return len(slices.Compact(slices.DeleteFunc(slices.Clone(values), func(v string) bool { return v == unknown }))) > 1
}

const unknown = "unknown"

func (c *comparer) compareEnvironments() {
	add := func(name string, value func(Side) string) {
		d := model.Difference{Topic: model.OfEnvironment, Name: name}
		for _, side := range c.sides {
			d.Values = append(d.Values, cmp.Or(value(side), unknown))
		}
		if differs(d.Values) {
			c.Environment = append(c.Environment, d)
		}
	}
	for _, name := range settings {
		add(string(name), func(s Side) string { return s.setting(name) })
		for _, side := range c.sides {
			if len(side.values(name)) > 1 {
				c.warn("the runs of %s are not alike: %s is %s", side.Name, name, side.setting(name))
			}
		}
	}
	variables := map[string]string{}
	for _, side := range c.sides {
		maps.Copy(variables, side.Runs[0].runtimeEnv)
	}
	delete(variables, string(maxProcs)) // the trace has its effect
	for _, name := range slices.Sorted(maps.Keys(variables)) {
		var seen []string // a report holds no value from the environment
		add(name, func(s Side) string {
			value := s.Runs[0].runtimeEnv[name]
			if value == "" {
				return "not set"
			} else if !slices.Contains(seen, value) {
				seen = append(seen, value)
			}
			return fmt.Sprintf("value %d", slices.Index(seen, value)+1)
		})
	}
	c.warnOfConfounders()
}

func (c *comparer) warnOfConfounders() {
	base := c.sides[0]
	for i, side := range c.sides[1:] {
		var changed []string
		for _, d := range c.Environment {
			// GOMAXPROCS follows the CPUs.
			if differs([]string{d.Values[0], d.Values[i+1]}) && (d.Name != string(maxProcs) || !slices.Contains(changed, string(cpus))) {
				changed = append(changed, d.Name)
			}
		}
		if len(changed) > 1 {
			c.warn("more than one thing differs between %s and %s (%s), so a change cannot be put down to any one of them", base.Name, side.Name, words.List(changed, len(changed)))
		}
		for _, distortion := range []struct {
			what string
			has  func(Side) bool
		}{{"strace", Side.traced}, {"emulation", Side.emulated}} {
			if only := map[bool]Side{true: base, false: side}[distortion.has(base)]; distortion.has(base) != distortion.has(side) {
				c.warn("of %s and %s, only %s ran under %s, which alone changes timings and threads", base.Name, side.Name, only.Name, distortion.what)
			}
		}
	}
}
