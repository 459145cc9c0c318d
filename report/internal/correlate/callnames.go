package correlate

import (
	"cmp"
	"strings"

	"github.com/hangreport/hangreport/report/internal/evidence"
)

var wrapperNames = map[string]string{
	"pread": "pread64", "pwrite": "pwrite64", "fstatat": "newfstatat", "getdents": "getdents64", "seek": "lseek",
	"fcntlflock": "fcntl", "fcntlint": "fcntl", "fcntlptr": "fcntl", "readlen": "read", "copyfilerange": "copy_file_range",
	"epollwait": "epoll_wait", "ioctlptr": "ioctl", "recvfrominet4": "recvfrom", "recvfrominet6": "recvfrom",
}

// CallNamedBy returns the system call that a stack's innermost wrapper is named for, or nothing.
func CallNamedBy(stack *evidence.Stack) string {
	for _, f := range stack.All() {
		pkg, name := f.Package(), strings.ToLower(f.Name())
		switch {
		case pkg == "runtime", strings.HasPrefix(pkg, "internal/runtime/"):
		case pkg != "syscall" && !strings.HasSuffix(pkg, "/unix"):
			return ""
		case !strings.Contains(name, "syscall"):
			return cmp.Or(wrapperNames[name], name)
		}
	}
	return ""
}
