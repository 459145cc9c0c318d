// Asks its own pprof server, on the loopback interface, for a profile.
package main

import (
	"flag"
	"fmt"
	"log"
	"net/http"
	"net/http/httptest"
	_ "net/http/pprof"
	"runtime/metrics"
)

func main() {
	profile := flag.String("profile", "sched", "the profile's name")
	flag.Parse()

	server := httptest.NewServer(http.DefaultServeMux)
	defer server.Close()
	response, err := server.Client().Get(server.URL + "/debug/pprof/" + *profile)
	if err == nil {
		err = response.Body.Close()
	}
	if err != nil {
		log.Fatal(err)
	}
	latency := []metrics.Sample{{Name: "/sched/latencies:seconds"}}
	metrics.Read(latency)
	fmt.Printf("status=%d\nlatency_metric=%t\n", response.StatusCode, latency[0].Value.Kind() != metrics.KindBad)
}
