package enginetest

import (
	"testing"
	"testing/synctest"
	"time"
)

// WithFakeClock runs a test in a synctest bubble, whose clock jumps whenever all its goroutines wait.
//
// The times of files stay real. So the clock starts at the real time, and the test calls tables.AwaitDiskClock
// before it changes a table that has been read. A goroutine that waits on a socket stops the clock, so a mock
// on loopback must start outside the bubble and keep no connection open.
func WithFakeClock(t *testing.T, test func(t *testing.T)) {
	now := time.Now()
	synctest.Test(t, func(t *testing.T) {
		time.Sleep(time.Until(now))
		test(t)
	})
}

// Advance moves a fake clock, and returns once the background has done all that was due. It adds a moment, since
// that work may itself wait for the clock to move.
func Advance(by time.Duration) {
	time.Sleep(by + 50*time.Millisecond)
	synctest.Wait()
}
