// Target parks goroutines in every way, and answers each line of its input with
// its own runtime.Stack, so that a test can compare.
package main

import (
	"bufio"
	"fmt"
	"iter"
	"net"
	"os"
	"runtime"
	"strconv"
	"sync"
	"syscall"
	"time"
)

type account struct {
	name string
	mu   sync.Mutex
	rw   sync.RWMutex
}

var (
	shared   = &account{}
	full     = make(chan int, 3)
	silent   = make(chan string)
	group    sync.WaitGroup
	cond     = sync.NewCond(&sync.Mutex{})
	starters []func()
)

func inlinedWait() { <-silent }

func (a *account) hold() {
	a.mu.Lock()
	defer a.mu.Unlock()
	go a.queue()
	inlinedWait()
}

func (a *account) queue() { a.mu.Lock() }

// read defers in a loop, which the compiler cannot open-code.
func (a *account) read(times int) {
	for range times {
		a.rw.RLock()
		defer a.rw.RUnlock()
	}
	go a.write()
	inlinedWait()
}

func (a *account) write() { a.rw.Lock() }

func member() {
	defer group.Done()
	inlinedWait()
}

type box[T any] struct{ c chan T }

//go:noinline
func (b box[T]) take(_ struct{}, pair [2]*account) T { defer runtime.KeepAlive(pair); return <-b.c }

func descend(depth int) int {
	if depth == 0 {
		inlinedWait()
		return 0
	}
	return descend(depth-1) + 1
}

func afterPanic() {
	defer func() { inlinedWait() }()
	var nothing *account
	fmt.Println(nothing.name)
}

func everyWay() {
	go shared.hold()
	go shared.read(2)
	full <- 1
	full <- 2
	full <- 3
	go func() { full <- 4 }()
	go func() {
		select {
		case <-silent:
		case full <- 5:
		case <-time.After(time.Hour):
		}
	}()
	group.Add(5)
	go member()
	go group.Wait()
	go func() {
		cond.L.Lock()
		cond.Wait()
	}()
	go func() { select {} }()
	go func() { <-chan int(nil) }()
	go time.Sleep(time.Hour)
	go box[float64]{make(chan float64)}.take(struct{}{}, [2]*account{shared, shared})
	go descend(300)
	go afterPanic()
	go func() {
		runtime.LockOSThread()
		var pipe [2]int
		syscall.Pipe(pipe[:])
		fmt.Println("thread", syscall.Gettid())
		syscall.Read(pipe[0], make([]byte, 1))
	}()
	listener, _ := net.Listen("tcp", "127.0.0.1:0")
	go listener.Accept()
	go func() {
		next, _ := iter.Pull(func(func(int) bool) { inlinedWait() })
		next()
	}()
	time.AfterFunc(0, inlinedWait)
	for _, start := range starters {
		go start()
	}
	fmt.Printf("mutex %p\nrwmutex %p\nwaitgroup %p\ncond %p\nchannel %p\n", &shared.mu, &shared.rw, &group, cond, full)
}

// ping and pong recurse to a depth that varies, so that a torn stack would mix them.
//
//go:noinline
func ping(depth int, c chan int) {
	if depth > 0 {
		ping(depth-1, c)
	} else {
		c <- 1
	}
}

//go:noinline
func pong(depth int, c chan int) {
	if depth > 0 {
		pong(depth-1, c)
	} else {
		syscall.Getppid()
		<-c
	}
}

func churn() {
	for range 50 {
		go func() {
			for c, n := make(chan int), 0; ; n++ {
				go ping(n%90, c)
				pong(n%70, c)
				if n%500 == 0 {
					runtime.GC()
				}
			}
		}()
	}
}

func main() {
	switch os.Args[1] {
	case "every-way":
		everyWay()
	case "churn":
		churn()
	default:
		n, _ := strconv.Atoi(os.Args[1])
		shared.mu.Lock()
		for range n / 2 {
			go shared.queue()
			go descend(3)
		}
	}
	fmt.Println("ready")
	var buffer []byte
	for lines := bufio.NewScanner(os.Stdin); lines.Scan(); {
		if buffer == nil {
			buffer = make([]byte, 1<<20+runtime.NumGoroutine()<<10)
		}
		began := time.Now()
		n := runtime.Stack(buffer, true)
		if took := time.Since(began); lines.Text() == "time" {
			fmt.Println(int64(took))
		} else {
			fmt.Printf("%s\nend\n", buffer[:n])
		}
	}
}
