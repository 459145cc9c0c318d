// Peer does the least that can be done with a file, as a yardstick.
package main

import (
	"errors"
	"io"
	"log"
	"os"

	"github.com/DataDog/gostackparse"
	"golang.org/x/exp/trace"
)

var jobs = map[string]func(io.Reader) error{
	"decode-trace": func(r io.Reader) error { return eachEvent(r, nil) },
	"parse-dump": func(r io.Reader) error {
		_, errs := gostackparse.Parse(r)
		return errors.Join(errs...)
	},
	"strace-of": writeStrace,
}

func main() {
	if len(os.Args) != 3 || jobs[os.Args[1]] == nil {
		log.Fatal("usage: peer JOB FILE")
	}
	file, err := os.Open(os.Args[2])
	if err == nil {
		err = jobs[os.Args[1]](file)
	}
	if err != nil {
		log.Fatal(err)
	}
}

func eachEvent(r io.Reader, visit func(trace.Event)) error {
	events, err := trace.NewReader(r)
	for err == nil {
		var e trace.Event
		if e, err = events.ReadEvent(); err == nil && visit != nil {
			visit(e)
		}
	}
	if errors.Is(err, io.EOF) {
		return nil
	}
	return err
}
