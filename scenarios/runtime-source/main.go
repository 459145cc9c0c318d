// Asks the installed source of Go some questions of fact.
package main

import (
	"fmt"
	"log"
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"strings"
)

// A question is whether a declaration, or else a whole file, has a pattern.
var questions = []struct{ name, file, declaration, pattern string }{
	{"g_has_defers", "runtime/runtime2.go", `type g`, `_defer +\*_defer`},
	{"p_has_defers", "runtime/runtime2.go", `type p`, `_defer +\*_defer`},
	{"p_has_ring", "runtime/runtime2.go", `type p`, `runq +\[256\]`},
	{"p_has_timers", "runtime/runtime2.go", `type p`, `timers +timers`},
	{"sched_has_timers", "runtime/runtime2.go", `type schedt`, `\btimers\b`},
	{"g_states", "runtime/runtime2.go", "", `(?s)_Grunnable.*_Grunning.*_Gsyscall.*_Gwaiting`},
	{"m_states", "runtime/runtime2.go", "", `_Mrunning|_Msyscall`},
	{"psyscall", "runtime/runtime2.go", "", `_Psyscall\b`},
	{"entry_switches_stack", "runtime/proc.go", `func reentersyscall`, `mcall\(`},
	{"cgo_hands_off", "runtime/cgocall.go", `func cgocall`, `entersyscallblock|handoffp`},
	{"preempts_at_10ms", "runtime/proc.go", "", `forcePreemptNS = 10 \* 1000 \* 1000`},
	{"gosched_goes_global", "runtime/proc.go", `func goschedImpl`, `globrunqput\(`},
	{"steals_half", "runtime/proc.go", `func runqgrab`, `n = n - n/2`},
	{"netpoll_takes_ns", "runtime/netpoll_epoll.go", `func netpoll`, `\(delay int64\) \(gList, int32\)`},
	{"polled_runs_at_once", "runtime/proc.go", `func findRunnable`, `(?s)netpoll\(0\).{0,80}list\.pop\(\)`},
	{"chan_parks", "runtime/chan.go", `func chanrecv`, `gopark\(chanparkcommit`},
	{"chan_unlocks_first", "runtime/chan.go", "", `goparkunlock\(`},
	{"schedule_checks_dead", "runtime/proc.go", `func schedule`, `checkdead\(`},
	{"idle_m_checks_dead", "runtime/proc.go", `func mput`, `checkdead\(`},
	{"checkdead_finds_work", "runtime/proc.go", `func checkdead`, `(?i)findrunnable\(`},
	{"old_timer_functions", "runtime/time.go", "", `addtimerLocked|adjusttimers|func pollUntil`},
	{"new_timer_wakes_poller", "runtime/time.go", `func \(t \*timer\) maybeAdd`, `wakeNetPoller\(`},
	{"after_is_buffered", "time/sleep.go", `func NewTimer`, `make\(chan Time, 1\)`},
	{"quota_since_1_25", "internal/godebugs/table.go", "", `"containermaxprocs".*Changed: 25`},
	{"io_uring_experiment", "internal/goexperiment/flags.go", "", `(?i)io_?uring`},
	{"old_event_names", "internal/trace/tracev2/events.go", "", `EvGoSysCall|EvGoSysExit`},
	{"new_event_names", "internal/trace/tracev2/events.go", "", `(?s)EvGoSyscallBegin.*EvGoSyscallEnd`},
}

var comment = regexp.MustCompile(`(?m)//.*$`)

func main() {
	root, err := exec.Command("go", "env", "GOROOT").Output()
	if err != nil {
		log.Fatal(err)
	}
	for _, q := range questions {
		code, err := os.ReadFile(filepath.Join(strings.TrimSpace(string(root)), "src", q.file))
		if err != nil {
			log.Fatal(err)
		}
		if q.declaration != "" {
			if code = regexp.MustCompile(`(?s)\n` + q.declaration + `\b.*?\n}`).Find(code); code == nil {
				log.Fatalf("%s has no %s", q.file, q.declaration)
			}
		}
		fmt.Printf("%s=%t\n", q.name, regexp.MustCompile(q.pattern).Match(comment.ReplaceAll(code, nil)))
	}
}
