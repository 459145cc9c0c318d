package locked

import "sync"

type Outbox struct {
	mu    sync.Mutex
	queue chan string
}

func (o *Outbox) Send(message string, sending func()) {
	o.mu.Lock()
	defer o.mu.Unlock()
	sending()
	o.queue <- message
}

func (o *Outbox) Len() int {
	o.mu.Lock()
	defer o.mu.Unlock()
	return len(o.queue)
}
