package priority

import (
	"container/list"
	"context"
	"sync"
	"time"
)

// patience is how long bulk work lets later lookups go first.
const patience = time.Second

// Semaphore shares an amount, such as bytes of memory. Three quarters are the main lane, which is given out in
// order, lookups first. The last quarter is an express lane, in which whatever fits goes at once:
//
//	a small lookup, of up to a sixteenth   may fill it
//	a larger lookup                        leaves a sixteenth
//	bulk work                              leaves three sixteenths
//
// So a small lookup waits only for other small ones, and a small build does not wait for a large one.
type Semaphore struct {
	size int64

	mu            sync.Mutex
	main, express int64 // in use
	// lookups and bulk hold the claims that wait, oldest first.
	lookups, bulk list.List
}

// claim is one task's part of a Semaphore.
type claim struct {
	n int64
	// expressLimit is how full the claim may make the express lane.
	expressLimit int64
	queue        *list.List
	// lane is nil until the claim is granted.
	lane *int64

	// These are set if it has to wait.
	since   time.Time
	granted chan struct{}
}

// NewSemaphore returns a semaphore of a positive size.
func NewSemaphore(size int64) *Semaphore { return &Semaphore{size: size} }

func (s *Semaphore) mainSize() int64 { return s.size - s.size/4 }

func (s *Semaphore) newClaim(ctx context.Context, n int64) *claim {
	c := &claim{n: min(n, s.mainSize()), expressLimit: s.size / 4, queue: &s.lookups}
	switch m, small := markOf(ctx), s.size/16; {
	case m != nil && !m.awaited:
		c.expressLimit, c.queue = small, &s.bulk
	case m != nil:
		c.expressLimit = 2 * small
	case n > small:
		c.expressLimit -= small
	}
	return c
}

// Used returns how much is held.
func (s *Semaphore) Used() int64 {
	s.mu.Lock()
	defer s.mu.Unlock()
	return s.main + s.express
}

// Wanted reports whether a task is waiting.
func (s *Semaphore) Wanted() bool {
	s.mu.Lock()
	defer s.mu.Unlock()
	return s.first() != nil
}

// TryAcquire is Acquire, but returns nil where that would wait.
func (s *Semaphore) TryAcquire(ctx context.Context, n int64) (release func()) {
	c := s.newClaim(ctx, n)
	s.mu.Lock()
	defer s.mu.Unlock()
	if !s.admit(c) {
		return nil
	}
	return func() { s.release(c) }
}

// Acquire waits until it has n, or the whole main lane if n is more. Calling release again does nothing.
func (s *Semaphore) Acquire(ctx context.Context, n int64) (release func(), _ error) {
	c := s.newClaim(ctx, n)
	release = func() { s.release(c) }
	s.mu.Lock()
	if s.admit(c) {
		s.mu.Unlock()
		return release, nil
	}
	c.since, c.granted = time.Now(), make(chan struct{})
	place := c.queue.PushBack(c)
	s.mu.Unlock()
	select {
	case <-c.granted:
		return release, nil
	case <-ctx.Done():
		s.mu.Lock()
		c.queue.Remove(place)
		s.mu.Unlock()
		release() // in case it was granted meanwhile, and for those behind it
		return nil, ctx.Err()
	}
}

// admit grants a new claim, if it need not wait.
func (s *Semaphore) admit(c *claim) bool {
	first := s.first()
	isNext := first == nil || c.queue == &s.lookups && s.lookups.Len() == 0 && !overdue(first)
	return isNext && c.take(&s.main, s.mainSize()) || c.take(&s.express, c.expressLimit)
}

func (c *claim) take(lane *int64, limit int64) bool {
	if *lane+c.n > limit && c.n > 0 {
		return false
	}
	*lane, c.lane = *lane+c.n, lane
	return true
}

// first returns the place of the claim that is next for the main lane, or nil.
func (s *Semaphore) first() *list.Element {
	lookup, bulk := s.lookups.Front(), s.bulk.Front()
	if lookup == nil || bulk != nil && claimAt(bulk).since.Add(patience).Before(claimAt(lookup).since) {
		return bulk
	}
	return lookup
}

func claimAt(place *list.Element) *claim { return place.Value.(*claim) }

func overdue(place *list.Element) bool { return time.Since(claimAt(place).since) > patience }

func (s *Semaphore) release(c *claim) {
	s.mu.Lock()
	defer s.mu.Unlock()
	wasExpress := c.lane == &s.express
	if c.lane != nil {
		*c.lane, c.lane = *c.lane-c.n, nil
	}
	for place := s.first(); place != nil && claimAt(place).take(&s.main, s.mainSize()); place = s.first() {
		wake(place)
	}
	if wasExpress {
		s.fillExpress(&s.lookups, s.size/4)
		s.fillExpress(&s.bulk, s.size/16)
	}
}

// fillExpress grants the claims of a queue that fit in the express lane. None of them may fill it past limit.
func (s *Semaphore) fillExpress(queue *list.List, limit int64) {
	for place := queue.Front(); place != nil && s.express < limit; {
		c, next := claimAt(place), place.Next()
		if c.take(&s.express, c.expressLimit) {
			wake(place)
		}
		place = next
	}
}

func wake(place *list.Element) {
	c := claimAt(place)
	c.queue.Remove(place)
	close(c.granted)
}
