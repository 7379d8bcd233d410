package cache

import (
	"strconv"
	"testing"
)

const pageBytes = 4 << 10

// loadPages loads some pages in turn, and returns how many of them the cache lacked.
func loadPages(t *testing.T, c *Cache, set string, pages int) (misses int) {
	for i := range pages {
		_, _ = numbers.Load(t.Context(), c, set+strconv.Itoa(i), func() (int, int, error) {
			misses++
			return i, pageBytes, nil
		})
	}
	return misses
}

func TestNewFavouritesReplaceOldOnes(t *testing.T) {
	withCache(t, func(t *testing.T, c *Cache) {
		for range 20 {
			loadPages(t, c, "old", 240)
		}
		for range 3 {
			loadPages(t, c, "new", 120)
		}
		if misses := loadPages(t, c, "new", 120); misses > 0 {
			t.Errorf("%d of 120 pages are missing at their fourth use", misses)
		}
	})
}

func TestValuesThatAreUsedOnceDoNotFlushTheOthers(t *testing.T) {
	withCache(t, func(t *testing.T, c *Cache) {
		loadPages(t, c, "hot", 200)
		loadPages(t, c, "hot", 200)
		loadPages(t, c, "once", 5000)
		if misses := loadPages(t, c, "hot", 200); misses > 0 {
			t.Errorf("%d of 200 pages were pushed out", misses)
		}
	})
}

func TestLoopLargerThanTheCacheStillHits(t *testing.T) {
	withCache(t, func(t *testing.T, c *Cache) {
		for _, pages := range []int{300, 1000} {
			for range 5 {
				loadPages(t, c, "loop", pages)
			}
			if hits := pages - loadPages(t, c, "loop", pages); hits < 100 {
				t.Errorf("%d hits among %d pages, of which about 240 fit", hits, pages)
			}
		}
	})
}

func TestValueShowsAsSoonAsItIsPut(t *testing.T) {
	withCache(t, func(t *testing.T, c *Cache) {
		missing := 0
		for i := range 1000 {
			if numbers.Put(c, strconv.Itoa(i), i, pageBytes<<(i%7)); !numbers.Has(c, strconv.Itoa(i)) {
				missing++
			}
		}
		if missing > 0 || c.Used() > c.Size() {
			t.Errorf("%d values were missing, and %d bytes of %d are used", missing, c.Used(), c.Size())
		}
	})
}

func TestCedingEvicts(t *testing.T) {
	withCache(t, func(t *testing.T, c *Cache) {
		loadPages(t, c, "", 240)
		for _, step := range []struct{ ceded, size int64 }{{1 << 19, 1 << 19}, {1 << 30, 1 << 17}, {-1<<30 - 1<<19, 1 << 20}} {
			c.Cede(step.ceded)
			var held int64
			for i := range 240 {
				if numbers.Has(c, strconv.Itoa(i)) {
					held += pageBytes
				}
			}
			if c.Size() != step.size || held > c.Used() || c.Used() > c.Size() {
				t.Errorf("after ceding %d: it holds %d bytes and counts %d, of %d", step.ceded, held, c.Used(), c.Size())
			}
		}
	})
}
