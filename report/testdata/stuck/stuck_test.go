package main

import "testing"

func TestParked(t *testing.T) { t.Parallel() }

func TestOrders(t *testing.T) {
	t.Run("parked", func(t *testing.T) { t.Parallel() })
	t.Run("refund", func(t *testing.T) {
		done := make(chan bool)
		<-done
	})
}
