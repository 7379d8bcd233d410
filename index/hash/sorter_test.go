package hash

import (
	"math/rand/v2"
	"strconv"
	"strings"
	"testing"

	"github.com/lakeflight/lakeflight/index/segment"
	"github.com/lakeflight/lakeflight/internal/keyset"
)

// sortAll deals a key for each row, with a value if the sorter takes them, and checks what comes out.
func sortAll(t *testing.T, s *sorter, keys []string) (dealtBytes int64) {
	t.Helper()
	defer s.close()
	valueOf := func(row uint64) string {
		if !s.valued {
			return ""
		}
		return strings.Repeat("v", int(row%200))
	}
	dealers := []*dealer{newDealer(s), newDealer(s)}
	for row, key := range keys {
		if err := dealers[row%2].add([]byte(key), uint64(row), []byte(valueOf(uint64(row)))); err != nil {
			t.Fatal(err)
		}
	}
	for _, d := range dealers {
		if err := d.flush(); err != nil {
			t.Fatal(err)
		}
	}
	seen, previous := map[uint64]bool{}, uint64(0)
	for bucket := range s.buckets {
		s.expect(bucket + 1)
		dealtBytes += int64(s.buckets[bucket].bytes)
		if err := s.sortBucket(t.Context(), bucket, func(sorted *run) error {
			if len(sorted.items) > 1 && len(sorted.records) > max(s.bucketBytes, s.chunkBytes) {
				t.Errorf("sorted %d bytes at once", len(sorted.records))
			}
			for i := range sorted.items {
				var e entry
				sorted.read(i, &e)
				if e.hash < previous || e.hash != keyset.Hash(e.key) || seen[e.row] || string(e.key) != keys[e.row] || string(e.value) != valueOf(e.row) {
					t.Fatalf("row %d has key %.40q, value %.40q and hash %x, after %x", e.row, e.key, e.value, e.hash, previous)
				}
				seen[e.row], previous = true, e.hash
			}
			return nil
		}); err != nil {
			t.Fatal(err)
		}
		if spill := s.buckets[bucket].spill; (bucket+1 == len(s.buckets) || s.buckets[bucket+1].spill != spill) && spill.Size() > 0 && spill.ReadAt(make([]byte, 1), 0) == nil {
			t.Errorf("the spill of bucket %d outlasts it", bucket)
		}
	}
	if len(seen) != len(keys) {
		t.Errorf("%d entries, want %d", len(seen), len(keys))
	}
	return dealtBytes
}

func TestSorterGivesEachEntryOnceInOrder(t *testing.T) {
	for name, shape := range keyShapes {
		t.Run(name, func(t *testing.T) {
			r, keys := rand.New(rand.NewPCG(2, 0)), make([]string, min(shape.rows, 3000))
			for row := range keys {
				keys[row] = shape.draw(r)
			}
			for _, room := range []int64{64 << 10, 64 << 20} {
				for _, valued := range []bool{false, true} {
					s := newSorter(format{3, valued}, 200_000, 200_000*24, 2, room, 0)
					if dealt := sortAll(t, s, keys); dealt-s.readBack.Load() > room {
						t.Errorf("read back %d bytes of %d, with room for %d", s.readBack.Load(), dealt, room)
					}
				}
			}
		})
	}
}

// The sorter is told of rows of the usual size, so all of these land in a few buckets that are far too large.
func TestSortingReadsEachByteBackAFewTimes(t *testing.T) {
	for name, c := range map[string]struct {
		rows int
		key  func(row int) string
	}{
		"keys of 1,000 bytes": {3000, func(row int) string { return strings.Repeat("k", 1000) + strconv.Itoa(row) }},
		"keys of 64 KiB":      {50, func(row int) string { return strings.Repeat("k", 2*segment.GroupBytes) + strconv.Itoa(row) }},
		"one key in most rows": {3000, func(row int) string {
			return strings.Repeat("k", 100) + strconv.Itoa(row*(row%10/9))
		}},
	} {
		t.Run(name, func(t *testing.T) {
			for _, rows := range []int{c.rows, 10 * c.rows} {
				keys := make([]string, rows)
				for row := range keys {
					keys[row] = c.key(row)
				}
				s := newSorter(format{rowBytes: 3}, uint64(rows), int64(rows)*24, 2, 1<<20, 0)
				if dealt := sortAll(t, s, keys); s.readBack.Load() > 4*dealt {
					t.Errorf("%d rows: read back %d bytes to sort %d", rows, s.readBack.Load(), dealt)
				}
			}
		})
	}
}
