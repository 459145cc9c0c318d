package proc

import "golang.org/x/sys/unix"

var archCalls = map[int]string{
	unix.SYS_ACCEPT: "accept", unix.SYS_OPEN: "open", unix.SYS_STAT: "stat",
	unix.SYS_LSTAT: "lstat", unix.SYS_FSTAT: "fstat", unix.SYS_NEWFSTATAT: "newfstatat",
	unix.SYS_POLL: "poll", unix.SYS_SELECT: "select", unix.SYS_EPOLL_WAIT: "epoll_wait",
	unix.SYS_PAUSE: "pause", unix.SYS_VFORK: "vfork", unix.SYS_SEMOP: "semop",
	unix.SYS_SEMTIMEDOP: "semtimedop", unix.SYS_MSGRCV: "msgrcv", unix.SYS_MSGSND: "msgsnd",
	unix.SYS_RENAMEAT: "renameat",
}
