//go:build linux

package main

import (
	"bufio"
	"fmt"
	"io"
	"net"
	"net/http"
	"os"
	"path/filepath"
	"strings"
	"sync"
	"sync/atomic"
	"testing"
	"time"

	"github.com/hangreport/hangreport/internal/testenv"
	"github.com/hangreport/hangreport/report"
)

// A server is another project's, set up to listen on loopback alone and to reach nothing.
type server struct {
	name, pkg string
	args      func(t *testing.T, address string) []string
	// load makes requests until the deadline or the limit, and returns how many were answered.
	load func(address string, client int, deadline time.Time) int64
}

const loadLimit = 100_000

var servers = []server{
	{"nats-server", "github.com/nats-io/nats-server/v2@v2.12.15", func(_ *testing.T, address string) []string {
		host, port, _ := net.SplitHostPort(address)
		return []string{"-a", host, "-p", port}
	}, publish},
	{"caddy", "github.com/caddyserver/caddy/v2/cmd/caddy@v2.10.2", func(t *testing.T, address string) []string {
		config := "{\n admin off\n persist_config off\n auto_https off\n}\nhttp://" + address + " {\n bind 127.0.0.1\n respond hello\n}\n"
		return []string{"run", "--config", write(t, filepath.Join(t.TempDir(), "Caddyfile"), config)}
	}, post},
	{"etcd", "go.etcd.io/etcd/server/v3@v3.6.5", func(t *testing.T, address string) []string {
		client, peer := "http://"+address, "http://"+freeAddress(t)
		return []string{"--data-dir", t.TempDir(), "--listen-client-urls", client, "--advertise-client-urls", client,
			"--listen-peer-urls", peer, "--initial-advertise-peer-urls", peer, "--initial-cluster", "default=" + peer}
	}, post},
}

// TestHealthyServers looks for false alarms. Building the servers takes minutes, so it runs only when asked.
func TestHealthyServers(t *testing.T) {
	if os.Getenv("HANGREPORT_SERVERS") != "1" {
		t.Skip("this test downloads and builds three servers: set HANGREPORT_SERVERS=1")
	}
	for _, s := range servers {
		for _, clients := range []int{0, 16} {
			t.Run(fmt.Sprintf("%s/%d clients", s.name, clients), func(t *testing.T) { s.watch(t, clients) })
		}
	}
}

func (s server) watch(t *testing.T, clients int) {
	dir, address := t.TempDir(), freeAddress(t)
	in := hangreport(t, append([]string{"run", "--format", "json", "-o", dir, s.pkg, "--"}, s.args(t, address)...)...).with("XDG_DATA_HOME=" + t.TempDir())
	in.until("hangreport: running")
	testenv.Eventually(t, "the server listens", func() bool {
		conn, err := net.Dial("tcp", address)
		return err == nil && conn.Close() == nil
	})
	// The run ends while the load is still on.
	var answered atomic.Int64
	var load sync.WaitGroup
	for client := range clients {
		load.Go(func() { answered.Add(s.load(address, client, time.Now().Add(time.Minute))) })
	}
	testenv.Eventually(t, "it has been watched", func() bool { return samplesIn(dir) >= 80 })
	whole := in.interrupt()
	load.Wait()
	t.Logf("%d requests\n%s", answered.Load(), screen(whole))
	if answered.Load() < int64(clients) {
		t.Error("the load did not reach the server")
	}

	snapshots, _ := filepath.Glob(filepath.Join(dir, "bundle", "goroutines-*"))
	reports := []*report.Report{whole, hangreport(t, append([]string{"report", "--format", "json"}, snapshots...)...).report()}
	for _, snapshot := range snapshots {
		reports = append(reports, hangreport(t, "report", "--format", "json", snapshot).report())
	}
	for _, r := range reports {
		if len(r.Findings) > 0 && r.Findings[0].Confidence != "possible" {
			t.Errorf("a false alarm:\n%s", screen(r))
		}
	}
}

func freeAddress(t *testing.T) string {
	t.Helper()
	listener, err := net.Listen("tcp", "127.0.0.1:0")
	if err != nil || listener.Close() != nil {
		t.Fatal(err)
	}
	return listener.Addr().String()
}

func post(address string, _ int, deadline time.Time) (n int64) {
	client := &http.Client{Timeout: 10 * time.Second, Transport: &http.Transport{}}
	for ; n < loadLimit && time.Now().Before(deadline); n++ {
		response, err := client.Post("http://"+address+"/v3/kv/put", "application/json", strings.NewReader(`{"key":"YQ==","value":"Yg=="}`))
		if err != nil {
			break
		}
		_, _ = io.Copy(io.Discard, response.Body)
		_ = response.Body.Close()
	}
	return n
}

// publish sends each message to a subject of its own, and waits for it to come back.
func publish(address string, client int, deadline time.Time) (n int64) {
	conn, err := net.Dial("tcp", address)
	if err != nil || conn.SetDeadline(deadline) != nil {
		return 0
	}
	defer func() { _ = conn.Close() }()
	message := fmt.Sprintf("PUB s%d 5\r\nhello\r\n", client)
	_, err = fmt.Fprintf(conn, "CONNECT {\"verbose\":false}\r\nSUB s%d 1\r\n%s", client, message)
	for lines := bufio.NewScanner(conn); err == nil && n < loadLimit && lines.Scan(); {
		switch lines.Text() {
		case "PING":
			_, err = io.WriteString(conn, "PONG\r\n")
		case "hello":
			n++
			_, err = io.WriteString(conn, message)
		}
	}
	return n
}
