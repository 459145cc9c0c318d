// A client asks a server on the loopback interface, which never accepts or answers.
package main

import (
	"errors"
	"flag"
	"fmt"
	"log"
	"net"
	"os"
	"runtime"
	"time"
)

func main() {
	deadline := flag.Duration("deadline", 0, "how long to wait for the reply")
	flag.Parse()

	server, err := net.Listen("tcp4", "127.0.0.1:0")
	if err != nil {
		log.Fatal(err)
	}
	defer runtime.KeepAlive(server)
	conn, err := net.Dial("tcp4", server.Addr().String())
	if err == nil && *deadline > 0 {
		err = conn.SetReadDeadline(time.Now().Add(*deadline))
	}
	if err != nil {
		log.Fatal(err)
	}
	fmt.Printf("timed_out=%t\n", errors.Is(ask(conn), os.ErrDeadlineExceeded))
}

func ask(conn net.Conn) error {
	if _, err := fmt.Fprintln(conn, "price?"); err != nil {
		return err
	}
	fmt.Println("asked=true")
	_, err := conn.Read(make([]byte, 64))
	return err
}
