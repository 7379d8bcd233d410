package storage

import (
	"context"
	"sync"

	"github.com/lakeflight/lakeflight/internal/priority"
)

// borrowStep is how much an Allowance borrows at a time, so that the lender is not asked for each piece.
const borrowStep = 4 << 20

// Allowance is the memory for bytes that are fetched before they are needed. Nothing waits for it:
// without it, a piece is fetched when it is read. Bulk work leaves a part to lookups.
type Allowance struct {
	// Borrow, if set, is told how many more bytes are in use, or fewer, so that a cache can make room.
	Borrow func(bytes int64)

	size  int64
	bytes *priority.Semaphore

	mu       sync.Mutex
	borrowed int64
}

// NewAllowance returns an allowance of size bytes.
func NewAllowance(size int64) *Allowance {
	return &Allowance{size: size, bytes: priority.NewSemaphore(size)}
}

// take returns nil if there is no room for n bytes.
func (a *Allowance) take(ctx context.Context, n int64) (giveBack func()) {
	if n > a.size {
		return nil
	}
	release := a.bytes.TryAcquire(ctx, n)
	if release == nil || a.Borrow == nil {
		return release
	}
	a.settle()
	return func() {
		release()
		a.settle()
	}
}

func (a *Allowance) settle() {
	a.mu.Lock()
	defer a.mu.Unlock()
	if due := a.bytes.Used() / borrowStep * borrowStep; due != a.borrowed {
		a.Borrow(due - a.borrowed)
		a.borrowed = due
	}
}
