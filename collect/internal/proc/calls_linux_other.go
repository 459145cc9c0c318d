//go:build linux && !amd64 && !arm64

package proc

var archCalls map[int]string
