package cache

import (
	"context"
	"math/rand/v2"
	"strconv"
	"sync"
	"testing"
	"testing/synctest"
	"time"
)

var sets = NewPinnedKind[int]("set")

// loadSet reports whether the cache lacked a value of a pinned kind.
func loadSet(ctx context.Context, c *Cache, key string, size int) (missed bool) {
	_, _ = sets.Load(ctx, c, key, func() (int, int, error) {
		missed = true
		return 0, size - entryOverhead, nil
	})
	return missed
}

func TestPinnedValueStaysAndIsCountedUntilItsCallEnds(t *testing.T) {
	for _, test := range []struct {
		size, left int64
		stays      bool
	}{{1 << 19, 1 << 19, true}, {4 << 20, 1 << 17, false}} {
		withCache(t, func(t *testing.T, c *Cache) {
			ctx, release := WithPins(t.Context())
			loadSet(ctx, c, "a", int(test.size))
			for range 3 {
				loadPages(t, c, "", 300)
			}
			if loadSet(ctx, c, "a", int(test.size)) || !sets.Has(c, "a") || c.Size() != test.left {
				t.Errorf("a value of %d bytes was loaded again, or left the cache %d", test.size, c.Size())
			}
			release()
			if synctest.Wait(); sets.Has(c, "a") != test.stays || c.Size() != 1<<20 {
				t.Errorf("afterwards, the cache has it: %t, and a size of %d", sets.Has(c, "a"), c.Size())
			}
		})
	}
}

func TestPinsAreBounded(t *testing.T) {
	withCache(t, func(t *testing.T, c *Cache) {
		stalled, other := new(Pins).Attach(t.Context()), new(Pins).Attach(t.Context())
		for _, key := range []string{"a", "b", "c"} {
			loadSet(stalled, c, key, 2<<20)
		}
		loadSet(other, c, "d", 2<<20)
		if sets.Has(c, "a") || !sets.Has(c, "b") || !sets.Has(c, "c") {
			t.Error("a call does not keep just its last two values")
		}
		time.Sleep(2 * pinPatience)
		if loadSet(other, c, "d", 2<<20) || sets.Has(c, "b") || sets.Has(c, "c") {
			t.Error("a stalled call keeps its values while a running one needs the room")
		}
	})
}

func TestCountsAddUpAfterConcurrentUse(t *testing.T) {
	withCache(t, func(t *testing.T, c *Cache) {
		var all sync.WaitGroup
		for seed := range uint64(4) {
			all.Go(func() {
				random := rand.New(rand.NewPCG(seed, 0))
				for range 300 {
					ctx, release := WithPins(t.Context())
					ceded := random.Int64N(1 << 19)
					c.Cede(ceded)
					for range 10 {
						n := random.IntN(40)
						loadSet(ctx, c, strconv.Itoa(n), 1024<<(n%12))
						numbers.Put(c, strconv.Itoa(random.IntN(500)), 0, pageBytes)
					}
					c.Cede(-ceded)
					release()
				}
			})
		}
		all.Wait()
		synctest.Wait()
		var held int64
		for i := range c.entries {
			for _, e := range c.entries[i].byHash {
				held += e.bytes
			}
		}
		if held != c.Used() || held > c.Size() || c.Size() != c.Capacity() {
			t.Errorf("it holds %d bytes and counts %d, of %d", held, c.Used(), c.Size())
		}
	})
}
