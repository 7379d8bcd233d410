package cache

import (
	"sync"
	"sync/atomic"
)

// Slots is a short cut to the values of a numbered series, such as the pages of one file. It finds one without a key,
// a hash or a lock, so that the processor's cache misses for many of them overlap. The zero value is empty.
type Slots struct {
	allocate sync.Once
	entries  atomic.Pointer[[]atomic.Pointer[entry]]
}

// At returns the value that Link has put in a slot, if the cache still has it. The caller tells Cache.CountHits.
func (k Kind[T]) At(s *Slots, number int) (value T, ok bool) {
	if entries := s.entries.Load(); entries != nil {
		if e := (*entries)[number].Load(); e != nil {
			e.touch()
			return e.value.(T), true
		}
	}
	return value, false
}

// Link makes one of count slots lead to the value under key, if there is one, until that leaves the cache.
func (k Kind[T]) Link(c *Cache, key string, s *Slots, number, count int) {
	s.allocate.Do(func() { s.entries.Store(new(make([]atomic.Pointer[entry], count))) })
	hash := k.hash(key)
	c.mu.Lock()
	defer c.mu.Unlock()
	if e := c.entries.find(hash); e != nil {
		e.unlink()
		e.slot = &(*s.entries.Load())[number]
		e.slot.Store(e)
	}
}

func (e *entry) unlink() {
	if e.slot != nil {
		e.slot.Store(nil)
		e.slot = nil
	}
}

// CountHits adds those of Kind.At.
func (c *Cache) CountHits(n int) { c.hits.Add(int64(n)) }
