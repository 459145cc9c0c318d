package testenv

import (
	"flag"
	"os"
	"testing"
)

// Seeded runs a package's tests with a fixed seed for its property tests, unless -rapid.seed gives another.
func Seeded(m *testing.M) {
	if err := flag.Set("rapid.seed", "1"); err != nil {
		panic(err)
	}
	os.Exit(m.Run())
}
