package collect

import (
	"bufio"
	"cmp"
	"context"
	"encoding/json"
	"errors"
	"io"
	"os"
	"os/exec"
	"path"
	"path/filepath"
	"time"

	"github.com/hangreport/hangreport/collect/bundle"
	"github.com/hangreport/hangreport/collect/internal/build"
	"github.com/hangreport/hangreport/collect/internal/vm"
)

// The defaults of a Guest.
const (
	DefaultGuestCPUs      = 2
	DefaultGuestMemoryMiB = 1024
	DefaultBootTimeout    = 2 * time.Minute
)

// A Guest is a virtual machine that QEMU boots for one run. It needs no root. It
// has the program, strace and their libraries, loopback, and no other file or device.
// Its init is the calling executable, which is taken over while this package initialises.
type Guest struct {
	// Kernel is an x86-64 kernel image.
	Kernel string
	// Machine is bundle.Emulated unless it is set.
	Machine         bundle.Machine
	CPUs, MemoryMiB int
	// BootTimeout is how long the guest may be silent, as it boots and afterwards.
	BootTimeout time.Duration
}

// Check says why the guest could not be started.
func (g *Guest) Check() error { return vm.Check(g.config()) }

func (g *Guest) config() vm.Config {
	return vm.Config{
		Kernel: g.Kernel, Machine: cmp.Or(g.Machine, bundle.Emulated), Patience: cmp.Or(g.BootTimeout, DefaultBootTimeout),
		CPUs: cmp.Or(g.CPUs, DefaultGuestCPUs), MemoryMiB: cmp.Or(g.MemoryMiB, DefaultGuestMemoryMiB), Programs: map[string]string{},
	}
}

// A guestJob is the part of a run that happens in the guest.
type guestJob struct {
	Program    build.Program
	Args, Env  []string
	Timeout    time.Duration
	Collectors []bundle.CollectorName
	StraceAll  bool
	Machine    bundle.Machine
}

func runInGuest(ctx context.Context, dir, scratchDir string, opts RunOptions, program build.Program) (err error) {
	config := opts.Guest.config()
	job := guestJob{program, opts.Args, nil, opts.Timeout, opts.Collectors, opts.StraceAll, config.Machine}
	for name, value := range runtimeEnv(os.Environ()) {
		job.Env = append(job.Env, name+"="+value)
	}
	job.Env, job.Program.Path = append(job.Env, opts.Env...), path.Join("/program", filepath.Base(program.Path))
	config.Programs[job.Program.Path], config.Scratch = program.Path, scratchDir
	if strace, err := exec.LookPath("strace"); err == nil && opts.wants(bundle.Strace) {
		config.Programs["/bin/strace"] = strace
	}
	if config.Job, err = json.Marshal(job); err != nil {
		return err
	}
	archive, err := os.Create(filepath.Join(scratchDir, "bundle.tar.gz"))
	if err != nil {
		return err
	}
	defer archive.Close()
	opts.tell("booting " + opts.Guest.Kernel)
	if err := vm.Boot(ctx, config, map[vm.Channel]io.Writer{vm.Stdout: opts.Stdout, vm.Stderr: opts.Stderr, vm.Result: archive}); err != nil {
		return err
	}
	_, err = archive.Seek(0, io.SeekStart)
	return errors.Join(err, bundle.Unpack(dir, archive))
}

func init() { vm.Serve(serveAsGuest) }

func serveAsGuest(ctx context.Context, line *vm.Line) error {
	var job guestJob
	data, err := os.ReadFile(vm.JobPath)
	if err = cmp.Or(err, json.Unmarshal(data, &job)); err != nil {
		return err
	}
	const dir = "/bundle"
	r := &recording{program: job.Program, machine: job.Machine, opts: RunOptions{
		Args: job.Args, Dir: vm.WorkDir, Env: append(os.Environ(), job.Env...), Timeout: job.Timeout, Collectors: job.Collectors, StraceAll: job.StraceAll,
		Stdout: line.Writer(vm.Stdout), Stderr: line.Writer(vm.Stderr),
	}}
	if err := r.run(ctx, dir, os.TempDir()); err != nil {
		return err
	}
	result := bufio.NewWriterSize(line.Writer(vm.Result), 1<<16)
	return cmp.Or(bundle.Pack(result, os.DirFS(dir)), result.Flush())
}
