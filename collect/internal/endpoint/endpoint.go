// Package endpoint fetches from a server's net/http/pprof. Nothing that it
// returns, errors included, holds a credential from the URL or from a header.
package endpoint

import (
	"cmp"
	"context"
	"crypto/tls"
	"errors"
	"fmt"
	"io"
	"maps"
	"net"
	"net/http"
	"net/url"
	"strings"
	"time"
)

// Options says how to reach a server.
type Options struct {
	Header http.Header
	TLS    *tls.Config
	// Socket is a Unix socket to use in place of the URL's host.
	Socket string
	// Timeout bounds each request, beyond the time for which it asks the server to record.
	Timeout time.Duration
	// SizeLimit bounds each answer, in bytes.
	SizeLimit int64
}

// A Server is one net/http/pprof.
type Server struct {
	// Address is safe to show.
	Address string

	base   url.URL
	opts   Options
	client *http.Client
}

const usualPath = "/debug/pprof"

// New takes a host and port, unix:PATH, or the URL of the server, of its index of profiles or of any profile.
func New(address string, opts Options) (*Server, error) {
	if socket, ok := strings.CutPrefix(address, "unix:"); ok {
		address, opts.Socket = "localhost", strings.TrimPrefix(socket, "//")
	}
	if !strings.Contains(address, "://") {
		address = "http://" + address
	}
	base, err := url.Parse(address)
	if err != nil || base.Scheme != "http" && base.Scheme != "https" || base.Host == "" {
		return nil, errors.New("the address is not an http or https URL, a HOST:PORT, or unix:PATH")
	}
	if base.Hostname() == "" {
		base.Host = "localhost" + base.Host
	}
	base.Path, base.RawPath = profilesPath(base.Path), ""

	transport := &http.Transport{Proxy: http.ProxyFromEnvironment, TLSClientConfig: opts.TLS, ForceAttemptHTTP2: true}
	s := &Server{Address: base.Scheme + "://" + base.Host, base: *base, opts: opts, client: &http.Client{Transport: transport}}
	if opts.Socket != "" {
		s.Address, transport.Proxy = "unix:"+opts.Socket, nil
		transport.DialContext = func(ctx context.Context, _, _ string) (net.Conn, error) {
			return (&net.Dialer{}).DialContext(ctx, "unix", opts.Socket)
		}
	}
	s.client.CheckRedirect = func(next *http.Request, earlier []*http.Request) error {
		if next.URL.Host != base.Host || next.URL.Scheme != base.Scheme || len(earlier) > 3 {
			return http.ErrUseLastResponse // the headers are for this server alone
		}
		return nil
	}
	return s, nil
}

// profilesPath returns the folder in which a server has its profiles.
func profilesPath(given string) string {
	if i := strings.LastIndex(given+"/", "/pprof/"); i >= 0 {
		return given[:i] + "/pprof"
	}
	if folder, named := strings.CutSuffix(strings.TrimSuffix(given, "/"), "/hangreport"); named {
		return folder + "/pprof"
	}
	if folder, named := strings.CutSuffix(given, "/goroutine"); named {
		return folder
	}
	return strings.TrimSuffix(strings.TrimSuffix(given, "/"), "/debug") + usualPath
}

// Close ends the connections.
func (s *Server) Close() { s.client.CloseIdleConnections() }

// A Request names one profile.
type Request struct {
	// Name is relative to the folder of profiles.
	Name  string
	Debug int
	// Flag is a parameter that has no value.
	Flag string
	// Record is how long the server is to record.
	Record time.Duration
	// Begins is how a right answer does. A page that a server has for every path does not, and may quote our headers.
	Begins string
}

// The errors that a caller can act on.
var (
	ErrNotServed = errors.New("it is not served")
	ErrRefused   = errors.New("the server refused")
	ErrBusy      = errors.New("the server is busy")
	ErrTooLarge  = errors.New("it is over the size limit")
	ErrTimeout   = errors.New("the server did not answer in time")
)

// Fetch copies an answer to w. With an error, w may have its beginning.
func (s *Server) Fetch(ctx context.Context, r Request, w io.Writer) error {
	ctx, cancel := context.WithTimeoutCause(ctx, r.Record+s.opts.Timeout, ErrTimeout)
	defer cancel()
	err := s.fetch(ctx, r, w)
	if quotesURL, ok := errors.AsType[*url.Error](err); ok {
		err = quotesURL.Err
	}
	if err != nil {
		return cmp.Or(context.Cause(ctx), err)
	}
	return nil
}

func (s *Server) fetch(ctx context.Context, r Request, w io.Writer) error {
	target, query := s.base.JoinPath(r.Name), s.base.Query()
	query.Del("seconds")
	if query.Set("debug", fmt.Sprint(r.Debug)); r.Record > 0 {
		query.Set("seconds", fmt.Sprint(r.Record.Seconds()))
	}
	if r.Flag != "" {
		query.Set(r.Flag, "")
	}
	target.RawQuery = query.Encode()
	request, err := http.NewRequestWithContext(ctx, http.MethodGet, target.String(), nil)
	if err != nil {
		return err
	}
	maps.Copy(request.Header, s.opts.Header)
	request.Host = cmp.Or(s.opts.Header.Get("Host"), request.Host)
	response, err := s.client.Do(request)
	if err != nil {
		return err
	}
	defer response.Body.Close()
	switch code := response.StatusCode; code {
	case http.StatusOK:
	case http.StatusNotFound:
		return ErrNotServed
	case http.StatusTooManyRequests:
		return ErrBusy
	case http.StatusUnauthorized, http.StatusForbidden:
		return fmt.Errorf("%w, with status %d", ErrRefused, code)
	default:
		return fmt.Errorf("the server answered %d %s", code, http.StatusText(code))
	}
	head := make([]byte, len(r.Begins))
	if _, err := io.ReadFull(response.Body, head); err != nil && ctx.Err() != nil {
		return err
	}
	if string(head) != r.Begins {
		return fmt.Errorf("%w: the answer is something else", ErrNotServed)
	}
	body := io.MultiReader(strings.NewReader(r.Begins), response.Body)
	if _, err := io.Copy(w, io.LimitReader(body, s.opts.SizeLimit)); err != nil {
		return err
	}
	if n, _ := body.Read(head); n > 0 {
		return ErrTooLarge
	}
	return nil
}
