// Package cache keeps immutable values, such as index pages and footers, within a number of bytes.
//
// A value is there as soon as it is put, and room is made before Put returns. The steps of a call can therefore
// hand values on through the cache, and no memory waits uncounted in a buffer.
package cache

import (
	"sync"
	"sync/atomic"

	"github.com/zeebo/xxh3"
	"golang.org/x/sync/singleflight"
)

// Cache is safe for concurrent use. It may drop any value that is not pinned at any time.
type Cache struct {
	entries      entries
	loads        singleflight.Group
	hits, misses atomic.Int64
	// size and used can be read without mu.
	size, used atomic.Int64
	capacity   int64

	// mu guards the rest, and every change to entries. A hit does not take it.
	mu     sync.Mutex
	policy policy
	pinned map[*entry]*pin
	// ceded and pinnedBytes are taken from the capacity.
	ceded, pinnedBytes int64
}

// New returns a cache of size bytes.
func New(size int64) (*Cache, error) {
	c := &Cache{capacity: max(size, 1), pinned: map[*entry]*pin{}}
	c.size.Store(c.capacity)
	return c, nil
}

// Close drops the values.
func (c *Cache) Close() {
	c.mu.Lock()
	defer c.mu.Unlock()
	c.policy.shrink(0, nil, c.entries.remove)
	c.fit(nil)
}

// Cede gives some of the cache's bytes to values that are held elsewhere, or if they are negative takes
// them back. It keeps an eighth in any case.
func (c *Cache) Cede(bytes int64) {
	c.mu.Lock()
	defer c.mu.Unlock()
	c.ceded += bytes
	c.fit(nil)
}

// put keeps an entry if it fits. It leaves one that has the same key, since values never change.
func (c *Cache) put(e *entry) {
	c.mu.Lock()
	defer c.mu.Unlock()
	if e.bytes <= c.Size() && c.entries.add(e) {
		c.policy.add(e, c.Size())
		c.fit(e)
	}
}

// forget drops an entry, unless it is pinned.
func (c *Cache) forget(hash xxh3.Uint128) {
	c.mu.Lock()
	defer c.mu.Unlock()
	if e := c.entries.find(hash); e != nil && e.in != nil {
		e.in.remove(e)
		c.entries.remove(e)
		c.fit(nil)
	}
}

// fit evicts until the values fit in what is not ceded or pinned. It spares one entry, which may be nil.
func (c *Cache) fit(spared *entry) {
	size := max(c.capacity-c.ceded-c.pinnedBytes, c.capacity/8, 1)
	c.policy.shrink(size, spared, c.entries.remove)
	c.size.Store(size)
	c.used.Store(c.policy.bytes())
}

// Capacity returns the size that the cache was made with.
func (c *Cache) Capacity() int64 { return c.capacity }

// Size returns how many bytes it may hold just now, beside what is ceded or pinned.
func (c *Cache) Size() int64 { return c.size.Load() }

// Used returns how many of those it holds.
func (c *Cache) Used() int64 { return c.used.Load() }

// HasRoom reports whether a tenth is still free.
func (c *Cache) HasRoom() bool { return c.Size()-c.Used() > c.Size()/10 }

// Counts returns the hits and misses so far.
func (c *Cache) Counts() (hits, misses int64) { return c.hits.Load(), c.misses.Load() }
