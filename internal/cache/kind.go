package cache

import (
	"context"
	"sync"
	"time"

	"github.com/zeebo/xxh3"

	"github.com/lakeflight/lakeflight/internal/fault"
)

// Kind is one sort of cached value, such as Parquet footers. A key means something only within its
// kind, so the keys of two kinds never collide, and a key always gives a value of the kind's type.
type Kind[T any] struct {
	name string
	seed uint64
}

var kindNames sync.Map

// NewKind declares a kind, for a package-level variable. It panics if another has the name.
func NewKind[T any](name string) Kind[T] {
	if _, taken := kindNames.LoadOrStore(name, true); taken {
		panic("two kinds of cached value are called " + name)
	}
	return Kind[T]{name, xxh3.HashString(name)}
}

// entry lies under one half of its key's 128-bit hash, and holds the other half.
type entry struct {
	check uint64
	value any
}

func (k Kind[T]) get(c *Cache, key string) (value T, ok bool) {
	hash := xxh3.HashString128Seed(key, k.seed)
	if held, ok := c.values.Get(hash.Lo); ok && held.check == hash.Hi {
		return held.value.(T), true
	}
	return value, false
}

// Has reports whether a value is under key just now. It counts as neither a hit nor a miss.
func (k Kind[T]) Has(c *Cache, key string) bool {
	_, ok := k.get(c, key)
	return ok
}

// Peek returns the value under key, if there is one just now.
func (k Kind[T]) Peek(c *Cache, key string) (value T, ok bool) {
	if value, ok = k.get(c, key); ok {
		c.hits.Add(1)
	} else {
		c.misses.Add(1)
	}
	return value, ok
}

// Put offers a value that was made without Load.
func (k Kind[T]) Put(c *Cache, key string, value T, size int) {
	hash := xxh3.HashString128Seed(key, k.seed)
	c.values.Set(hash.Lo, entry{hash.Hi, value}, int64(size+entryOverhead))
}

// Load returns the value under key. On a miss it calls load, which also gives the value's size in
// bytes. Concurrent callers share one load; if its caller gives up, another takes over.
func (k Kind[T]) Load(ctx context.Context, c *Cache, key string, load func() (T, int, error)) (T, error) {
	if value, ok := k.Peek(c, key); ok {
		return value, nil
	}
	for {
		mine := false
		value, err, _ := c.loads.Do(k.name+"\x00"+key, func() (_ any, err error) {
			defer fault.Recover(&err)
			mine = true
			began := time.Now()
			value, size, err := load()
			if err == nil {
				// A value shows a moment after it is put. The next step must not pay for a slow load again.
				if k.Put(c, key, value, size); time.Since(began) > time.Millisecond {
					c.values.Wait()
				}
			}
			return value, err
		})
		if err == nil {
			return value.(T), nil
		}
		if mine || !fault.IsCancellation(err) || ctx.Err() != nil {
			var zero T
			return zero, err
		}
	}
}
