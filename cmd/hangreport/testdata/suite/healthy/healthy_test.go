package healthy_test

import (
	"fmt"
	"os"
	"runtime"
	"testing"

	"example.com/suite/healthy"
)

// TestMain fails, as goleak would, if anything but the tests has a goroutine.
func TestMain(m *testing.M) {
	if n := runtime.NumGoroutine(); n != 1 {
		fmt.Println(n, "goroutines")
		os.Exit(1)
	}
	os.Exit(m.Run())
}

func TestDouble(t *testing.T) {
	if t.Log("doubling"); healthy.Double(2) != 4 {
		t.Fail()
	}
}
