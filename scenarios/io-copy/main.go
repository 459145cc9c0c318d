// Copies 8 MiB to a writer that makes one system call for each Write.
package main

import (
	"bytes"
	"errors"
	"flag"
	"fmt"
	"io"
	"log"
	"os"
)

const size = 8 << 20

var (
	ownBuffer = flag.Bool("buffer", false, "use CopyBuffer with 1 MiB")
	wrap      = flag.Bool("wrap", false, "hide the source's WriteTo")
	memory    = flag.Bool("memory", false, "copy from memory, not from a file")
)

func main() {
	flag.Parse()
	file, fileErr := os.CreateTemp("", "source")
	sink, sinkErr := os.OpenFile(os.DevNull, os.O_WRONLY, 0)
	if err := errors.Join(fileErr, sinkErr); err != nil {
		log.Fatal(err)
	}
	if err := errors.Join(os.Remove(file.Name()), file.Truncate(size)); err != nil {
		log.Fatal(err)
	}

	var source io.Reader = file
	if *memory {
		source = bytes.NewReader(make([]byte, size))
	} else if *wrap {
		source = struct{ io.Reader }{file}
	}
	var buffer []byte // with nil, CopyBuffer is Copy
	if *ownBuffer {
		buffer = bytes.Repeat([]byte{'x'}, 1<<20)
	}
	if _, err := io.CopyBuffer(struct{ io.Writer }{sink}, source, buffer); err != nil {
		log.Fatal(err)
	}
	fmt.Printf("buffer_used=%t\n", bytes.Contains(buffer, []byte{0}))
}
