package agent

import (
	"archive/tar"
	"compress/gzip"
	"encoding/json"
	"errors"
	"io"
	"net/http"
	"os"
	"strconv"
	"time"

	"github.com/hangreport/hangreport/collect/bundle"
)

// Path is where "hangreport attach URL" looks for the handler: beside net/http/pprof's.
const Path = "/debug/hangreport"

const (
	// requestInterval is the least time between two captures on demand.
	requestInterval = 2 * time.Second
	longestWatch    = 30 * time.Second
)

// ServeHTTP answers a GET with a bundle as a .tar.gz. With ?last it is that of
// the latest stall. Otherwise it is made now, with its snapshots ?seconds=N
// apart (at most 30), and is not kept. Anyone who can reach the handler can
// read the service's stacks and trace, so guard it as you would net/http/pprof.
func (w *Watchdog) ServeHTTP(out http.ResponseWriter, r *http.Request) {
	query, gap := r.URL.Query(), time.Second
	if query.Has("seconds") {
		seconds, err := strconv.ParseFloat(query.Get("seconds"), 64)
		if err != nil || !(seconds >= 0) {
			http.Error(out, "seconds is not a number of zero or more", http.StatusBadRequest)
			return
		}
		gap = time.Duration(min(seconds, longestWatch.Seconds()) * float64(time.Second))
	}
	switch {
	case r.Method != http.MethodGet:
		out.Header().Set("Allow", http.MethodGet)
		http.Error(out, "use GET", http.StatusMethodNotAllowed)
	case w == nil || w.stopped():
		http.Error(out, "the watchdog is not running", http.StatusServiceUnavailable)
	case query.Has("hello"):
		_, _ = io.WriteString(out, "hangreport agent\n")
	case query.Has("last"):
		if dir, _ := w.latest(); dir == "" {
			http.Error(out, "no stall has been captured", http.StatusNotFound)
		} else {
			asArchive(out)
			_ = bundle.Pack(out, os.DirFS(dir)) // the client sees a cut archive
		}
	default:
		w.serveNew(out, r, gap)
	}
}

func (w *Watchdog) stopped() bool {
	select {
	case <-w.stop:
		return true
	default:
		return false
	}
}

func asArchive(out http.ResponseWriter) {
	out.Header().Set("Content-Type", "application/gzip")
	out.Header().Set("Content-Disposition", `attachment; filename="bundle.tar.gz"`)
	out.Header().Set("Cache-Control", "no-store")
}

// serveNew holds the lock until the answer is sent, so that slow clients cannot each keep a bundle in memory.
func (w *Watchdog) serveNew(out http.ResponseWriter, r *http.Request, gap time.Duration) {
	free := w.requestsMu.TryLock()
	if free {
		defer w.requestsMu.Unlock()
	}
	if !free || time.Now().Before(w.nextRequest) {
		out.Header().Set("Retry-After", strconv.Itoa(int(requestInterval.Seconds())))
		http.Error(out, "a bundle was made a moment ago", http.StatusTooManyRequests)
		return
	}
	_ = http.NewResponseController(out).SetWriteDeadline(time.Now().Add(gap + time.Minute)) // a wrapper may not allow it
	e := w.gather(gap, r.Context().Done())
	w.nextRequest = time.Now().Add(requestInterval)
	_, e.manifest.LastStall = w.latest()
	asArchive(out)
	_ = e.pack(out) // the client sees a cut archive
}

func (e *evidence) pack(out io.Writer) error {
	for _, p := range e.pieces {
		e.manifest.Files = append(e.manifest.Files, p.File)
	}
	manifest, err := json.Marshal(e.manifest)
	compressed, _ := gzip.NewWriterLevel(out, gzip.BestSpeed) // the level is valid
	archive := tar.NewWriter(compressed)
	for _, p := range append([]piece{{File: bundle.File{Path: bundle.ManifestName}, data: manifest}}, e.pieces...) {
		if err == nil {
			err = archive.WriteHeader(&tar.Header{Name: p.Path, Mode: 0o600, Size: int64(len(p.data)), ModTime: e.manifest.Started})
		}
		if err == nil {
			_, err = archive.Write(p.data)
		}
	}
	return errors.Join(err, archive.Close(), compressed.Close())
}
