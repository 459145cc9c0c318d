package build

import (
	"context"
	"crypto/sha256"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"strings"
)

// The go command refuses overlays on paths in the module cache, where downloaded
// toolchains and dependencies live. Such a folder is reached under another name.

func (t *toolchain) inModuleCache(dir string) bool {
	rel, err := filepath.Rel(t.settings.GOMODCACHE, dir)
	return err == nil && filepath.IsLocal(rel)
}

func (t *toolchain) overlayableRoot() (string, error) {
	if !t.inModuleCache(t.settings.GOROOT) {
		return t.settings.GOROOT, nil
	}
	return alias(t.settings.GOROOT)
}

// overlayableMain returns the main package's folder, and the build flags that put it there.
func (t *toolchain) overlayableMain(ctx context.Context, scratch string, pkg mainPackage) (dir string, flags []string, err error) {
	if pkg.Module == nil || !t.inModuleCache(pkg.Dir) || filepath.Dir(t.settings.GOMOD) == pkg.Module.Dir {
		return pkg.Dir, nil, nil
	}
	moduleDir, err := alias(pkg.Module.Dir)
	if err != nil {
		return "", nil, err
	}
	for _, ext := range []string{".mod", ".sum"} {
		data, err := os.ReadFile(strings.TrimSuffix(t.settings.GOMOD, ".mod") + ext)
		if err != nil {
			return "", nil, err
		}
		if err := os.WriteFile(filepath.Join(scratch, "aliased"+ext), data, 0o600); err != nil {
			return "", nil, err
		}
	}
	modfile := filepath.Join(scratch, "aliased.mod")
	_, err = t.run(ctx, "mod", "edit", "-replace", pkg.Module.Path+"="+moduleDir, modfile)
	return filepath.Join(moduleDir, strings.TrimPrefix(pkg.Dir, pkg.Module.Dir)), []string{"-modfile", modfile}, err
}

// alias returns a link to dir in the user's cache. Its name is stable, so that
// the build cache hits and the paths in a report stay valid.
func alias(dir string) (string, error) {
	cache, err := os.UserCacheDir()
	if err != nil {
		return "", err
	}
	name, _, _ := strings.Cut(filepath.Base(dir), "@")
	sum := sha256.Sum256([]byte(dir))
	link := filepath.Join(cache, "hangreport", fmt.Sprintf("%s-%x", name, sum[:6]))
	if err := os.MkdirAll(filepath.Dir(link), 0o700); err != nil {
		return "", err
	}
	if err := os.Symlink(dir, link); err != nil && !errors.Is(err, fs.ErrExist) {
		return "", err
	}
	return link, nil
}
