package proc

import (
	"errors"
	"fmt"
	"io/fs"
	"os"
	"strings"
	"time"

	"github.com/prometheus/procfs"

	"github.com/hangreport/hangreport/collect/bundle"
)

// A process is the subject of samples.
type process struct {
	pid  int
	proc procfs.Proc
	// started tells the process from a later one with its id.
	started  uint64
	innerIDs map[int]bundle.ThreadID
	// callsWithheld says that the kernel refused to show a thread's current call.
	callsWithheld bool
}

func open(pid bundle.ProcessID) (*process, *bundle.Collector) {
	if _, err := procfs.Self(); err != nil {
		return nil, &bundle.Collector{Name: bundle.Proc, Status: bundle.Unavailable, Detail: err.Error(), Remedy: "mount /proc"}
	}
	p := &process{pid: int(pid), innerIDs: map[int]bundle.ThreadID{}}
	p.proc, _ = procfs.NewProc(p.pid) // a process that is gone already yields no samples
	if stat, err := p.proc.Stat(); err == nil {
		p.started = stat.Starttime
	}
	return p, nil
}

func (p *process) problem() *bundle.Collector {
	if !p.callsWithheld {
		return nil
	}
	why, cure := Refusal(bundle.ProcessID(p.pid), fs.ErrPermission)
	return &bundle.Collector{Name: bundle.Proc, Status: bundle.Partial, Detail: "the kernel withheld the threads' current calls: " + why, Remedy: cure}
}

// entry returns the path of a thread's or a descriptor's entry, such as /proc/7/fd/3.
func entry(pid int, folder string, id int) string {
	return fmt.Sprintf("/proc/%d/%s/%d", pid, folder, id)
}

func (p *process) sample(d depth) bundle.ProcSample {
	sample := bundle.ProcSample{Time: time.Now()}
	if stat, err := p.proc.Stat(); err != nil || stat.Starttime != p.started {
		return sample
	}
	tasks, _ := procfs.AllThreads(p.pid)
	for _, task := range tasks {
		if thread, alive := p.thread(task, d); alive {
			sample.Threads = append(sample.Threads, thread)
		}
	}
	if d >= withDescriptors {
		groups, _ := p.proc.Cgroups()
		sample.Descriptors, sample.Cgroup = p.descriptors(), cgroupState(cgroupMount, groups)
	}
	if d >= withPeers {
		p.findPeers(sample.Descriptors)
	}
	return sample
}

func (p *process) thread(task procfs.Proc, d depth) (thread bundle.Thread, alive bool) {
	stat, err := task.Stat()
	if err != nil || stat.State == "Z" || stat.State == "X" {
		return thread, false
	}
	thread = bundle.Thread{ID: bundle.ThreadID(task.PID), InnerID: p.innerID(task), State: stat.State}
	if sched, err := task.Schedstat(); err == nil {
		thread.CPU, thread.RunQueue = time.Duration(sched.RunningNanoseconds), time.Duration(sched.WaitingNanoseconds)
		thread.Slices = sched.RunTimeslices
	} else {
		thread.CPU = time.Duration(stat.CPUTime() * float64(time.Second))
	}
	if stat.State == "R" {
		return thread, true
	}
	thread.Wchan, _ = task.Wchan()
	line, err := os.ReadFile(entry(p.pid, "task", task.PID) + "/syscall")
	p.callsWithheld = p.callsWithheld || errors.Is(err, fs.ErrPermission)
	thread.Call = parseCall(string(line))
	if d >= withDescriptors {
		thread.KernelStack = parseKernelStack(readLine(entry(p.pid, "task", task.PID) + "/stack"))
	}
	return thread, true
}

func (p *process) innerID(task procfs.Proc) bundle.ThreadID {
	id, known := p.innerIDs[task.PID]
	if !known {
		if status, err := task.NewStatus(); err == nil && len(status.NSpids) > 1 {
			id = bundle.ThreadID(status.NSpids[len(status.NSpids)-1])
		}
		p.innerIDs[task.PID] = id
	}
	return id
}

// parseCall reads proc_pid_syscall(5): the number, six arguments, the stack
// pointer and the program counter. Any other line means no call.
func parseCall(line string) *bundle.Call {
	var c bundle.Call
	if _, err := fmt.Sscan(line, &c.Number, &c.Args[0], &c.Args[1], &c.Args[2], &c.Args[3], &c.Args[4], &c.Args[5], &c.SP); err != nil {
		return nil
	}
	c.Name = callName(c.Number)
	return &c
}

// parseKernelStack reads lines such as "[<0>] pipe_read+0x1c5/0x3f0".
func parseKernelStack(text string) []string {
	var functions []string
	for line := range strings.Lines(text) {
		if _, symbol, ok := strings.Cut(line, "] "); ok {
			name, _, _ := strings.Cut(strings.TrimSpace(symbol), "+")
			functions = append(functions, name)
		}
	}
	return functions
}
