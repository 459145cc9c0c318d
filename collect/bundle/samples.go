package bundle

import "time"

// A ThreadID is the kernel's id of a thread.
type ThreadID int64

// An FD is a file descriptor of the target.
type FD int

// A ProcSample is one reading of /proc. The kernel does not make it atomic.
type ProcSample struct {
	Time    time.Time `json:"time"`
	Threads []Thread  `json:"threads"`
	// Descriptors is read less often than the threads, and is nil in between.
	Descriptors []Descriptor `json:"descriptors,omitempty"`
	// Cgroup is read with the descriptors.
	Cgroup *Cgroup `json:"cgroup,omitempty"`
}

// Cgroup is what the target's control group has done to it.
type Cgroup struct {
	// Periods counts those of its CPU quota so far, and Throttled those in which the quota ran out.
	Periods   int64 `json:"periods,omitempty"`
	Throttled int64 `json:"throttled_periods,omitempty"`
	Frozen    bool  `json:"frozen,omitempty"`
}

// A Thread is the kernel's view of one thread.
type Thread struct {
	ID ThreadID `json:"id"`
	// InnerID is the id that the target sees, where it has its own PID namespace.
	InnerID ThreadID `json:"inner_id,omitempty"`
	// State is the letter of proc_pid_stat(5).
	State string `json:"state"`
	Wchan string `json:"wchan,omitempty"`
	// Call is nil outside a system call, and where the kernel withholds it.
	Call *Call `json:"call,omitempty"`
	// KernelStack is innermost first. Only root may read it.
	KernelStack []string      `json:"kernel_stack,omitempty"`
	CPU         time.Duration `json:"cpu_ns"`
	RunQueue    time.Duration `json:"run_queue_ns"`
	// Slices counts the times that the thread was given a CPU.
	Slices uint64 `json:"slices"`
}

// A Call is the system call in which a thread sleeps.
type Call struct {
	Number int `json:"number"`
	// Name is empty for a call that is not known to block.
	Name string    `json:"name,omitempty"`
	Args [6]uint64 `json:"args"`
	SP   uint64    `json:"sp"`
}

// Access is the mode in which a descriptor is open.
type Access string

// The modes of a descriptor.
const (
	ReadOnly  Access = "r"
	WriteOnly Access = "w"
	ReadWrite Access = "rw"
)

// A Descriptor is an open file of the target.
type Descriptor struct {
	FD FD `json:"fd"`
	// Target is the link in /proc/PID/fd: a path, or such as "pipe:[48211]".
	Target string  `json:"target"`
	Access Access  `json:"access,omitempty"`
	Pipe   bool    `json:"pipe,omitempty"`
	Socket *Socket `json:"socket,omitempty"`
	// EpollData is what the target registered with epoll for this descriptor.
	EpollData uint64 `json:"epoll_data,omitempty"`
	// Searched says that processes were searched for this pipe, this socket's other end
	// or this file's locks, so that an empty Peers means none that we may see.
	Searched bool   `json:"searched,omitempty"`
	Peers    []Peer `json:"peers,omitempty"`
}

// A Socket is a row of the tables in /proc/PID/net.
type Socket struct {
	Protocol  string `json:"protocol"`
	Local     string `json:"local,omitempty"`
	Remote    string `json:"remote,omitempty"`
	Listening bool   `json:"listening,omitempty"`
	// Unsent and Unread are the queues, in bytes.
	Unsent uint64 `json:"unsent,omitempty"`
	Unread uint64 `json:"unread,omitempty"`
	// FarUnread is what has reached the other end and waits there, if that end is on this machine.
	FarUnread uint64 `json:"far_unread,omitempty"`
}

// A Peer is another process that has a pipe open, or any process that has a socket's other end or a lock on a file.
type Peer struct {
	PID       ProcessID `json:"pid"`
	Name      string    `json:"name"`
	Access    Access    `json:"access,omitempty"`
	HoldsLock bool      `json:"holds_lock,omitempty"`
}

// A RuntimeSample is one reading taken inside the target.
type RuntimeSample struct {
	Time       time.Time `json:"time"`
	Goroutines int       `json:"goroutines"`
	MaxProcs   int       `json:"gomaxprocs"`
	// ProbeSleep is how long a probe asked to sleep, and ProbeLate how much later it woke.
	ProbeSleep time.Duration `json:"probe_sleep_ns"`
	ProbeLate  time.Duration `json:"probe_late_ns"`
	// Snapshotting is the time spent so far on dumps and profiles, and Flushing on the trace.
	Snapshotting time.Duration `json:"snapshotting_ns"`
	Flushing     time.Duration `json:"flushing_ns"`
	// Asleep says that every goroutine waited on another, with no timer pending.
	Asleep bool `json:"asleep,omitempty"`
}
