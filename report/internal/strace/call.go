package strace

import (
	"regexp"
	"strings"
	"time"

	"github.com/hangreport/hangreport/collect/bundle"
	"github.com/hangreport/hangreport/report/internal/evidence"
)

// NoFD marks a call that takes no descriptor.
const NoFD bundle.FD = -1

// A Call is one system call. It holds none of the data that the call carried.
type Call struct {
	Thread evidence.ThreadID
	Name   string
	// Start is on the log's clock, and zero without one.
	Start evidence.Instant
	// Duration is known if Timed. For an Open call it is a lower bound.
	Duration time.Duration
	Timed    bool
	// Open says that the call never returned.
	Open bool
	FD   bundle.FD
	// Target is the file, pipe or socket, where the log tells.
	Target string
	// Wakes marks a futex call that wakes others and cannot wait.
	Wakes  bool
	Result int64
	// Errno is such as "EAGAIN", or empty.
	Errno string

	// resumedAt is the line at which it returned, if its result did not follow.
	resumedAt int
}

// Restarted reports whether a signal interrupted the call, and the kernel will make it again.
func (c *Call) Restarted() bool { return strings.HasPrefix(c.Errno, "ERESTART") }

type argumentKind uint8

const (
	descriptorFirst argumentKind = iota + 1
	pathFirst
	// pathSecond follows a folder's descriptor.
	pathSecond
)

// firstArguments says where a call names its subject. Only there is a string
// known to be a path, and not the user's data.
var firstArguments = func() map[string]argumentKind {
	kinds := map[string]argumentKind{}
	for kind, names := range map[argumentKind]string{
		descriptorFirst: `read readv pread64 preadv preadv2 write writev pwrite64 pwritev pwritev2 sendfile splice copy_file_range
			close fstat fstatfs getdents64 ftruncate fallocate fsync fdatasync syncfs flock fcntl ioctl lseek accept accept4 connect
			recvfrom recvmsg recvmmsg sendto sendmsg sendmmsg shutdown epoll_wait epoll_pwait epoll_pwait2 io_uring_enter`,
		pathFirst:  `open creat stat lstat statfs access readlink unlink rename mkdir rmdir chdir execve mount umount2`,
		pathSecond: `openat openat2 newfstatat statx readlinkat unlinkat renameat renameat2 mkdirat faccessat faccessat2`,
	} {
		for name := range strings.FieldsSeq(names) {
			kinds[name] = kind
		}
	}
	return kinds
}()

// TakesDescriptor reports whether a call's first argument is the descriptor that it works on.
func TakesDescriptor(name string) bool { return firstArguments[name] == descriptorFirst }

func (c *Call) readArguments(args string) {
	switch firstArguments[c.Name] {
	case descriptorFirst:
		if fd, rest := leadingNumber(args); len(rest) < len(args) {
			c.FD, c.Target = bundle.FD(fd), decoration(rest)
		}
		if c.Name == "connect" {
			if peer := socketAddress(args); peer != "" {
				c.Target = peer
			}
		}
	case pathSecond:
		if i := strings.Index(args, `, "`); i >= 0 {
			c.Target = unquote(args[i+2:])
		}
	case pathFirst:
		if strings.HasPrefix(args, `"`) {
			c.Target = unquote(args)
		}
	default:
		c.Wakes = c.Name == "futex" && strings.Contains(args, "FUTEX_WAKE")
	}
}

// decoration reads what -y prints after a descriptor: "<pipe:[7]>",
// "<TCP:[a->b]>" or "</dev/null<char 1:3>>". A path's own angle brackets are escaped.
func decoration(text string) string {
	if !strings.HasPrefix(text, "<") {
		return ""
	}
	for i := 1; i < len(text); i++ {
		if text[i] == '<' || text[i] == '>' && (text[i-1] != '-' || text[1] == '/') {
			return text[1:i]
		}
	}
	return ""
}

var socketAddressPattern = regexp.MustCompile(`port=htons\((\d+)\).*?(?:inet_addr\("([^"]*)"|AF_INET6, "([^"]*)")|sun_path=(@?)"([^"]*)"`)

func socketAddress(args string) string {
	switch m := socketAddressPattern.FindStringSubmatch(args); {
	case m == nil:
		return ""
	case m[2] != "":
		return "socket to " + m[2] + ":" + m[1]
	case m[3] != "":
		return "socket to [" + m[3] + "]:" + m[1]
	default:
		return "socket to " + m[4] + m[5]
	}
}

// An outcome is how a call ended. The fields are those of Call.
type outcome struct {
	duration       time.Duration
	result         int64
	errno          string
	timed, unknown bool
}

// readOutcome reads the end of such as "...) = -1 EAGAIN (Resource temporarily unavailable) <0.000069>".
func readOutcome(text string) (o outcome, found bool) {
	result, found := findResult(text)
	if i := strings.LastIndexByte(result, '<'); i > 0 && result[i-1] == ' ' && strings.HasSuffix(result, ">") {
		if o.duration, o.timed = parseSeconds(result[i+1 : len(result)-1]); o.timed {
			result = result[:i-1]
		}
	}
	value, rest, _ := strings.Cut(result, " ")
	if strings.HasPrefix(rest, "E") && (value == "-1" || value == "?") {
		o.errno, _, _ = strings.Cut(rest, " ")
		o.result = -1
		return o, found
	}
	o.unknown = value == "?"
	o.result, _ = leadingNumber(value)
	return o, found
}
