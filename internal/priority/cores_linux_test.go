package priority

import (
	"os"
	"runtime"
	"sync/atomic"
	"testing"
)

func TestOfferLetsInAGoroutineThatWaitsForInput(t *testing.T) {
	defer runtime.GOMAXPROCS(runtime.GOMAXPROCS(1))
	out, in, err := os.Pipe()
	if err != nil {
		t.Fatal(err)
	}
	defer in.Close()
	var received atomic.Int64
	go func() {
		defer out.Close()
		for buffer := make([]byte, 1); ; received.Add(1) {
			if _, err := out.Read(buffer); err != nil {
				return
			}
		}
	}()
	const messages = 100
	offers := 0
	for sent := range int64(messages) {
		if _, err := in.Write([]byte{0}); err != nil {
			t.Fatal(err)
		}
		for ; received.Load() == sent; offers++ {
			offerCore()
		}
	}
	// With runtime.Gosched, each message takes thousands.
	if offers > 5*messages {
		t.Errorf("%d messages took %d offers", messages, offers)
	}
}
