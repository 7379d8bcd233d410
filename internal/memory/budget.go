// Package memory bounds and recycles the memory that work in progress uses.
package memory

import (
	"context"
	"time"

	"github.com/lakeflight/lakeflight/internal/fault"
	"github.com/lakeflight/lakeflight/internal/priority"
)

// Budget shares a number of bytes among tasks. A task reserves before it allocates, and never waits
// for a second reservation while it holds one, so tasks cannot deadlock.
type Budget struct {
	// Timeout is how long Reserve waits.
	Timeout time.Duration

	size  int64
	bytes *priority.Semaphore
}

// NewBudget returns a budget of size bytes.
func NewBudget(size int64) *Budget {
	return &Budget{Timeout: time.Minute, size: size, bytes: priority.NewSemaphore(size)}
}

// Size returns the whole budget.
func (b *Budget) Size() int64 { return b.size }

// Used returns the bytes that are reserved.
func (b *Budget) Used() int64 { return b.bytes.Used() }

// Wanted reports whether a task is waiting for memory.
func (b *Budget) Wanted() bool { return b.bytes.Wanted() }

// Reserve waits until n bytes are free, in the order of a priority.Semaphore. A task that asks for more than
// there is has only small ones beside it. Calling release again does nothing.
func (b *Budget) Reserve(ctx context.Context, n int64) (release func(), err error) {
	if release = b.bytes.TryAcquire(ctx, n); release != nil {
		return release, nil
	}
	wait, cancel := context.WithTimeout(ctx, b.Timeout)
	defer cancel()
	if release, err = b.bytes.Acquire(wait, n); err == nil || ctx.Err() != nil {
		return release, err
	}
	return nil, timedOut(b.Timeout, n)
}

func timedOut(timeout time.Duration, n int64) error {
	return fault.New(fault.Exhausted, "waited %v for %d bytes of memory; raise --memory or --queue-timeout", timeout, n)
}
