package locked

import (
	"fmt"
	"testing"
)

func TestParked(t *testing.T) { t.Parallel() }

func TestOutbox(t *testing.T) {
	t.Run("unread", func(*testing.T) {
		o, sending := &Outbox{queue: make(chan string)}, make(chan bool)
		go o.Send("hello", func() { close(sending) })
		<-sending
		fmt.Println("settled")
		o.Len()
	})
}
