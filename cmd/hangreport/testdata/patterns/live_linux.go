package main

import (
	"fmt"
	"net"
	"net/http"
	_ "net/http/pprof"
	"os"
	"path/filepath"
	"sync"
	"syscall"
)

var (
	ledger, index, journal sync.Mutex
	allHoldOne             sync.WaitGroup
)

func meet() {
	allHoldOne.Done()
	allHoldOne.Wait()
}

func post() {
	ledger.Lock()
	meet()
	index.Lock()
	index.Unlock()
	ledger.Unlock()
}

func reindex() {
	index.Lock()
	meet()
	journal.Lock()
	journal.Unlock()
	index.Unlock()
}

func replay() {
	journal.Lock()
	meet()
	ledger.Lock()
	ledger.Unlock()
	journal.Unlock()
}

func upload(conn net.Conn) { conn.Write(make([]byte, 64<<20)) }

func takeLease(path string) {
	syscall.Flock(must(syscall.Open(path, syscall.O_RDWR, 0)), syscall.LOCK_EX)
}

// spawn sleeps in state D, as the parent of a vfork does until its child ends.
func spawn() {
	if child, _, _ := syscall.Syscall6(syscall.SYS_CLONE, syscall.CLONE_VFORK|uintptr(syscall.SIGCHLD), 0, 0, 0, 0, 0); child == 0 {
		syscall.RawSyscall(syscall.SYS_PPOLL, 0, 0, 0)
	}
}

// These patterns are for attach. Some have the test at their far end.
func init() {
	// Under Yama, only an ancestor could read this process otherwise.
	const setPtracer, setDumpable = 0x59616d61, 4
	syscall.RawSyscall(syscall.SYS_PRCTL, setPtracer, ^uintptr(0), 0)
	if os.Getenv("PATTERN_PRIVATE") != "" {
		syscall.RawSyscall(syscall.SYS_PRCTL, setDumpable, 0, 0)
	}
	if os.Getenv("PATTERN_PPROF") != "" {
		go http.Serve(must(net.Listen("unix", filepath.Join(os.Args[2], "pprof"))), nil)
		fmt.Println("pprof", serve(http.DefaultServeMux.ServeHTTP))
	}
	patterns["three-locks"] = func() {
		allHoldOne.Add(3)
		go post()
		go reindex()
		go replay()
		serveUntilSignal()
	}
	patterns["foreign-lock"] = func() {
		settled()
		takeLease(os.Args[3])
	}
	patterns["uninterruptible"] = func() {
		settled()
		spawn()
	}
	patterns["deaf-peer"] = func() {
		conn := must(net.Dial(os.Args[3], os.Args[4]))
		settled()
		upload(conn)
	}
}
