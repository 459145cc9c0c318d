package piped_test

import (
	"os"
	"testing"
)

func TestMain(m *testing.M) { os.Exit(m.Run()) }

func TestFlood(t *testing.T) {
	r, w, _ := os.Pipe()
	defer r.Close()
	w.Write(make([]byte, 1<<22))
}
