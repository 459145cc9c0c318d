package collect

import (
	"context"
	"fmt"
	"slices"
	"strings"

	"github.com/hangreport/hangreport/collect/internal/build"
	"github.com/hangreport/hangreport/internal/scratch"
)

// A BuildCache keeps executables from one Run to the next. It does not notice a
// change of their source. The zero value is ready; it serves one Run at a time.
type BuildCache struct {
	programs map[string]build.Program
	folders  []*scratch.Dir
}

// Clear deletes the executables.
func (c *BuildCache) Clear() {
	for _, folder := range c.folders {
		folder.Remove()
	}
	*c = BuildCache{}
}

func (c *BuildCache) build(ctx context.Context, req build.Request) (build.Program, error) {
	if c == nil {
		return build.Build(ctx, req)
	}
	key := fmt.Sprintf("%q %q %t %q", req.Target, req.Dir, req.Shim, slices.DeleteFunc(slices.Clone(req.Env), func(entry string) bool {
		name, _, _ := strings.Cut(entry, "=")
		return slices.Contains(runtimeVariables, name)
	}))
	if program, ok := c.programs[key]; ok {
		return program, nil
	}
	folder, err := scratch.New()
	if err != nil {
		return build.Program{}, err
	}
	c.folders, req.Scratch = append(c.folders, folder), folder.Path
	program, err := build.Build(ctx, req)
	if err != nil {
		return build.Program{}, err
	}
	if c.programs == nil {
		c.programs = map[string]build.Program{}
	}
	c.programs[key] = program
	return program, nil
}
