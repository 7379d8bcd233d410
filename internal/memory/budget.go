// Package memory bounds and recycles the memory that work in progress uses.
package memory

import (
	"context"
	"sync"
	"sync/atomic"
	"time"

	"golang.org/x/sync/semaphore"

	"github.com/lakeflight/lakeflight/internal/fault"
	"github.com/lakeflight/lakeflight/internal/priority"
)

// Budget shares a number of bytes among tasks. A task reserves before it allocates, and never waits
// for a second reservation while it holds one, so tasks cannot deadlock.
type Budget struct {
	// Timeout is how long Reserve waits.
	Timeout time.Duration

	size int64
	// Every task acquires from free. Bulk work first acquires from bulk, which is smaller.
	free, bulk    *semaphore.Weighted
	used, waiting atomic.Int64
}

// NewBudget returns a budget of size bytes.
func NewBudget(size int64) *Budget {
	return &Budget{Timeout: time.Minute, size: size, free: semaphore.NewWeighted(size), bulk: semaphore.NewWeighted(bulkPart(size))}
}

func bulkPart(size int64) int64 { return size - size/4 }

// Size returns the whole budget.
func (b *Budget) Size() int64 { return b.size }

// Used returns the bytes that are reserved.
func (b *Budget) Used() int64 { return b.used.Load() }

// Wanted reports whether a task is waiting for memory.
func (b *Budget) Wanted() bool { return b.waiting.Load() > 0 }

// Reserve waits until n bytes are free. A task that asks for more than there is runs alone.
// Calling release again does nothing.
func (b *Budget) Reserve(ctx context.Context, n int64) (release func(), err error) {
	n = min(n, b.size)
	var ofBulk int64
	if priority.IsBulk(ctx) {
		n = min(n, bulkPart(b.size))
		if err := b.acquire(ctx, b.bulk, n); err != nil {
			return nil, err
		}
		ofBulk = n
	}
	if err := b.acquire(ctx, b.free, n); err != nil {
		b.bulk.Release(ofBulk)
		return nil, err
	}
	b.used.Add(n)
	return sync.OnceFunc(func() {
		b.used.Add(-n)
		b.free.Release(n)
		b.bulk.Release(ofBulk)
	}), nil
}

func (b *Budget) acquire(ctx context.Context, from *semaphore.Weighted, n int64) error {
	if from.TryAcquire(n) {
		return nil
	}
	b.waiting.Add(1)
	defer b.waiting.Add(-1)
	wait, cancel := context.WithTimeout(ctx, b.Timeout)
	defer cancel()
	if from.Acquire(wait, n) == nil {
		return nil
	}
	if ctx.Err() != nil {
		return ctx.Err()
	}
	return timedOut(b.Timeout, n)
}

func timedOut(timeout time.Duration, n int64) error {
	return fault.New(fault.Exhausted, "waited %v for %d bytes of memory; raise --memory or --queue-timeout", timeout, n)
}
