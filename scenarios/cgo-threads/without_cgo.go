//go:build unix && !cgo

package main

import (
	"log"
	"os"
	"runtime"
)

func awaitReply() {
	r, w, err := os.Pipe()
	if err == nil {
		_, err = r.Read(make([]byte, 1))
	}
	runtime.KeepAlive(w)
	log.Fatal(err)
}
