package collect

import (
	"context"
	"errors"
	"os"
	"strings"
	"time"

	"github.com/hangreport/hangreport/collect/bundle"
	"github.com/hangreport/hangreport/collect/internal/build"
	"github.com/hangreport/hangreport/collect/internal/guard"
	"github.com/hangreport/hangreport/collect/internal/proc"
	"github.com/hangreport/hangreport/collect/internal/shim"
	"github.com/hangreport/hangreport/collect/internal/store"
	"github.com/hangreport/hangreport/collect/internal/strace"
)

// A recording is one run of a program under its collectors. Each of shim, tracer
// and sampler is nil when it does not run.
type recording struct {
	opts    RunOptions
	program build.Program
	store   *store.Store
	process *guard.Process
	stderr  *output
	machine bundle.Machine

	shim    *shim.Session
	tracer  *strace.Tracer
	sampler *proc.Sampler
	// shimPipes are our ends, to close when the session is over.
	shimPipes []*os.File
}

// runtimeVariables are the only entries of the environment that a bundle holds.
var runtimeVariables = []string{"GOMAXPROCS", "GOGC", "GOMEMLIMIT", "GODEBUG", "GOTRACEBACK"}

func (r *recording) start(ctx context.Context, dir, scratchDir string) (err error) {
	command := guard.Command{
		Path: r.program.Path, Args: append([]string{r.program.Path}, r.opts.Args...), Dir: r.opts.Dir, Env: r.opts.Env,
	}
	if r.opts.Stdin != nil {
		command.Stdin = r.opts.Stdin
	}
	if r.opts.wants(bundle.Schedtrace) {
		// The last setting of a name wins, so the user's own period does.
		command.Env = append(command.Env, strings.TrimSuffix("GODEBUG=schedtrace=500,"+lookup(command.Env, "GODEBUG"), ","))
	}
	var noStrace *bundle.Collector
	if r.opts.wants(bundle.Strace) {
		r.tracer, noStrace = strace.Prepare(ctx, scratchDir, r.opts.StraceAll)
	}
	defer func() {
		if err != nil {
			r.closePipes()
		}
	}()
	if ctx.Err() != nil {
		return context.Cause(ctx)
	}
	if r.store, err = store.Create(dir, r.manifest(command.Env)); err != nil {
		return err
	}
	r.stderr = newOutput(r.store, "stderr.log", bundle.KindStderr, r.opts.Stderr)
	command.Stdout, command.Stderr = newOutput(r.store, "stdout.log", bundle.KindStdout, r.opts.Stdout), r.stderr
	switch {
	case noStrace != nil:
		r.store.Note(*noStrace)
	case r.tracer != nil:
		r.store.Note(bundle.Collector{Name: bundle.Strace, Status: bundle.Complete, Detail: r.tracer.Summary})
		command = r.tracer.Wrap(command)
	}
	if err := r.launch(command); err != nil {
		return errors.Join(err, os.RemoveAll(dir)) // it holds no evidence yet
	}
	return nil
}

func (r *recording) launch(command guard.Command) error {
	if r.program.Shim != "" {
		ordersIn, ordersOut, err := os.Pipe()
		if err != nil {
			return err
		}
		defer ordersIn.Close()
		r.shimPipes = append(r.shimPipes, ordersOut)
		framesIn, framesOut, err := os.Pipe()
		if err != nil {
			return err
		}
		defer framesOut.Close()
		r.shimPipes = append(r.shimPipes, framesIn)
		command.Inherit = []*os.File{ordersIn, framesOut}
		r.store.Update(func(m *bundle.Manifest) {
			m.ObserverFDs = []bundle.FD{bundle.FD(command.Descriptor(0)), bundle.FD(command.Descriptor(1))}
		})
		command.Env = append(command.Env, shim.Variable(command.Descriptor(0), command.Descriptor(1),
			r.opts.wants(bundle.Profiles), r.opts.wants(bundle.Trace), r.program.Timers))
	}
	r.opts.tell("running; Ctrl-C ends the program and writes the report")
	started := time.Now()
	var err error
	if r.process, err = guard.Start(command); err != nil {
		return err
	}
	pid := bundle.ProcessID(r.process.PID())
	if r.tracer != nil {
		r.tracer.Record(r.store)
	}
	if r.program.Shim != "" {
		r.shim = shim.Start(r.store, r.shimPipes[0], r.shimPipes[1])
	}
	if r.opts.wants(bundle.Proc) {
		r.sampler = proc.Start(r.store, pid, proc.Plan{New: true})
	}
	r.store.Update(func(m *bundle.Manifest) { m.PID, m.Started = pid, started })
	return nil
}

func (r *recording) manifest(env []string) bundle.Manifest {
	host := proc.Host(bundle.ProcessID(os.Getpid()))
	host.Machine = r.machine
	return bundle.Manifest{
		Command:    append([]string{r.program.Name}, r.opts.Args...),
		Started:    time.Now(),
		GoVersion:  r.program.GoVersion,
		Host:       host,
		RuntimeEnv: runtimeEnv(env),
		Collectors: planned(r.opts.Collectors),
	}
}

func runtimeEnv(env []string) map[string]string {
	kept := map[string]string{}
	for _, name := range runtimeVariables {
		if value := lookup(env, name); value != "" {
			kept[name] = value
		}
	}
	return kept
}

// planned lists collectors as complete, until one notes otherwise.
func planned(names []bundle.CollectorName) (collectors []bundle.Collector) {
	for _, name := range names {
		collectors = append(collectors, bundle.Collector{Name: name, Status: bundle.Complete})
	}
	return collectors
}

func (r *recording) closePipes() {
	for _, pipe := range r.shimPipes {
		_ = pipe.Close()
	}
	if r.tracer != nil {
		r.tracer.Close()
	}
}

func lookup(env []string, name string) (value string) {
	for _, entry := range env {
		if v, ok := strings.CutPrefix(entry, name+"="); ok {
			value = v
		}
	}
	return value
}
