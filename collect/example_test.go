package collect_test

import (
	"context"
	"log"
	"os"
	"path/filepath"

	"github.com/hangreport/hangreport/collect"
	"github.com/hangreport/hangreport/collect/bundle"
)

func ExampleRun() {
	dir, _ := os.MkdirTemp("", "incident")
	defer func() { _ = os.RemoveAll(dir) }()
	err := collect.Run(context.Background(), filepath.Join(dir, "bundle"), collect.RunOptions{
		Target: "./testdata/hello", Collectors: []bundle.CollectorName{bundle.Profiles, bundle.Trace}, Stdout: os.Stdout,
	})
	if err != nil {
		log.Print(err)
	}
	// Output: hello
}
