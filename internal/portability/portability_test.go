// Package portability_test holds the module to the systems that it is released for.
package portability_test

import (
	"os"
	"strings"
	"testing"

	"golang.org/x/tools/go/packages"

	"github.com/hangreport/hangreport/internal/testenv"
)

// TestOtherSystems checks types from source, tests included. A build would compile the standard library for each.
func TestOtherSystems(t *testing.T) {
	testenv.Long(t)
	for _, target := range []string{"darwin/arm64", "windows/amd64", "linux/arm64"} {
		system, architecture, _ := strings.Cut(target, "/")
		loaded, err := packages.Load(&packages.Config{
			Context: t.Context(), Dir: "../..", Tests: true, Env: append(os.Environ(), "GOOS="+system, "GOARCH="+architecture, "CGO_ENABLED=0"),
			Mode: packages.NeedName | packages.NeedImports | packages.NeedDeps | packages.NeedTypes | packages.NeedSyntax,
		}, "./...")
		if err != nil || len(loaded) == 0 {
			t.Fatalf("%s: %v, with %d packages", target, err, len(loaded))
		}
		for p := range packages.Postorder(loaded) {
			for _, problem := range p.Errors {
				t.Errorf("%s: %v", target, problem)
			}
		}
	}
}
