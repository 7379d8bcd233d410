package cache

import (
	"context"
	"sync"

	"github.com/zeebo/xxh3"

	"github.com/lakeflight/lakeflight/internal/fault"
)

// Kind is one sort of cached value, such as Parquet footers. A key means something only within its
// kind, so the keys of two kinds never collide, and a key always gives a value of the kind's type.
type Kind[T any] struct {
	name   string
	seed   uint64
	pinned bool
}

var kindNames sync.Map

// NewKind declares a kind, for a package-level variable. It panics if another has the name.
func NewKind[T any](name string) Kind[T] {
	if _, taken := kindNames.LoadOrStore(name, true); taken {
		panic("two kinds of cached value are called " + name)
	}
	return Kind[T]{name: name, seed: xxh3.HashString(name)}
}

// NewPinnedKind is NewKind for values that can be large, and that a call needs again and again. Load adds them to
// the context's Pins.
func NewPinnedKind[T any](name string) Kind[T] {
	k := NewKind[T](name)
	k.pinned = true
	return k
}

func (k Kind[T]) hash(key string) xxh3.Uint128 { return xxh3.HashString128Seed(key, k.seed) }

// Has reports whether a value is under key just now. It counts as neither a hit nor a miss.
func (k Kind[T]) Has(c *Cache, key string) bool { return c.entries.find(k.hash(key)) != nil }

// Peek returns the value under key, if there is one just now.
func (k Kind[T]) Peek(c *Cache, key string) (value T, ok bool) {
	if e := c.use(k.hash(key)); e != nil {
		return e.value.(T), true
	}
	return value, false
}

// use returns an entry or nil, and counts the hit or the miss.
func (c *Cache) use(hash xxh3.Uint128) *entry {
	e := c.entries.find(hash)
	if e == nil {
		c.misses.Add(1)
		return nil
	}
	c.hits.Add(1)
	e.touch()
	return e
}

// Put adds a value that was made without Load.
func (k Kind[T]) Put(c *Cache, key string, value T, size int) {
	c.put(newEntry(k.hash(key), value, size))
}

// Replace is Put for the rare value that can change, such as a listing.
func (k Kind[T]) Replace(c *Cache, key string, value T, size int) {
	c.forget(k.hash(key))
	k.Put(c, key, value, size)
}

// Load returns the value under key. On a miss it calls load, which also gives the value's size in
// bytes. Concurrent callers share one load; if its caller gives up, another takes over.
func (k Kind[T]) Load(ctx context.Context, c *Cache, key string, load func() (T, int, error)) (value T, err error) {
	e := c.use(k.hash(key))
	if e == nil {
		if e, err = k.share(ctx, c, key, load); err != nil {
			return value, err
		}
	}
	if k.pinned {
		c.pin(ctx, k.name, e)
	}
	return e.value.(T), nil
}

func (k Kind[T]) share(ctx context.Context, c *Cache, key string, load func() (T, int, error)) (*entry, error) {
	for hash := k.hash(key); ; {
		mine := false
		loaded, err, _ := c.loads.Do(k.name+"\x00"+key, func() (_ any, err error) {
			defer fault.Recover(&err)
			if e := c.entries.find(hash); e != nil { // a load has ended since the miss
				return e, nil
			}
			mine = true
			value, size, err := load()
			if err != nil {
				return nil, err
			}
			e := newEntry(hash, value, size)
			if k.pinned {
				c.pin(ctx, k.name, e) // before another caller can miss it
			}
			c.put(e)
			return e, nil
		})
		if err == nil {
			return loaded.(*entry), nil
		}
		if mine || !fault.IsCancellation(err) || ctx.Err() != nil {
			return nil, err
		}
	}
}
