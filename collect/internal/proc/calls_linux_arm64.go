package proc

import "golang.org/x/sys/unix"

var archCalls = map[int]string{
	unix.SYS_ACCEPT: "accept", unix.SYS_FSTAT: "fstat", unix.SYS_NEWFSTATAT: "newfstatat",
	unix.SYS_SEMOP: "semop", unix.SYS_SEMTIMEDOP: "semtimedop", unix.SYS_MSGRCV: "msgrcv",
	unix.SYS_MSGSND: "msgsnd", unix.SYS_RENAMEAT: "renameat",
}
