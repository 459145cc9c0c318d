// A lookup of a topic that nobody subscribed to gives a nil channel.
package main

import (
	"flag"
	"fmt"
)

func main() {
	check := flag.Bool("check", false, "check that the topic exists")
	flag.Parse()

	topics := map[string]chan string{"orders": make(chan string, 10)}
	fmt.Printf("published=%t\n", publish(topics, "order", *check))
}

func publish(topics map[string]chan string, name string, check bool) bool {
	topic, exists := topics[name]
	if check && !exists {
		return false
	}
	topic <- "created"
	return true
}
