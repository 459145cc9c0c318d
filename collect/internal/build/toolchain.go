package build

import (
	"bytes"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"slices"
	"strings"

	"github.com/hangreport/hangreport/collect/internal/guard"
)

// A toolchain is the go command as the user's settings select it in one folder.
type toolchain struct {
	command  string
	dir      string
	env      []string
	settings struct{ GOROOT, GOMODCACHE, GOMOD, GOFLAGS string }
}

func findToolchain(ctx context.Context, req Request) (*toolchain, error) {
	command, err := exec.LookPath("go")
	if err != nil {
		return nil, fmt.Errorf("%s is not an executable, and building it needs the go command on PATH: install Go from https://go.dev/dl", req.Target)
	}
	t := &toolchain{command: command, env: append(slices.Clip(req.Env), "GOTMPDIR="+req.Scratch)}
	return t, t.enter(ctx, req.Dir)
}

// enter moves to a folder, whose go.mod may select another toolchain.
func (t *toolchain) enter(ctx context.Context, dir string) error {
	t.dir = dir
	out, err := t.run(ctx, "env", "-json", "GOROOT", "GOMODCACHE", "GOMOD", "GOFLAGS")
	if err != nil {
		return err
	}
	return json.Unmarshal(out, &t.settings)
}

func (t *toolchain) run(ctx context.Context, args ...string) ([]byte, error) {
	var stdout, stderr bytes.Buffer
	err := guard.Run(ctx, guard.Command{
		Path: t.command, Args: append([]string{"go"}, args...), Dir: t.dir, Env: t.env,
		Stdout: &stdout, Stderr: &stderr,
	})
	if err != nil {
		return nil, fmt.Errorf("go %s: %w\n%s", args[0], err, bytes.TrimSpace(stderr.Bytes()))
	}
	return stdout.Bytes(), nil
}

func (t *toolchain) rootedAt(goroot string) *toolchain {
	if goroot == t.settings.GOROOT {
		return t
	}
	moved := *t
	moved.command = filepath.Join(goroot, "bin", filepath.Base(t.command))
	moved.env = append(slices.Clip(t.env), "GOROOT="+goroot, "GOTOOLCHAIN=local")
	return &moved
}

var linkerFlagsInGOFLAGS = regexp.MustCompile(`'--?ldflags=([^']*)'|"--?ldflags=([^"]*)"|--?ldflags=(\S*)`)

// linkerFlags returns the user's own, which a flag on the command line would replace.
func (t *toolchain) linkerFlags() string {
	all := linkerFlagsInGOFLAGS.FindAllStringSubmatch(t.settings.GOFLAGS, -1)
	if all == nil {
		return ""
	}
	return strings.Join(all[len(all)-1][1:], "")
}

// A mainPackage is what go list says of the target.
type mainPackage struct {
	Name, ImportPath, Dir string
	Module                *struct{ Path, Dir string }
	pattern               string
}

func (p mainPackage) isFile() bool { return p.ImportPath == "command-line-arguments" }

// locate finds the target's package. A folder is built from within, so that it
// may belong to any module; a versioned package gets a module of its own.
func (t *toolchain) locate(ctx context.Context, req Request, local string, isDir bool) (mainPackage, error) {
	pkg := mainPackage{pattern: req.Target}
	if isDir {
		pkg.pattern = "."
		if err := t.enter(ctx, local); err != nil {
			return pkg, err
		}
	} else if name, _, versioned := strings.Cut(req.Target, "@"); versioned && filepath.Ext(req.Target) != ".go" {
		pkg.pattern = name
		if err := t.fetch(ctx, req); err != nil {
			return pkg, err
		}
	}
	out, err := t.run(ctx, "list", "-json=Name,ImportPath,Dir,Module", "--", pkg.pattern)
	if err != nil {
		return pkg, err
	}
	if err := json.Unmarshal(out, &pkg); err != nil {
		return pkg, fmt.Errorf("%s must name exactly one package", req.Target)
	}
	if pkg.Name != "main" {
		return pkg, fmt.Errorf("%s is package %s, not a program: name a main package", req.Target, pkg.Name)
	}
	return pkg, nil
}

func (t *toolchain) fetch(ctx context.Context, req Request) error {
	t.dir = filepath.Join(req.Scratch, "module")
	t.env = append(t.env, "GOWORK=off")
	if err := os.Mkdir(t.dir, 0o700); err != nil {
		return err
	}
	_, initErr := t.run(ctx, "mod", "init", "target")
	_, getErr := t.run(ctx, "get", "--", req.Target)
	return errors.Join(initErr, getErr, t.enter(ctx, t.dir))
}
