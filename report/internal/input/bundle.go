package input

import (
	"bytes"
	"cmp"
	"errors"
	"io"
	"path"
	"slices"
	"strings"

	"github.com/hangreport/hangreport/collect/bundle"
	"github.com/hangreport/hangreport/report/internal/evidence"
	"github.com/hangreport/hangreport/report/internal/samples"
)

func isManifest(f file) bool {
	head, _ := f.head()
	return path.Base(f.Name) == bundle.ManifestName && bytes.Contains(head, []byte(`"hangreport_bundle"`))
}

func (f file) in(dir string) bool { return path.Dir(f.Name) == dir }

// readBundle reads the first bundle among the files, and returns those that belong to none.
func (l *Loader) readBundle(files []file) []file {
	manifests := slices.DeleteFunc(slices.Clone(files), func(f file) bool { return path.Base(f.Name) != bundle.ManifestName || !isManifest(f) })
	slices.SortStableFunc(manifests, func(a, b file) int { return cmp.Compare(strings.Count(a.Name, "/"), strings.Count(b.Name, "/")) })
	for _, f := range manifests {
		dir := path.Dir(f.Name)
		if l.set.Manifest != nil {
			l.warn(dir, "this bundle is of another run, and was not read: report on it separately")
			files = slices.DeleteFunc(files, func(f file) bool { return f.in(dir) })
			continue
		}
		data, err := f.readAll()
		if err == nil {
			l.set.Manifest, err = bundle.ReadManifest(bytes.NewReader(data))
		}
		if err != nil {
			l.warn(f.Name, err.Error()+"; the files beside it were read as loose ones")
			continue
		}
		unread := map[string]file{}
		for _, f := range files {
			unread[f.Name] = f
		}
		delete(unread, f.Name)
		l.readListed(dir, unread)
		files = slices.DeleteFunc(files, func(f file) bool { return unread[f.Name].Open == nil })
	}
	return files
}

// readListed reads the manifest's files, and takes them out of unread. It opens no other path.
func (l *Loader) readListed(dir string, unread map[string]file) {
	var straceParts []file
	for _, listed := range l.set.Manifest.Files {
		name := path.Join(dir, listed.Path)
		f, ok := unread[name]
		if delete(unread, name); !ok {
			l.warn(name, "the manifest lists this file, but the bundle lacks it")
			continue
		}
		switch listed.Kind {
		case bundle.KindDump, bundle.KindSignalDump, bundle.KindProfile, bundle.KindLeakProfile:
			l.readSnapshot(f, listed)
		case bundle.KindMemorySample:
			l.readMemory(f)
		case bundle.KindTestOutput:
			l.readTestOutput(f, listed)
		case bundle.KindStderr:
			l.readStderr(f)
		case bundle.KindStrace:
			straceParts = append(straceParts, f)
		case bundle.KindProcSamples:
			l.set.Proc = cmp.Or(l.set.Proc, &evidence.Proc{})
			l.readSamples(f, "samples of /proc", func(r io.Reader) error { return samples.ReadProc(r, l.set.Proc) })
		case bundle.KindRuntimeSamples:
			l.set.Probe = cmp.Or(l.set.Probe, &evidence.Probe{})
			l.readSamples(f, "samples of the runtime", func(r io.Reader) error { return samples.ReadRuntime(r, l.set.Probe) })
		case bundle.KindTrace:
			l.read(f)
		case bundle.KindStdout:
		}
	}
	if len(straceParts) > 0 {
		l.set.StraceLogs = append(l.set.StraceLogs, joined(straceParts))
		l.holds(straceParts[0].Name, "strace log")
	}
	// Standard error is begun early, and has the last dump.
	slices.SortStableFunc(l.set.Snapshots, func(a, b *evidence.Snapshot) int { return a.Time.Compare(b.Time) })
}

func (l *Loader) readSnapshot(f file, listed bundle.File) {
	before := len(l.set.Snapshots)
	if listed.Kind == bundle.KindProfile && slices.ContainsFunc(l.set.Snapshots, func(s *evidence.Snapshot) bool { return s.Time.Equal(listed.Time) }) {
		l.holds(f.Name, "goroutine profile, of the same instant as its dump")
		return
	}
	l.read(f)
	for _, s := range l.set.Snapshots[before:] {
		s.Time = listed.Time
	}
}

func (l *Loader) readMemory(f file) {
	data, err := f.readAll()
	var s *evidence.Snapshot
	if err == nil {
		s, err = samples.ReadMemory(f.Name, data, &l.set.Stacks)
	}
	if err != nil {
		l.warn(f.Name, err.Error())
		return
	}
	l.set.Snapshots = append(l.set.Snapshots, s)
	l.holds(f.Name, "goroutines, from memory")
}

// readTestOutput takes the dump with which a test binary ended. Any earlier one may be a child's.
func (l *Loader) readTestOutput(f file, listed bundle.File) {
	t := l.scanFile(f)
	if n := len(t.Snapshots); n > 0 {
		t.Snapshots = t.Snapshots[n-1:]
		t.Snapshots[0].Time = listed.Time
	}
	l.accept(f, t)
	l.holds(f.Name, "the end of go test's output")
}

// readStderr takes from the program's output the scheduler's lines and the dump
// that it died with. Any other dump there may be a child's.
func (l *Loader) readStderr(f file) {
	t := l.scanFile(f)
	ending, n := l.set.Manifest.Ending, len(t.Snapshots)
	died := ending != nil && ending.Reason == bundle.EndExited && ending.ExitCode != 0
	t.Contention, t.Disorder = nil, 0
	for _, s := range t.Snapshots {
		if len(s.Goroutines) == 1 && s.Cause == evidence.Requested {
			l.set.Panics = append(l.set.Panics, s)
		}
	}
	if died && n > 0 && t.Snapshots[n-1].Cause != evidence.Requested {
		t.Snapshots = t.Snapshots[n-1:]
		t.Snapshots[0].Time = ending.Time
	} else {
		t.Snapshots = nil
	}
	l.accept(f, t)
	l.holds(f.Name, "the program's standard error")
}

func (l *Loader) readSamples(f file, holds string, read func(io.Reader) error) {
	r, err := f.Open()
	if err == nil {
		err = errors.Join(read(r), r.Close())
	}
	if err != nil {
		l.warn(f.Name, err.Error())
	}
	l.holds(f.Name, holds)
}

// joined reads the parts of a log as one, since a call may begin in one and end in the next.
func joined(parts []file) evidence.Source {
	var size int64
	for _, part := range parts {
		size += part.Size
	}
	return evidence.Source{Name: parts[0].Name, Size: size, Open: func() (io.ReadCloser, error) {
		var all multiFile
		var readers []io.Reader
		for _, part := range parts {
			r, err := part.Open()
			if err != nil {
				return nil, errors.Join(err, all.Close())
			}
			all.parts, readers = append(all.parts, r), append(readers, r)
		}
		all.Reader = io.MultiReader(readers...)
		return all, nil
	}}
}

type multiFile struct {
	io.Reader
	parts []io.Closer
}

func (m multiFile) Close() (err error) {
	for _, part := range m.parts {
		err = errors.Join(err, part.Close())
	}
	return err
}
