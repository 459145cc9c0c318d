package bundle_test

import (
	"fmt"
	"log"
	"strings"

	"github.com/hangreport/hangreport/collect/bundle"
)

func ExampleReadManifest() {
	m, err := bundle.ReadManifest(strings.NewReader(`{"hangreport_bundle": 1, "files": [{"path": "trace.out", "kind": "trace"}]}`))
	if err != nil {
		log.Fatal(err)
	}
	fmt.Println(m.Files[0].Path, m.Files[0].Kind == bundle.KindTrace)
	// Output: trace.out true
}
