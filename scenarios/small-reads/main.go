// Reads 1,024 records of 64 bytes from a file: its own executable.
package main

import (
	"bufio"
	"flag"
	"io"
	"log"
	"os"
)

func main() {
	buffered := flag.Bool("buffered", false, "read through bufio")
	flag.Parse()

	file, err := os.Open(os.Args[0])
	if err != nil {
		log.Fatal(err)
	}
	var records io.Reader = file
	if *buffered {
		records = bufio.NewReader(file)
	}
	record := make([]byte, 64)
	for range 1024 {
		if _, err := io.ReadFull(records, record); err != nil {
			log.Fatal(err)
		}
	}
}
