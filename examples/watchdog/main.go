// Watchdog is a service with a fault: POST /reload keeps the catalogue locked for
// two seconds, and every GET /prices waits. The watchdog catches it in the act.
package main

import (
	"encoding/json"
	"flag"
	"fmt"
	"log"
	"net"
	"net/http"
	"sync"
	"time"

	"github.com/hangreport/hangreport/collect/agent"
)

var (
	listen  = flag.String("listen", "127.0.0.1:8080", "the address to serve on")
	dir     = flag.String("dir", "stalls", "the folder for bundles; empty runs no watchdog")
	noTrace = flag.Bool("no-trace", false, "leave the flight recorder off")
)

type price struct {
	Item  string
	Cents int
}

type catalogue struct {
	mu     sync.Mutex
	prices []price
}

func (c *catalogue) current() []price {
	c.mu.Lock()
	defer c.mu.Unlock()
	return c.prices
}

func (c *catalogue) reload(delay time.Duration) {
	c.mu.Lock()
	defer c.mu.Unlock()
	time.Sleep(delay) // as a slow supplier would
	c.prices = nil
	for i := range 100 {
		c.prices = append(c.prices, price{fmt.Sprint("item ", i), 100 + 7*i})
	}
}

func main() {
	flag.Parse()
	var watchdog *agent.Watchdog
	if *dir != "" {
		var err error
		watchdog, err = agent.Start(agent.Options{Dir: *dir, NoTrace: *noTrace, OnCapture: func(c agent.Capture) {
			log.Printf("%s stalled (%v); see: hangreport report %s", c.Name, c.Err, c.Dir)
		}})
		if err != nil {
			log.Print("running without a watchdog: ", err)
		}
		defer watchdog.Stop()
	}

	var c catalogue
	c.reload(0)
	http.Handle(agent.Path, watchdog)
	http.HandleFunc("POST /reload", func(http.ResponseWriter, *http.Request) { c.reload(2 * time.Second) })
	http.HandleFunc("GET /prices", func(w http.ResponseWriter, _ *http.Request) {
		watchdog.Do("prices", 500*time.Millisecond, func() {
			_ = json.NewEncoder(w).Encode(c.current())
		})
	})
	listener, err := net.Listen("tcp", *listen)
	if err == nil {
		fmt.Printf("http://%s\n", listener.Addr())
		err = http.Serve(listener, nil)
	}
	log.Print(err)
}
