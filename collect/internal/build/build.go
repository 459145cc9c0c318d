// Package build turns a target into an executable, with the shim where it can,
// and changes none of the user's files.
package build

import (
	"cmp"
	"context"
	"debug/buildinfo"
	"encoding/json"
	"fmt"
	"os"
	"os/exec"
	"path"
	"path/filepath"
	"runtime"
	"strconv"
	"strings"

	"github.com/hangreport/hangreport/collect/internal/shim"
)

// A Request names what to build.
type Request struct {
	// Target is a package, optionally with @version, a .go file, or an executable.
	Target string
	Dir    string
	Env    []string
	// Scratch is a private folder that outlives the program's run.
	Scratch string
	Shim    bool
}

// A Program is ready to run.
type Program struct {
	Path string
	// Name is the import path of a package, or else the target as it was given.
	Name      string
	GoVersion string // empty if it is not a Go program
	// Shim is empty if there is none, and NoShim then says why.
	Shim   shim.Variant
	NoShim string
	Timers shim.TimerLayout
	// Prebuilt says that the target was an executable already.
	Prebuilt bool
}

// Build resolves the request's target, and builds it unless it is an executable.
func Build(ctx context.Context, req Request) (Program, error) {
	program, err := resolve(ctx, req)
	if err != nil {
		return Program{}, err
	}
	program.Name = cmp.Or(program.Name, req.Target)
	executable, err := os.Open(program.Path)
	if err != nil {
		return program, nil // it may still be allowed to run
	}
	defer executable.Close()
	if info, err := buildinfo.Read(executable); err == nil {
		program.GoVersion = info.GoVersion
	}
	if program.Shim == shim.Full {
		program.Timers = shim.ReadTimerLayout(executable)
	}
	return program, nil
}

func resolve(ctx context.Context, req Request) (Program, error) {
	local := req.Target
	if !filepath.IsAbs(local) {
		local = filepath.Join(req.Dir, local)
	}
	info, statErr := os.Stat(local)
	switch {
	case statErr == nil && info.Mode().IsRegular() && filepath.Ext(local) != ".go":
		return prebuilt(local)
	case statErr != nil && !strings.ContainsAny(req.Target, `/\`):
		if found, err := exec.LookPath(req.Target); err == nil {
			return prebuilt(found)
		}
	}
	tool, err := findToolchain(ctx, req)
	if err != nil {
		return Program{}, err
	}
	pkg, err := tool.locate(ctx, req, local, statErr == nil && info.IsDir())
	if err != nil {
		return Program{}, err
	}
	return compile(ctx, req, tool, pkg)
}

func prebuilt(file string) (Program, error) {
	abs, err := filepath.Abs(file)
	if err != nil {
		return Program{}, err
	}
	if _, err := exec.LookPath(abs); err != nil {
		return Program{}, fmt.Errorf("%s is not executable; to read a dump or a log, use `hangreport report`", file)
	}
	return Program{Path: abs, Prebuilt: true, NoShim: "a ready-made binary has no shim"}, nil
}

// compile tries the full shim, then the portable one, then none.
func compile(ctx context.Context, req Request, tool *toolchain, pkg mainPackage) (Program, error) {
	binDir := filepath.Join(req.Scratch, "bin")
	program := Program{Path: filepath.Join(binDir, executableName(pkg))}
	if !pkg.isFile() && !strings.Contains(req.Target, "@") {
		program.Name = pkg.ImportPath
	}
	var shimErr error
	if req.Shim {
		if shimErr = tool.buildWithShim(ctx, req.Scratch, pkg, shim.Full, program.Path); shimErr == nil {
			program.Shim = shim.Full
			return program, nil
		}
	}
	if _, err := tool.run(ctx, "build", "-o", program.Path, pkg.pattern); err != nil {
		return Program{}, err
	}
	if req.Shim {
		if tool.buildWithShim(ctx, req.Scratch, pkg, shim.Portable, program.Path) == nil {
			program.Shim = shim.Portable
		} else {
			program.NoShim = "the shim does not build here: " + strings.Join(strings.Fields(shimErr.Error()), " ")
		}
	}
	return program, nil
}

// executableName follows go build, since programs print and act on their own name.
func executableName(pkg mainPackage) string {
	dir, name := path.Split(pkg.ImportPath)
	if pkg.isFile() {
		name = strings.TrimSuffix(filepath.Base(pkg.pattern), ".go")
	} else if _, err := strconv.Atoi(strings.TrimPrefix(name, "v")); err == nil && dir != "" && name[0] == 'v' {
		name = path.Base(dir)
	}
	if runtime.GOOS == "windows" {
		name += ".exe"
	}
	return name
}

func (t *toolchain) buildWithShim(ctx context.Context, scratch string, pkg mainPackage, variant shim.Variant, out string) error {
	goroot, err := t.overlayableRoot()
	if err != nil {
		return err
	}
	mainDir, args, err := t.overlayableMain(ctx, scratch, pkg)
	if err != nil {
		return err
	}
	files, err := shim.Overlay(variant, goroot, mainDir)
	if err != nil {
		return err
	}
	overlay, err := writeOverlay(scratch, files)
	if err != nil {
		return err
	}
	args = append(args, "-overlay", overlay, "-o", out)
	if variant == shim.Full {
		args = append(args, "-ldflags="+t.linkerFlags()+" -w=0 "+shim.LinkerFlag) // ReadTimerLayout needs DWARF
	}
	args = append(args, pkg.pattern)
	if pkg.isFile() {
		args = append(args, filepath.Join(filepath.Dir(pkg.pattern), shim.MainFile))
	}
	_, err = t.rootedAt(goroot).run(ctx, append([]string{"build"}, args...)...)
	return err
}

func writeOverlay(scratch string, files map[string][]byte) (string, error) {
	var overlay struct{ Replace map[string]string }
	overlay.Replace = map[string]string{}
	for virtual, content := range files {
		actual := filepath.Join(scratch, fmt.Sprintf("overlay-%d.go", len(overlay.Replace)))
		if err := os.WriteFile(actual, content, 0o600); err != nil {
			return "", err
		}
		overlay.Replace[virtual] = actual
	}
	data, err := json.Marshal(overlay)
	if err != nil {
		return "", err
	}
	file := filepath.Join(scratch, "overlay.json")
	return file, os.WriteFile(file, data, 0o600)
}
