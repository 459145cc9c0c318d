package main

import (
	"errors"
	"log"
	"net/http"
	"os"
	"strings"
	"sync"
	"time"
)

type Audit struct {
	mu  sync.Mutex
	out *os.File
}

func (a *Audit) Append(entry string) {
	a.mu.Lock()
	defer a.mu.Unlock()
	a.out.WriteString(entry)
}

type Cache struct {
	mu      sync.RWMutex
	entries map[string]int
}

func (c *Cache) Bump(key string) error {
	c.mu.Lock()
	if key == "" {
		return errors.New("no key")
	}
	c.entries[key]++
	c.mu.Unlock()
	return nil
}

func (c *Cache) Get(key string) int {
	c.mu.RLock()
	defer c.mu.RUnlock()
	return c.entries[key]
}

func (c *Cache) Sum(keys []string, between func()) (sum int) {
	c.mu.RLock()
	defer c.mu.RUnlock()
	between()
	for _, key := range keys {
		sum += c.Get(key)
	}
	return sum
}

type Sessions struct {
	sync.Mutex
	byUser map[string]int
}

func (s *Sessions) Open(user string) {
	s.Lock()
	s.byUser[user]++
	s.Unlock()
}

type Broker struct {
	mu     sync.Mutex
	outbox chan int
	sent   int
}

func (b *Broker) Publish(n int) {
	b.mu.Lock()
	b.outbox <- n
	b.mu.Unlock()
}

func (b *Broker) deliver() {
	for range b.outbox {
		b.mu.Lock()
		b.sent++
		b.mu.Unlock()
	}
}

type Account struct {
	balance int
	mu      sync.Mutex
}

func transfer(from, to *Account, bothLocked *sync.WaitGroup) {
	from.mu.Lock()
	defer from.mu.Unlock()
	bothLocked.Done()
	bothLocked.Wait()
	to.mu.Lock()
	defer to.mu.Unlock()
	from.balance--
	to.balance++
}

type Registry struct {
	guard sync.Mutex
	names []string
}

func (r *Registry) enter() { r.guard.Lock() }
func (r *Registry) leave() { r.guard.Unlock() }

func (r *Registry) Len() int {
	r.enter()
	defer r.leave()
	return len(r.names)
}

func (r *Registry) Add(name string) {
	r.enter()
	defer r.leave()
	if r.Len() < 10 {
		r.names = append(r.names, name)
	}
}

var (
	settingsOnce sync.Once
	settings     map[string]string
)

func setting(name string) string {
	settingsOnce.Do(func() { settings = map[string]string{"home": setting("user")} })
	return settings[name]
}

type Shard struct {
	mu   sync.Mutex
	hits int
}

func (s *Shard) Compact(until <-chan bool) {
	s.mu.Lock()
	defer s.mu.Unlock()
	<-until
	s.hits = 0
}

func (s *Shard) Rebuild() {
	s.mu.Lock()
	defer s.mu.Unlock()
	for {
		time.Sleep(5 * time.Millisecond)
		s.hits--
	}
}

func (s *Shard) Hit(d time.Duration) {
	s.mu.Lock()
	defer s.mu.Unlock()
	time.Sleep(d)
	s.hits++
}

func requests(n int, path string, handler http.HandlerFunc) {
	address := serve(handler)
	for range n {
		request(address, path)
	}
}

func fullPipe() *os.File {
	r, w, err := os.Pipe()
	keep(must(r, err))
	return w
}

// inTurn gives what was just started the time to take its lock.
func inTurn(locked func() bool) {
	for !locked() {
		time.Sleep(time.Millisecond)
	}
}

func isLocked(mu interface {
	TryLock() bool
	Unlock()
}) func() bool {
	return func() bool {
		if mu.TryLock() {
			mu.Unlock()
			return false
		}
		return true
	}
}

func init() {
	patterns["lock-over-io"] = func() {
		audit := &Audit{out: fullPipe()}
		requests(14, "/", func(http.ResponseWriter, *http.Request) { audit.Append(strings.Repeat("x", 1<<17)) })
		serveUntilSignal()
	}
	patterns["logger-on-full-pipe"] = func() {
		logger := log.New(fullPipe(), "", 0)
		requests(8, "/", func(http.ResponseWriter, *http.Request) { logRequest(logger) })
		serveUntilSignal()
	}
	patterns["lock-leaked"] = func() {
		cache := &Cache{entries: map[string]int{}}
		failed := make(chan error)
		go func() { failed <- cache.Bump("") }()
		<-failed
		requests(6, "/", func(http.ResponseWriter, *http.Request) { cache.Get("k") })
		serveUntilSignal()
	}
	patterns["lock-leaked-by-panic"] = func() {
		sessions := &Sessions{}
		requests(6, "/", func(http.ResponseWriter, *http.Request) { sessions.Open("u") })
		serveUntilSignal()
	}
	patterns["send-under-lock"] = func() {
		broker := &Broker{outbox: make(chan int, 1)}
		go broker.deliver()
		for range 4 {
			go func() {
				for n := 0; ; n++ {
					broker.Publish(n)
				}
			}()
		}
		serveUntilSignal()
	}
	patterns["lock-cycle"] = func() {
		for range 20 {
			accounts := []*Account{{}, {}, {}}
			var allLocked sync.WaitGroup
			allLocked.Add(len(accounts))
			for i, account := range accounts {
				go transfer(account, accounts[(i+1)%len(accounts)], &allLocked)
			}
		}
		serveUntilSignal()
	}
	patterns["mutex-reentry"] = func() {
		registry := &Registry{}
		requests(3, "/", func(http.ResponseWriter, *http.Request) { registry.Add("n") })
		serveUntilSignal()
	}
	patterns["rlock-reentry"] = func() {
		cache := &Cache{entries: map[string]int{}}
		go cache.Sum([]string{"k"}, func() {
			go cache.Bump("k")
			inTurn(func() bool {
				free := cache.mu.TryRLock()
				if free {
					cache.mu.RUnlock()
				}
				return !free
			})
		})
		serveUntilSignal()
	}
	patterns["once-reentry"] = func() {
		requests(3, "/", func(http.ResponseWriter, *http.Request) { setting("home") })
		serveUntilSignal()
	}
	patterns["two-instances"] = func() {
		shards := make([]Shard, 2)
		never := make(chan bool)
		keep(never)
		go shards[0].Compact(never)
		go shards[1].Rebuild()
		inTurn(isLocked(&shards[1].mu))
		requests(5, "/", func(http.ResponseWriter, *http.Request) { shards[1].Hit(0) })
		serveUntilSignal()
	}
	patterns["busy-mutex"] = func() {
		shard := &Shard{}
		for range 50 {
			go func() {
				for {
					shard.Hit(time.Millisecond)
				}
			}()
		}
		serveUntilSignal()
	}
	patterns["slow-queue"] = func() {
		shard := &Shard{}
		requests(100, "/", func(http.ResponseWriter, *http.Request) { shard.Hit(200 * time.Millisecond) })
		serveUntilSignal()
	}
}

func logRequest(logger *log.Logger) {
	logger.Print(strings.Repeat("x", 1<<17))
}
