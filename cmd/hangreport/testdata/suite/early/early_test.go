package early

import (
	"os"
	"testing"
)

func awaitDatabase() { <-make(chan bool) }

func TestMain(m *testing.M) {
	awaitDatabase()
	os.Exit(m.Run())
}
