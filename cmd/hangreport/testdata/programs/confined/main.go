//go:build linux

// Confined runs in a guest, where it may change the kernel's settings. It
// attaches to copies of itself under a CPU quota, in a freezer and under Yama.
package main

import (
	"fmt"
	"log"
	"os"
	"os/exec"
	"strconv"
	"syscall"
	"time"
)

func set(file, value string) {
	if err := os.WriteFile(file, []byte(value), 0); err != nil {
		log.Fatal(err)
	}
}

func attach(pid int, as *syscall.Credential) {
	command := exec.Command("/hangreport-guest", "attach", "--duration", "3s", "-o", fmt.Sprint("/tmp/", time.Now().UnixNano()), strconv.Itoa(pid))
	command.Env, command.SysProcAttr = []string{"HANGREPORT_TEST_AS_COMMAND=1"}, &syscall.SysProcAttr{Credential: as}
	out, _ := command.CombinedOutput()
	fmt.Printf("%s\n", out)
}

func main() {
	if len(os.Args) > 1 {
		fmt.Println()
		for {
		}
	}
	if _, err := os.Stat("/hangreport-job"); err != nil {
		log.Fatal("this is not a guest")
	}
	nobody := &syscall.Credential{Uid: 65534, Gid: 65534}
	target := exec.Command(os.Args[0], "spin")
	target.SysProcAttr = &syscall.SysProcAttr{Credential: nobody}
	started, _ := target.StdoutPipe()
	if err := target.Start(); err != nil {
		log.Fatal(err)
	}
	started.Read(make([]byte, 1))

	const group = "/sys/fs/cgroup/target"
	set("/sys/fs/cgroup/cgroup.subtree_control", "+cpu")
	os.Mkdir(group, 0o755)
	set(group+"/cpu.max", "5000 100000")
	set(group+"/cgroup.procs", strconv.Itoa(target.Process.Pid))
	attach(target.Process.Pid, nil)

	set(group+"/cgroup.freeze", "1")
	attach(target.Process.Pid, nil)

	set("/proc/sys/kernel/yama/ptrace_scope", "1")
	attach(target.Process.Pid, nobody)
}
