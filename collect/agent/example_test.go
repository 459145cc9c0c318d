package agent_test

import (
	"fmt"
	"log"
	"net/http"
	"os"
	"time"

	"github.com/hangreport/hangreport/collect/agent"
)

func ExampleWatchdog_Do() {
	dir, _ := os.MkdirTemp("", "stalls")
	defer func() { _ = os.RemoveAll(dir) }()
	captured := make(chan agent.Capture)
	watchdog, err := agent.Start(agent.Options{Dir: dir, OnCapture: func(c agent.Capture) { captured <- c }})
	if err != nil {
		log.Print(err)
		return
	}
	defer watchdog.Stop()

	watchdog.Do("checkout", 50*time.Millisecond, func() {
		c := <-captured // which takes too long
		fmt.Println(c.Name, "stalled; errors:", c.Err)
	})
	// Output: checkout stalled; errors: <nil>
}

func ExampleWatchdog_Heartbeat() {
	dir, _ := os.MkdirTemp("", "stalls")
	defer func() { _ = os.RemoveAll(dir) }()
	watchdog, err := agent.Start(agent.Options{Dir: dir})
	if err != nil {
		log.Print("running without a watchdog: ", err) // a nil one watches nothing
	}
	defer watchdog.Stop()

	heartbeat := watchdog.Heartbeat("indexer", time.Minute)
	defer heartbeat.Stop()
	for _, page := range []string{"home", "about"} {
		heartbeat.Beat()
		fmt.Println("indexed", page)
	}
	// Output:
	// indexed home
	// indexed about
}

func ExampleWatchdog_ServeHTTP() {
	watchdog, err := agent.Start(agent.Options{Dir: "/var/lib/shop/stalls"})
	if err != nil {
		log.Print(err)
	}
	defer watchdog.Stop()

	// Then: hangreport attach 127.0.0.1:6060
	admin := http.NewServeMux()
	admin.Handle(agent.Path, watchdog)
	log.Print(http.ListenAndServe("127.0.0.1:6060", admin))
}
