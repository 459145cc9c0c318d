package collect

import (
	"context"
	"errors"
	"fmt"
	"io"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"
	"syscall"
	"time"

	"github.com/hangreport/hangreport/collect/bundle"
	"github.com/hangreport/hangreport/collect/internal/gotest"
	"github.com/hangreport/hangreport/collect/internal/guard"
	"github.com/hangreport/hangreport/collect/internal/proc"
	"github.com/hangreport/hangreport/collect/internal/store"
)

// TestOptions says which tests to run.
type TestOptions struct {
	// Packages and Flags are go test's.
	Packages, Flags []string
	// Timeout is go test's -timeout. Zero leaves it to Flags, or to its default.
	Timeout time.Duration
	// Dir is the working folder; empty means the caller's.
	Dir string
	// Collectors may have Profiles and Proc. With none, there is only what go test prints.
	Collectors []bundle.CollectorName

	// Stdout and Stderr are go test's. Each may be nil.
	Stdout, Stderr io.Writer
	// Progress, if not nil, hears a sentence once something has gone wrong.
	Progress func(string)
}

// A TestResult is how the tests went.
type TestResult struct {
	// ExitCode is go test's, and 1 if it was cut short.
	ExitCode int
	// Stuck lists the packages that timed out or deadlocked, or that were running when ctx ended.
	Stuck []StuckPackage
}

// A StuckPackage is a package whose tests did not finish.
type StuckPackage struct {
	ImportPath string
	// Bundle is the folder with its evidence.
	Bundle string
}

// Test runs go test as it is, and writes a bundle under dir for each package that
// does not finish. On Linux it reads each test binary from outside during the last
// seconds before its time-out. Until then it does not touch it.
func Test(ctx context.Context, dir string, opts TestOptions) (TestResult, error) {
	goCommand, err := exec.LookPath("go")
	if err != nil {
		return TestResult{}, errors.New("running tests needs the go command on PATH: install Go from https://go.dev/dl")
	}
	args := []string{"go", "test"}
	if opts.Timeout > 0 {
		args = append(args, "-timeout="+opts.Timeout.String())
	}
	output := gotest.NewSplitter(opts.Stdout)
	process, err := guard.Start(guard.Command{
		Path: goCommand, Args: slices.Concat(args, opts.Packages, opts.Flags), Dir: opts.Dir, Stdout: output, Stderr: opts.Stderr,
	})
	if err != nil {
		return TestResult{}, err
	}
	run := &testRun{opts: opts, dir: dir, goCommand: goCommand, watches: map[bundle.ProcessID]*testWatch{}}
	finished := run.follow(ctx, process)
	process.Close()
	result := TestResult{ExitCode: 1}
	if exit := process.Exit(); finished && exit.Code >= 0 {
		result.ExitCode = exit.Code
	}
	result.Stuck, err = run.settle(output.Stuck())
	return result, err
}

// A testRun is one go test.
type testRun struct {
	opts           TestOptions
	dir, goCommand string
	watches        map[bundle.ProcessID]*testWatch
	// ended holds the watches that have a bundle, in order.
	ended []*testWatch
	// importPaths is by folder. It is listed only once a package comes near its time-out.
	importPaths map[string]string
	folders     map[string]bool
}

// searchInterval is how often the go command's descendants are listed, and the watches are due.
const searchInterval = 100 * time.Millisecond

// lastLook is how long the running tests are watched after Ctrl-C.
const lastLook = 1200 * time.Millisecond

// follow reports whether go test ended by itself.
func (r *testRun) follow(ctx context.Context, process *guard.Process) bool {
	var giveUp, nextSearch time.Time
	for !within(searchInterval, process.Exited()) {
		began := time.Now()
		if ctx.Err() != nil && giveUp.IsZero() {
			tell(r.opts.Progress, "taking a last look at the tests that are running")
			giveUp = began.Add(lastLook)
			r.search(process)
			_ = process.Signal(syscall.SIGINT) // so that it starts no more
		}
		if giveUp.IsZero() && began.After(nextSearch) {
			r.search(process)
			// A time-out is counted from when its binary is found, so even a slow search cannot wait long.
			nextSearch = began.Add(min(50*time.Since(began), 5*searchInterval))
		}
		for pid, w := range r.watches {
			if !w.process.Alive() {
				r.retire(pid, bundle.EndVanished)
			} else {
				w.step(r, !giveUp.IsZero())
			}
		}
		if !giveUp.IsZero() && (len(r.watches) == 0 || began.After(giveUp)) {
			break
		}
	}
	for pid, w := range r.watches {
		if giveUp.IsZero() {
			r.retire(pid, bundle.EndVanished)
		} else if r.retire(pid, bundle.EndInterrupted); w.process.Alive() {
			if binary, err := os.FindProcess(int(pid)); err == nil {
				_ = binary.Kill()
			}
		}
	}
	within(dumpPatience, process.Exited()) // the go command removes its temporary files
	return giveUp.IsZero()
}

func (r *testRun) search(goCommand *guard.Process) {
	if len(r.opts.Collectors) == 0 {
		return
	}
	for _, binary := range proc.Descendants(bundle.ProcessID(goCommand.PID()), isTestBinary) {
		if r.watches[binary.PID] == nil {
			r.watches[binary.PID] = newTestWatch(binary)
		}
	}
}

func isTestBinary(d proc.Description) bool {
	return strings.HasSuffix(d.Command[0], ".test") && slices.ContainsFunc(d.Command[1:], func(arg string) bool { return strings.HasPrefix(arg, "-test.") })
}

func (r *testRun) retire(pid bundle.ProcessID, reason bundle.EndReason) {
	w := r.watches[pid]
	if delete(r.watches, pid); w.store != nil || w.err != nil {
		w.stop(reason)
		r.ended = append(r.ended, w)
	}
}

// importPath names the package whose tests a process runs. The go command starts it in that package's folder.
func (r *testRun) importPath(binary proc.Description) string {
	if r.importPaths == nil {
		r.importPaths = gotest.List(r.goCommand, r.opts.Dir, r.opts.Packages)
	}
	if name := r.importPaths[lookup(binary.Env, "PWD")]; name != "" {
		return name
	}
	return strings.TrimSuffix(filepath.Base(binary.Command[0]), ".test")
}

// create begins a package's bundle, in a folder named after it.
func (r *testRun) create(m bundle.Manifest) (*store.Store, string, error) {
	name := strings.NewReplacer("/", "_", `\`, "_", ":", "_").Replace(m.Package)
	dir := filepath.Join(r.dir, name, "bundle")
	for n := 2; r.folders[dir]; n++ {
		dir = filepath.Join(r.dir, fmt.Sprintf("%s-%d", name, n), "bundle")
	}
	if err := requireNew(dir); err != nil {
		return nil, "", err
	}
	if r.folders == nil {
		r.folders = map[string]bool{}
	}
	r.folders[dir] = true
	s, err := store.Create(dir, m)
	return s, dir, err
}

// settle adds each stuck package's output to its bundle, and removes the bundles of those that were only slow.
func (r *testRun) settle(outputs []gotest.Output) (stuck []StuckPackage, err error) {
	for _, output := range outputs {
		i := slices.IndexFunc(r.ended, func(w *testWatch) bool { return w.importPath == output.Package })
		if i < 0 {
			w := &testWatch{importPath: output.Package, ending: bundle.Ending{Time: output.Time}}
			w.store, w.dir, w.err = r.create(bundle.Manifest{Package: output.Package, Started: output.Time, Host: proc.Host(bundle.ProcessID(os.Getpid()))})
			i, r.ended = len(r.ended), append(r.ended, w)
		}
		if w := r.ended[i]; w.err == nil {
			w.store.Add(bundle.File{Path: "test-output.log", Kind: bundle.KindTestOutput, Time: w.ending.Time}, output.Text)
		}
		r.ended[i].ending.Reason = bundle.EndTimeout
	}
	for _, w := range r.ended {
		if w.err == nil {
			w.err = w.store.Close(w.ending)
		}
		switch {
		case w.ending.Reason == bundle.EndVanished && w.dir != "":
			_ = os.RemoveAll(w.dir)
			_ = os.Remove(filepath.Dir(w.dir))
		case w.ending.Reason == bundle.EndVanished:
		case w.err != nil:
			err = errors.Join(err, fmt.Errorf("the bundle of %s: %w", w.importPath, w.err))
		default:
			stuck = append(stuck, StuckPackage{w.importPath, w.dir})
		}
	}
	slices.SortStableFunc(stuck, func(a, b StuckPackage) int { return strings.Compare(a.ImportPath, b.ImportPath) })
	return stuck, err
}
