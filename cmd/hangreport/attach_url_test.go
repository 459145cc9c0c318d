//go:build linux

package main

import (
	"crypto/tls"
	"crypto/x509"
	"encoding/pem"
	"fmt"
	"io"
	"io/fs"
	"log"
	"net/http"
	"net/http/httptest"
	"net/http/httputil"
	"net/url"
	"os"
	"path/filepath"
	"slices"
	"strconv"
	"strings"
	"sync"
	"testing"

	"github.com/hangreport/hangreport/internal/testenv"
	"github.com/hangreport/hangreport/report"
)

func startServing(t *testing.T, binary, pattern string) *live {
	t.Helper()
	l := prepareLive(t, binary, pattern)
	l.Env = append(l.Env, "PATTERN_PPROF=1")
	return l.start()
}

// A front stands before a target's pprof, as a proxy does, and records what is asked for.
type front struct {
	*httptest.Server
	mu    sync.Mutex
	asked []string
}

// newFront passes on each request that intercept does not answer.
func newFront(t *testing.T, target *live, intercept func(http.ResponseWriter, *http.Request) bool) *front {
	t.Helper()
	behind, _ := url.Parse(target.url)
	f := &front{}
	f.Server = httptest.NewUnstartedServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		f.mu.Lock()
		f.asked = append(f.asked, filepath.Base(r.URL.Path)+r.FormValue("debug"))
		f.mu.Unlock()
		if !intercept(w, r) {
			proxy := httputil.NewSingleHostReverseProxy(behind)
			proxy.ErrorLog = f.Config.ErrorLog
			proxy.ServeHTTP(w, r)
		}
	}))
	f.Config.ErrorLog = log.New(io.Discard, "", 0)
	t.Cleanup(f.Close)
	return f
}

func (f *front) requests() []string {
	f.mu.Lock()
	defer f.mu.Unlock()
	return slices.Clone(f.asked)
}

func TestAttachByURL(t *testing.T) {
	t.Parallel()
	binary := built(t, "testdata/patterns")
	target := startServing(t, binary, "lock-over-io")
	socket := filepath.Join(target.dir, "pprof")
	for _, args := range [][]string{
		{target.url}, {strings.TrimPrefix(target.url, "http://")}, {target.url + "/debug/pprof/goroutine?debug=1"},
		{"unix:" + socket}, {"--unix-socket", socket, "http://localhost/debug/pprof/"},
	} {
		r := attach(t, args...).report()
		wantVerdict(t, r, report.Hung)
		if wantFirst(t, r, "lock-held", "main.(*Audit).Append"); len(r.Snapshots) < 2 || r.Metrics["trace.events"] == 0 || len(r.Warnings) > 0 {
			t.Errorf("%v:\n%s", args, screen(r))
		}
	}
	wantVerdict(t, attach(t, startServing(t, binary, "idle").url).report(), report.NoHangFound)

	r := attach(t, "--pid", strconv.Itoa(startLive(t, binary, "idle").pid), target.url).report()
	wantText(t, fmt.Sprint(r.Warnings), "not the one at that URL")
}

func TestAttachByURLAndPID(t *testing.T) {
	t.Parallel()
	testenv.Strace(t)
	target := startServing(t, stripped(t), "file-lock")
	in := attach(t, "--pid", strconv.Itoa(target.pid), "--strace", target.url)
	in.until("hangreport: watching")
	testenv.Eventually(t, "strace has left", func() bool { // each request makes calls to join
		if response, err := http.Get(target.url); err == nil {
			_ = response.Body.Close()
		}
		return strings.Contains(target.status(), "TracerPid:\t0\n")
	})
	r := in.report()
	wantFirst(t, r, "syscall-block", "main.lockState")
	if wantText(t, story(r), "flock(", "only in this same process"); r.Syscalls.Attributed == 0 {
		t.Errorf("no call is joined to the trace: %s", r.Syscalls.Join)
	}
	target.wantUnharmed()

	// Memory stands in for the dump that is too costly.
	r = attach(t, "--pid", strconv.Itoa(target.pid), "--dump-limit", "100", target.url).report()
	wantFirst(t, r, "syscall-block", "main.lockState")
	wantText(t, r.Read, "memory snapshots", "trace")
}

func TestFailingEndpointsCostOnlyThemselves(t *testing.T) {
	t.Parallel()
	target := startServing(t, built(t, "testdata/patterns"), "lock-over-io")
	for _, c := range []struct {
		name, failing, warning, read string
		flags                        []string
		answer                       http.HandlerFunc
	}{
		{"error", "trace0", "answered 500", "2 dumps", nil, func(w http.ResponseWriter, _ *http.Request) { w.WriteHeader(500) }},
		{"silence", "goroutine2", "did not answer in time", "2 profiles, trace", []string{"--timeout", "3s"}, func(_ http.ResponseWriter, r *http.Request) { <-r.Context().Done() }},
		{"flood", "goroutine2", "--size-limit", "2 profiles, trace", []string{"--size-limit", "1"}, func(w http.ResponseWriter, _ *http.Request) {
			_, _ = io.WriteString(w, strings.Repeat("goroutine ", 1<<18))
		}},
		{"crowd", "", "over 100 goroutines", "2 profiles, trace", []string{"--dump-limit", "100"}, nil},
	} {
		t.Run(c.name, func(t *testing.T) {
			f := newFront(t, target, func(w http.ResponseWriter, r *http.Request) bool {
				fails := filepath.Base(r.URL.Path)+r.FormValue("debug") == c.failing
				if fails {
					c.answer(w, r)
				}
				return fails
			})
			f.Start()
			r := attach(t, append(c.flags, f.URL)...).report()
			wantFirst(t, r, "lock-held", "main.(*Audit).Append")
			wantText(t, fmt.Sprint(r.Warnings, r.Read), c.warning, c.read)
			if asked := f.requests(); asked[0] != "hangreport0" || asked[1] != "goroutine0" || !slices.Contains(asked, "goroutineleak0") || c.name == "crowd" && slices.Contains(asked, "goroutine2") {
				t.Errorf("it asked for %v", asked)
			}
		})
	}
}

func TestCredentialsStayOut(t *testing.T) {
	t.Parallel()
	target, dir := startServing(t, stripped(t), "three-locks"), t.TempDir()
	elsewhere := newFront(t, target, func(http.ResponseWriter, *http.Request) bool { return false })
	elsewhere.Start()
	f := newFront(t, target, func(w http.ResponseWriter, r *http.Request) bool {
		_, password, _ := r.BasicAuth()
		switch {
		case r.Header.Get("X-Token") != "secret-1" || password != "secret-2" || r.FormValue("key") != "secret-3":
			w.WriteHeader(http.StatusUnauthorized)
		case strings.HasSuffix(r.URL.Path, "leak"):
			_, _ = fmt.Fprint(w, "<html>", r.Header, r.URL)
		case strings.HasSuffix(r.URL.Path, "trace"):
			http.Redirect(w, r, elsewhere.URL+r.URL.String(), http.StatusFound)
		default:
			return false
		}
		return true
	})
	f.TLS = &tls.Config{ClientAuth: tls.RequireAnyClientCert}
	f.StartTLS()
	key, err := x509.MarshalPKCS8PrivateKey(f.TLS.Certificates[0].PrivateKey)
	if err != nil {
		t.Fatal(err)
	}
	keys := t.TempDir()
	certificate := write(t, filepath.Join(keys, "cert.pem"), string(pem.EncodeToMemory(&pem.Block{Type: "CERTIFICATE", Bytes: f.Certificate().Raw})))
	trust := []string{"--cacert", certificate, "--cert", certificate,
		"--key", write(t, filepath.Join(keys, "key.pem"), string(pem.EncodeToMemory(&pem.Block{Type: "PRIVATE KEY", Bytes: key})))}
	address := strings.Replace(f.URL, "://", "://user:secret-2@", 1) + "/debug/pprof/?key=secret-3"

	untrusted, refused := attach(t, address).exits(1), attach(t, append(trust, address)...).exits(1)
	wantText(t, untrusted.stderr.String(), "--cacert")
	wantText(t, refused.stderr.String(), "401", "--header")
	in := attach(t, append(trust, "-o", dir, "--header", "@"+write(t, filepath.Join(keys, "headers"), "\ufeffX-Token: secret-1\r\n\r\n"), address)...)
	if r := in.report(); len(r.Snapshots) != 2 || len(elsewhere.requests()) > 0 {
		t.Errorf("%d snapshots, and a redirect to another host was followed for %v", len(r.Snapshots), elsewhere.requests())
	}
	written := untrusted.stderr.String() + refused.stderr.String() + in.stderr.String() + in.stdout.String()
	_ = fs.WalkDir(os.DirFS(dir), ".", func(path string, entry fs.DirEntry, _ error) error {
		if !entry.IsDir() {
			written += read(t, dir, path)
		}
		return nil
	})
	if i := strings.Index(written, "secret-"); i >= 0 {
		t.Errorf("a credential was written: %s", written[max(i-100, 0):i+8])
	}
}
