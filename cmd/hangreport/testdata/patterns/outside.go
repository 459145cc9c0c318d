package main

import (
	"bytes"
	"context"
	"database/sql"
	"database/sql/driver"
	"io"
	"net"
	"net/http"
	"os"
	"os/exec"
	"path/filepath"
	"sync"
	"syscall"
)

// silentPeer listens and never accepts: the kernel completes connections all the same.
func silentPeer() string {
	listener := must(net.Listen("tcp", "127.0.0.1:0"))
	keep(listener)
	return listener.Addr().String()
}

func fetchPrice(address string) {
	must(http.Get("http://" + address))
}

func readGreeting(address string) {
	must(must(net.Dial("tcp", address)).Read(make([]byte, 1)))
}

// endless is a database whose every result has no end.
type endless struct {
	driver.Driver
	driver.Stmt
}

func (e endless) Connect(context.Context) (driver.Conn, error) { return e, nil }
func (e endless) Prepare(string) (driver.Stmt, error)          { return e, nil }
func (e endless) Begin() (driver.Tx, error)                    { return nil, io.EOF }
func (e endless) Close() error                                 { return nil }
func (e endless) NumInput() int                                { return 0 }
func (e endless) Query([]driver.Value) (driver.Rows, error)    { return e, nil }
func (e endless) Columns() []string                            { return nil }
func (e endless) Next([]driver.Value) error                    { return nil }

type connector struct{ endless }

func (c connector) Driver() driver.Driver { return c.endless.Driver }

func listOrders(ctx context.Context, db *sql.DB) {
	rows := must(db.QueryContext(ctx, "orders"))
	rows.Next()
}

func runHook() {
	hook := exec.Command("sh", "-c", "sleep 600 &")
	hook.Stdout = &bytes.Buffer{}
	hook.Run()
}

func lockState(path string) {
	f := must(os.Create(path))
	keep(f)
	syscall.Flock(int(f.Fd()), syscall.LOCK_EX)
}

func openSpool(path string) {
	must(os.Open(path))
}

// tunnel is a proxy's handler for a connection on which neither side has anything to say.
func tunnel(w http.ResponseWriter, peer string) {
	client, _, err := http.NewResponseController(w).Hijack()
	backend := must(net.Dial("tcp", must(peer, err)))
	var both sync.WaitGroup
	both.Go(func() { io.Copy(client, backend) })
	both.Go(func() { io.Copy(backend, client) })
	both.Wait()
}

func follow(ctx context.Context) {
	var done sync.WaitGroup
	done.Add(1)
	go func() {
		defer done.Done()
		watch(ctx, make(chan string))
	}()
	done.Wait()
}

func init() {
	patterns["streams"] = func() {
		peer, feed := silentPeer(), &workQueue{}
		feed.ready = sync.NewCond(&feed.mu)
		requests(3, "/", func(w http.ResponseWriter, _ *http.Request) { tunnel(w, peer) })
		requests(3, "/", func(_ http.ResponseWriter, r *http.Request) { watch(r.Context(), make(chan string)) })
		requests(3, "/", func(_ http.ResponseWriter, r *http.Request) { follow(r.Context()) })
		requests(3, "/", func(http.ResponseWriter, *http.Request) { feed.work() })
		serveUntilSignal()
	}
	patterns["silent-peer"] = func() {
		peer := silentPeer()
		requests(5, "/", func(http.ResponseWriter, *http.Request) { fetchPrice(peer) })
		serveUntilSignal()
	}
	patterns["silent-socket"] = func() {
		settled()
		readGreeting(silentPeer())
	}
	patterns["pool-exhausted"] = func() {
		db := sql.OpenDB(connector{})
		db.SetMaxOpenConns(2)
		ctx, cancel := context.WithCancel(context.Background())
		defer cancel()
		requests(7, "/", func(http.ResponseWriter, *http.Request) { listOrders(ctx, db) })
		serveUntilSignal()
	}
	patterns["pipe-never-closed"] = func() {
		go runHook()
		serveUntilSignal()
	}
	patterns["file-lock"] = func() {
		path := filepath.Join(os.Args[2], "state")
		lockState(path)
		requests(1, "/", func(http.ResponseWriter, *http.Request) { lockState(path) })
		serveUntilSignal()
	}
	patterns["stuck-open"] = func() {
		path := filepath.Join(os.Args[2], "spool")
		syscall.Mkfifo(path, 0o600)
		go openSpool(path)
		serveUntilSignal()
	}
	patterns["supervisor"] = func() {
		go exec.Command("sleep", "600").Run()
		serveUntilSignal()
	}
}
