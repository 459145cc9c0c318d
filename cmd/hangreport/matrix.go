package main

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"path/filepath"
	"slices"
	"strings"
	"time"

	"github.com/spf13/cobra"

	"github.com/hangreport/hangreport/cmd/hangreport/internal/matrix"
	"github.com/hangreport/hangreport/cmd/hangreport/internal/scenario"
	"github.com/hangreport/hangreport/collect"
	"github.com/hangreport/hangreport/collect/bundle"
	"github.com/hangreport/hangreport/report"
)

const (
	// packageTimeout ends a package's run if the user does not say when.
	packageTimeout = 20 * time.Second
	// emulationFactor stretches a scenario's own time-out, on every side alike.
	emulationFactor = 3
)

// An accelerator is the value of --accel, in QEMU's words.
type accelerator string

var accelerators = map[accelerator]bundle.Machine{"tcg": bundle.Emulated, "kvm": bundle.KVM}

// A matrixRunner is one matrix command.
type matrixRunner struct {
	*output
	matrix.Matrix
	collectors collectors
	timeout    time.Duration
	straceAll  bool
	diagnosis  report.Options
}

func matrixCommand(c console) *cobra.Command {
	command := &cobra.Command{
		Use:   "matrix SCENARIO...|PACKAGE [-- ARGS]",
		Short: "Run on several kernels or Go versions, and compare",
		Long: `Build once, run on each kernel in QEMU under the usual collectors, and compare
each side with the first. It needs no root. A guest has the program and loopback, and
no other file or network. Emulated timings say little; behaviour compares well.`,
		Example: `  hangreport matrix --kernel vmlinuz-6.1 --kernel vmlinuz-6.12 --repeat 8 syscall-block
  hangreport matrix --go 1.26.8 --go 1.27.3 --timeout 5s ./cmd/server -- -selftest`,
	}
	r := &matrixRunner{output: newComparisonOutput(c, command), collectors: defaultCollectors()}
	var (
		kernels, toolchains []string
		guest               collect.Guest
		own                 ownFolder
		accel               accelerator = "tcg"
	)
	r.collectors.register(command)
	own.register(command)
	registerDiagnosis(command, &r.diagnosis)
	flags := command.Flags()
	flags.StringArrayVar(&kernels, "kernel", nil, "a kernel `image`, or host (default: host)")
	flags.StringArrayVar(&toolchains, "go", nil, "a Go `version`, such as 1.27.3, or local")
	flags.IntVar(&r.Repeat, "repeat", 8, "`runs` of each side; it takes eight to test timings and counts")
	flags.DurationVar(&r.timeout, "timeout", 0, fmt.Sprintf("end each run this long after its start (default: the scenario's own, or %v)", packageTimeout))
	flags.BoolVar(&r.straceAll, "strace-all", true, "trace every system call, since any may differ between kernels")
	flags.Var(choice[accelerator]{&accel, []accelerator{"tcg", "kvm"}}, "accel", "software emulation, or KVM where you may use it")
	flags.IntVar(&guest.CPUs, "cpus", collect.DefaultGuestCPUs, "each guest's `number` of CPUs")
	flags.IntVar(&guest.MemoryMiB, "memory", collect.DefaultGuestMemoryMiB, "each guest's memory, in `MiB`")
	flags.DurationVar(&guest.BootTimeout, "boot-timeout", collect.DefaultBootTimeout, "give up on a guest that is silent for this long")
	command.Args = func(command *cobra.Command, args []string) error {
		guest.Machine = accelerators[accel]
		r.Sides, r.Progress = matrix.Sides(kernels, toolchains, guest), c.tell
		switch {
		case len(args) == 0 || command.ArgsLenAtDash() == 0:
			return errors.New("name the scenarios or the package to run")
		case len(r.Sides) < 2:
			return errors.New("give --kernel or --go at least twice")
		case r.Repeat < 1 || r.timeout < 0 || guest.CPUs < 1 || guest.MemoryMiB < 1 || guest.BootTimeout <= 0:
			return errors.New("--repeat, --timeout, --cpus, --memory or --boot-timeout is out of range")
		}
		return checkSource(r.diagnosis)
	}
	command.RunE = job(func(args []string) error {
		if err := r.checkSides(); err != nil {
			return err
		}
		names := args
		if dash := command.ArgsLenAtDash(); dash >= 0 {
			names = args[:dash]
		}
		scenarios, err := own.find(names)
		if err != nil && (len(names) > 1 || !strings.ContainsAny(names[0], `./\`)) {
			return &exitError{exitUsage, fmt.Errorf("%w; a package is named by its path, such as ./cmd/server", err)}
		} else if err == nil && len(names) < len(args) {
			return &exitError{exitUsage, errors.New("a scenario takes no arguments")}
		}
		return r.withFolder(func() error { return r.runAll(scenarios, args) })
	})
	return command
}

func (r *matrixRunner) checkSides() error {
	var names []string
	for _, side := range r.Sides {
		if names = append(names, side.Name); side.Guest != nil {
			if err := side.Guest.Check(); err != nil {
				return err
			}
		}
	}
	for i, name := range distinctNames(names) {
		r.Sides[i].Name = name
	}
	return nil
}

// runAll runs the scenarios or, if there are none, the package that args names.
func (r *matrixRunner) runAll(scenarios []*scenario.Scenario, args []string) error {
	ctx, stop := interruptible()
	defer stop()
	if len(scenarios) == 0 {
		opts := collect.RunOptions{Target: args[0], Args: args[1:], Collectors: r.collectors, Timeout: packageTimeout}
		return r.run(ctx, r.dir, matrix.Subject{Name: args[0], Options: opts, Record: collect.Run})
	}
	var failures, tripped error
	for _, s := range scenarios {
		dir := r.dir
		if len(scenarios) > 1 {
			dir = filepath.Join(dir, s.Name)
		}
		if err := r.runScenario(ctx, dir, s); errors.As(err, new(*exitError)) {
			tripped = err
		} else if failures = errors.Join(failures, err); ctx.Err() != nil {
			break
		}
	}
	return cmp.Or(failures, tripped)
}

func (r *matrixRunner) runScenario(ctx context.Context, dir string, s *scenario.Scenario) error {
	if obstacle := s.Obstacle(ctx); obstacle != "" {
		return fmt.Errorf("%s cannot run: %s", s.Name, obstacle)
	}
	source, err := s.Unpack(dir)
	if err != nil {
		return err
	}
	opts := s.DescribedOptions(source, r.collectors)
	if slices.ContainsFunc(r.Sides, func(side matrix.Side) bool { return side.Guest != nil && side.Guest.Machine == bundle.Emulated }) {
		opts.Timeout *= emulationFactor
	}
	return r.run(ctx, dir, matrix.Subject{Name: s.Name, Options: opts, Record: s.RecordDescribed})
}

// run compares whichever sides ran, even if others failed.
func (r *matrixRunner) run(ctx context.Context, dir string, subject matrix.Subject) error {
	subject.Options.Timeout, subject.Options.StraceAll = cmp.Or(r.timeout, subject.Options.Timeout), r.straceAll || subject.Options.StraceAll
	recorded, failure := r.Run(ctx, dir, subject)
	var sides []report.Side
	for _, side := range recorded {
		sides = append(sides, report.Side{Name: side.Name, Path: matrix.Folder(dir, side)})
	}
	if len(sides) == 1 {
		return fmt.Errorf("%w\nThe runs of %s are kept in %s", failure, sides[0].Name, sides[0].Path)
	} else if len(sides) == 0 {
		return failure
	}
	comparison, err := r.compare(dir, sides, r.diagnosis)
	if err = errors.Join(failure, err); err != nil {
		return err
	}
	return r.gateComparison(comparison)
}
