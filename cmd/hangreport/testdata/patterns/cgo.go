//go:build cgo

package main

// #include <unistd.h>
import "C"

import "net/http"

func render() {
	C.sleep(600)
}

func init() {
	patterns["cgo-call"] = func() {
		requests(2, "/", func(http.ResponseWriter, *http.Request) { render() })
		serveUntilSignal()
	}
}
