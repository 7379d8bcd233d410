package memory

import (
	"context"
	"sync"
	"sync/atomic"
	"time"
)

// leastShare is small enough for every open stream to hold a few.
const leastShare = 16 << 10

// Backlog counts the bytes that are held for clients: their input, and batches that they have not yet
// read. A client may stop at any moment, so nobody waits for these to be freed. Instead, batches get
// smaller as the backlog fills.
type Backlog struct {
	// Timeout is how long Admit waits.
	Timeout time.Duration

	size int64
	used atomic.Int64

	mu       sync.Mutex
	admitted int
	// left is closed and replaced when an admitted holder leaves.
	left chan struct{}
}

// NewBacklog returns a backlog that aims to stay within size bytes.
func NewBacklog(size int64) *Backlog {
	return &Backlog{Timeout: time.Minute, size: size, left: make(chan struct{})}
}

// Add counts n more bytes, or fewer if n is negative.
func (b *Backlog) Add(n int64) { b.used.Add(n) }

// Used returns the bytes that are held.
func (b *Backlog) Used() int64 { return b.used.Load() }

// Room returns the bytes that are not.
func (b *Backlog) Room() int64 { return max(b.size-b.Used(), 0) }

// Share returns how large a batch may be now.
func (b *Backlog) Share() int64 { return max(b.Room()/16, leastShare) }

// Admit counts n bytes whose size the server cannot choose, such as a message from a client. Up to four times
// Share pass at once. More wait until they fit, or until no other large holder is left. Calling release again
// does nothing.
func (b *Backlog) Admit(ctx context.Context, n int64) (release func(), err error) {
	if n <= 4*b.Share() {
		b.Add(n)
		return sync.OnceFunc(func() { b.Add(-n) }), nil
	}
	timeout := time.NewTimer(b.Timeout)
	defer timeout.Stop()
	for left := b.enter(n); left != nil; left = b.enter(n) {
		select {
		case <-left:
		case <-timeout.C:
			return nil, timedOut(b.Timeout, n)
		case <-ctx.Done():
			return nil, ctx.Err()
		}
	}
	return sync.OnceFunc(func() { b.leave(n) }), nil
}

// enter returns nil once n is counted, and otherwise what to wait for.
func (b *Backlog) enter(n int64) <-chan struct{} {
	b.mu.Lock()
	defer b.mu.Unlock()
	if b.admitted > 0 && n > b.Room() {
		return b.left
	}
	b.admitted++
	b.Add(n)
	return nil
}

func (b *Backlog) leave(n int64) {
	b.mu.Lock()
	defer b.mu.Unlock()
	b.admitted--
	b.Add(-n)
	close(b.left)
	b.left = make(chan struct{})
}
