package hash

import (
	"math/rand/v2"
	"testing"

	"github.com/lakeflight/lakeflight/index/segment"
	"github.com/lakeflight/lakeflight/internal/keyset"
)

func TestSorterGivesEachEntryOnceInOrder(t *testing.T) {
	for name, shape := range keyShapes {
		for _, room := range []int64{64 << 10, 64 << 20} {
			r, keys := rand.New(rand.NewPCG(2, 0)), make([]string, min(shape.rows, 3000))
			s := newSorter(200_000, 2, room, 0)
			defer s.close()
			dealers, size := s.dealers, 0
			for row := range keys {
				keys[row] = shape.draw(r)
				size += len(keys[row])
				if err := dealers[r.IntN(2)].add([]byte(keys[row]), uint64(row)); err != nil {
					t.Fatal(err)
				}
			}
			for _, d := range dealers {
				if err := d.flush(); err != nil {
					t.Fatal(err)
				}
			}
			if spilled := dealers[0].spill.Size() + dealers[1].spill.Size(); int64(size)-spilled > room {
				t.Errorf("%s: spilled %d bytes of %d, with room for %d", name, spilled, size, room)
			}
			seen, previous := map[uint64]bool{}, uint64(0)
			for bucket := range s.buckets {
				s.expect(bucket + 1)
				if err := s.sortBucket(t.Context(), bucket, func(sorted *run) error {
					if len(sorted.items) > 1 && len(sorted.records) > s.bucketBytes+3*segment.PageBytes {
						t.Errorf("%s: sorted %d bytes at once", name, len(sorted.records))
					}
					for i := range sorted.items {
						var e entry
						sorted.read(i, &e)
						if e.hash < previous || e.hash != keyset.Hash(e.key) || seen[e.row] || string(e.key) != keys[e.row] {
							t.Fatalf("%s: row %d has key %.40q and hash %x, after %x", name, e.row, e.key, e.hash, previous)
						}
						seen[e.row], previous = true, e.hash
					}
					return nil
				}); err != nil {
					t.Fatal(err)
				}
			}
			if len(seen) != len(keys) {
				t.Errorf("%s: %d entries, want %d", name, len(seen), len(keys))
			}
		}
	}
}
