// Five requests use a database/sql pool of two connections.
package main

import (
	"context"
	"database/sql"
	"database/sql/driver"
	"flag"
	"fmt"
	"log"
)

var giveBack = flag.Bool("close", false, "return each connection to the pool")

func main() {
	flag.Parse()
	sql.Register("idle", idleDriver{})
	db, err := sql.Open("idle", "")
	if err != nil {
		log.Fatal(err)
	}
	db.SetMaxOpenConns(2)
	for n := 1; n <= 5; n++ {
		if err := serve(db); err != nil {
			log.Fatal(err)
		}
		fmt.Printf("served=%d\n", n)
	}
}

func serve(db *sql.DB) error {
	conn, err := db.Conn(context.Background())
	if err == nil && *giveBack {
		err = conn.Close()
	}
	return err
}

// idleDriver makes connections that are never asked to do anything.
type idleDriver struct{ driver.Conn }

func (d idleDriver) Open(string) (driver.Conn, error) { return d, nil }
