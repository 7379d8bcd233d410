// Package cache keeps immutable values, such as index pages and footers, within a number of bytes.
package cache

import (
	"sync"
	"sync/atomic"

	"github.com/dgraph-io/ristretto/v2"
	"golang.org/x/sync/singleflight"
)

// entryOverhead stands for the bookkeeping of one entry.
const entryOverhead = 128

// Cache is safe for concurrent use. It may drop any value at any time.
type Cache struct {
	values       *ristretto.Cache[uint64, entry]
	loads        singleflight.Group
	hits, misses atomic.Int64

	size   int64
	ceding sync.Mutex
	ceded  int64
}

// New returns a cache of size bytes.
func New(size int64) (*Cache, error) {
	const typicalEntry = 32 << 10
	values, err := ristretto.NewCache(&ristretto.Config[uint64, entry]{
		NumCounters:        max(10*size/typicalEntry, 1024),
		MaxCost:            max(size, 1),
		BufferItems:        64,
		IgnoreInternalCost: true,
	})
	return &Cache{values: values, size: size}, err
}

// Close stops the cache's goroutines.
func (c *Cache) Close() { c.values.Close() }

// Cede gives some of the cache's bytes to values that are held elsewhere, or if they are negative takes
// them back. It keeps an eighth in any case.
func (c *Cache) Cede(bytes int64) {
	c.ceding.Lock()
	defer c.ceding.Unlock()
	c.ceded += bytes
	c.values.UpdateMaxCost(max(c.size-c.ceded, c.size/8, 1))
}

// Counts returns the hits and misses so far.
func (c *Cache) Counts() (hits, misses int64) { return c.hits.Load(), c.misses.Load() }
