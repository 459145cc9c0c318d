package main

import (
	"crypto/sha256"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"net/http"
	"net/http/httptest"
	"os"
	"time"

	"golang.org/x/sync/errgroup"
)

// timed prints the seconds that a fixed amount of work takes, without the process's start and end.
func timed(work func(int) error) func(int) error {
	return func(n int) error {
		began := time.Now()
		err := work(n)
		fmt.Println(time.Since(began).Seconds())
		return err
	}
}

const workers = 8

// share divides n steps among the workers.
func share(n int, step func() error) error {
	var all errgroup.Group
	for range workers {
		all.Go(func() (err error) {
			for i := 0; i < n/workers && err == nil; i++ {
				err = step()
			}
			return err
		})
	}
	return all.Wait()
}

func compute(blocks int) error {
	block := make([]byte, 1<<16)
	return share(blocks, func() error {
		sha256.Sum256(block)
		return nil
	})
}

func callKernel(calls int) error { return readZeros(calls, 512) }

func readZeros(calls, size int) error {
	files := make(chan *os.File, workers)
	for range workers {
		file, err := os.Open("/dev/zero")
		if err != nil {
			return err
		}
		files <- file
	}
	return share(calls/callsInTurn, func() (err error) {
		file, buffer := <-files, make([]byte, size)
		for i := 0; i < callsInTurn && err == nil; i++ {
			_, err = file.Read(buffer)
		}
		files <- file
		return err
	})
}

const callsInTurn = 100

// serveHTTP answers its own clients on loopback, with a page of JSON.
func serveHTTP(requests int) error {
	type item struct {
		ID    int
		Name  string
		Price float64
	}
	page := make([]item, 50)
	for i := range page {
		page[i] = item{i, fmt.Sprint("item ", i), float64(i) * 1.25}
	}
	server := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, _ *http.Request) {
		_ = json.NewEncoder(w).Encode(page) // the client reports a failure
	}))
	defer server.Close()
	return fetch(server.URL, requests)
}

// askService loads the server whose URL is on standard input.
func askService(requests int) error {
	var url string
	if _, err := fmt.Scan(&url); err != nil {
		return err
	}
	return fetch(url+"/prices", requests)
}

func fetch(url string, requests int) error {
	client := &http.Client{Transport: &http.Transport{MaxIdleConnsPerHost: workers}}
	return share(requests, func() error {
		response, err := client.Get(url)
		if err != nil {
			return err
		}
		_, err = io.Copy(io.Discard, response.Body)
		return errors.Join(err, response.Body.Close())
	})
}
