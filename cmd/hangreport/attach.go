package main

import (
	"cmp"
	"crypto/tls"
	"crypto/x509"
	"errors"
	"fmt"
	"net/http"
	"path/filepath"
	"slices"
	"strconv"
	"strings"
	"time"

	"github.com/spf13/cobra"

	"github.com/hangreport/hangreport/collect"
	"github.com/hangreport/hangreport/collect/bundle"
	"github.com/hangreport/hangreport/report"
)

func attachCommand(c console) *cobra.Command {
	command := &cobra.Command{
		Use:   "attach PID|URL",
		Short: "Report on a process that is running now, and leave it running",
		Long: `Watch a running Go process for a few seconds, and report on it.

By PID, its goroutines are read from its memory, on Linux. It is not stopped or
written to, and needs no symbols and no pprof endpoint.

By URL, profiles and a trace are fetched from its net/http/pprof. The address may
also be HOST:PORT or unix:PATH. Add --pid to join the trace to the kernel's view.`,
		Example: `  sudo hangreport attach 4242
  hangreport attach --pid 4242 --strace localhost:6060
  hangreport attach --header @token.txt --cacert ca.pem https://app.example:8443`,
	}
	out := newOutput(c, command)
	chosen := collectors{bundle.Profiles, bundle.Trace, bundle.Proc}
	chosen.register(command)
	var (
		diagnosis report.Options
		opts      collect.AttachOptions
		access    serverAccess
		strace    bool
	)
	registerDiagnosis(command, &diagnosis)
	flags := command.Flags()
	flags.DurationVar(&opts.Duration, "duration", 5*time.Second, "how long to watch; 0 takes one snapshot")
	flags.IntVar((*int)(&opts.PID), "pid", 0, "with a URL, the `id` of the same process on this machine")
	flags.BoolVar(&strace, "strace", false, "also run strace -p, which slows the process")
	flags.BoolVar(&opts.StraceAll, "strace-all", false, "the same, and record every system call")
	flags.StringVar(&opts.Socket, "unix-socket", "", "reach the URL through this `socket`")
	flags.IntVar(&opts.DumpLimit, "dump-limit", collect.DefaultDumpLimit, "fetch a dump, which stops the process, up to this many `goroutines`")
	flags.DurationVar(&opts.RequestTimeout, "timeout", collect.DefaultRequestTimeout, "how long the server has for each request")
	flags.Int64Var(&opts.SizeLimit, "size-limit", collect.DefaultSizeLimit>>20, "the most to take of each answer, in `MiB`")
	access.register(command)

	command.Args = func(_ *cobra.Command, args []string) (err error) {
		if len(args) != 1 {
			return errors.New("name one process, by its id or by the URL of its net/http/pprof")
		}
		if err := setTarget(&opts, args[0]); err != nil {
			return err
		}
		if opts.Collectors = chosen; strace || opts.StraceAll {
			opts.Collectors = append(opts.Collectors, bundle.Strace)
		}
		switch {
		case opts.Duration < 0 || opts.RequestTimeout <= 0 || opts.DumpLimit <= 0 || opts.SizeLimit <= 0 || opts.SizeLimit > 1<<20:
			return errors.New("--duration, --timeout, --dump-limit or --size-limit is out of range")
		case opts.PID == 0 && slices.Contains(opts.Collectors, bundle.Strace):
			return errors.New("strace needs the process's id: add --pid")
		}
		opts.SizeLimit <<= 20
		opts.Header, opts.TLS, err = access.load()
		return errors.Join(err, checkSource(diagnosis))
	}
	command.RunE = job(func([]string) error {
		return out.withFolder(func() error {
			dir := filepath.Join(out.dir, "bundle")
			opts.Progress = out.tell
			ctx, stop := interruptible()
			err := collect.Attach(ctx, dir, opts)
			if stop(); err != nil {
				return err
			}
			return reportOnBundle(out, dir, diagnosis)
		})
	})
	return command
}

func setTarget(opts *collect.AttachOptions, target string) error {
	pid, err := strconv.ParseInt(target, 10, 32)
	switch {
	case err != nil && !strings.ContainsAny(target, ":/"):
		return fmt.Errorf("%q is neither a process id nor a URL; to find an id, try pgrep", target)
	case err != nil:
		opts.URL = target
	case opts.PID != 0:
		return errors.New("--pid goes with a URL")
	case pid <= 0:
		return errors.New("a process id is above zero")
	default:
		opts.PID = bundle.ProcessID(pid)
	}
	return nil
}

// serverAccess is the flags that hold credentials. Its errors never quote them.
type serverAccess struct {
	headers                     []string
	authority, certificate, key string
}

func (a *serverAccess) register(command *cobra.Command) {
	flags := command.Flags()
	flags.StringArrayVarP(&a.headers, "header", "H", nil, "a `header` such as 'Authorization: Bearer X', or @FILE with one a line")
	flags.StringVar(&a.authority, "cacert", "", "a PEM `file` of the authorities to trust")
	flags.StringVar(&a.certificate, "cert", "", "a PEM `file` with the client's certificate, and perhaps its key")
	flags.StringVar(&a.key, "key", "", "a PEM `file` with the client's key")
}

func (a *serverAccess) load() (http.Header, *tls.Config, error) {
	header, config := http.Header{}, &tls.Config{}
	for _, text := range a.headers {
		if file, ok := strings.CutPrefix(text, "@"); ok {
			var err error
			if text, err = readText(file); err != nil {
				return nil, nil, fmt.Errorf("--header: %w", err)
			}
		}
		for line := range strings.Lines(text) {
			name, value, ok := strings.Cut(strings.TrimSpace(line), ":")
			if ok && name != "" && !strings.ContainsAny(name, " \t") {
				header.Add(name, strings.TrimSpace(value))
			} else if ok || name != "" {
				return nil, nil, errors.New("--header takes 'Name: value', or @FILE with such lines")
			}
		}
	}
	if a.authority != "" {
		text, err := readText(a.authority)
		if config.RootCAs = x509.NewCertPool(); err == nil && !config.RootCAs.AppendCertsFromPEM([]byte(text)) {
			err = fmt.Errorf("%s has no certificate in PEM form", a.authority)
		}
		if err != nil {
			return nil, nil, fmt.Errorf("--cacert: %w", err)
		}
	}
	if a.certificate == "" && a.key == "" {
		return header, config, nil
	}
	certificate, certificateErr := readText(cmp.Or(a.certificate, a.key))
	key, keyErr := readText(cmp.Or(a.key, a.certificate))
	pair, err := tls.X509KeyPair([]byte(certificate), []byte(key))
	if err = cmp.Or(certificateErr, keyErr, err); err != nil {
		return nil, nil, fmt.Errorf("--cert and --key: %w", err)
	}
	config.Certificates = []tls.Certificate{pair}
	return header, config, nil
}
