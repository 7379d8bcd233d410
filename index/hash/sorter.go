package hash

import (
	"cmp"
	"context"
	"math"
	"math/bits"
	"sync"
	"sync/atomic"

	"github.com/lakeflight/lakeflight/internal/keyset"
	"github.com/lakeflight/lakeflight/internal/memory"
	"github.com/lakeflight/lakeflight/internal/priority"
	"github.com/lakeflight/lakeflight/internal/storage"
)

// sorter orders entries by hash within a number of bytes. It deals them into buckets by their top bits, spills
// what does not fit, and then sorts one bucket at a time. A bucket that is too large for that is dealt again.
type sorter struct {
	format
	// The bucket of a hash is its distance from low, less so many low bits.
	low        uint64
	shift      int
	chunkBytes int
	// bucketBytes is the most that one worker sorts at once.
	bucketBytes int
	room        atomic.Int64 // for chunks in memory
	buckets     []bucket
	spills      []spill
	// readBack counts the bytes that were read from spills, also those of the sorters of its buckets.
	readBack *atomic.Int64
}

// bucket is the records of a range of hashes, in chunks.
type bucket struct {
	hashRange
	bytes   int
	held    [][]byte
	spilled []extent
	spill   *spill
}

// hashRange bounds some hashes.
type hashRange struct{ least, greatest uint64 }

var noHashes = hashRange{least: math.MaxUint64}

func (r *hashRange) widen(to hashRange) {
	r.least, r.greatest = min(r.least, to.least), max(r.greatest, to.greatest)
}

type extent struct {
	offset int64
	length int
}

// spill is the temporary file of some neighbouring buckets. It is deleted once they are sorted, so that the
// temporary space shrinks as the segment grows.
type spill struct {
	mu sync.Mutex // also guards the buckets while they are dealt
	storage.Scratch
	unsorted atomic.Int32
}

// newSorter returns a sorter within a number of bytes, for records of about recordBytes in all. Its spills
// leave keepFree bytes on the disk.
func newSorter(f format, rows uint64, recordBytes int64, workers int, bytes, keepFree int64) *sorter {
	// A bucket of this many entries, or bytes, is sorted within the processor's cache.
	const bucketRows, bucketBytes, mostBits, twoRoundBits, spills = 32 << 10, 1 << 20, 10, 7, 16
	bucketBits := min(bits.Len64(max(rows/bucketRows, uint64(recordBytes/bucketBytes))), mostBits)
	perWorker, room := int(bytes)/4/workers, bytes/2
	if recordBytes > 4*bytes {
		// Little would stay in memory. The bytes do more as larger chunks, each of which costs a seek, and then for sorting.
		perWorker, room = int(bytes)/workers, 0
	}
	if recordBytes>>mostBits > int64(perWorker/4) {
		bucketBits = min(bucketBits, twoRoundBits) // every bucket will be dealt again, so larger chunks do more than more buckets
	}
	s := &sorter{
		format: f, shift: 64 - bucketBits, chunkBytes: chunkBytesFor(perWorker >> bucketBits),
		bucketBytes: max(perWorker/4, 4<<10), readBack: new(atomic.Int64),
	}
	s.room.Store(room)
	s.makeBuckets(1<<bucketBits, min(spills, 1<<bucketBits), keepFree)
	return s
}

// chunkBytesFor returns a size that fills a pooled buffer of at most so many bytes, within limits.
func chunkBytesFor(bytes int) int { return 1<<min(max(bits.Len(uint(bytes))-1, 10), 16) - memory.Slack }

func (s *sorter) makeBuckets(buckets, spills int, keepFree int64) {
	s.buckets, s.spills = make([]bucket, buckets), make([]spill, spills)
	for i := range s.buckets {
		own := &s.spills[i*spills/buckets]
		own.KeepFree, s.buckets[i] = keepFree, bucket{hashRange: noHashes, spill: own}
		own.unsorted.Add(1)
	}
}

func (s *sorter) close() {
	for i := range s.spills {
		if s.spills[i].unsorted.Load() > 0 {
			s.spills[i].Close()
		}
	}
}

// store takes a pooled chunk, which is spilled if memory has no room for it.
func (s *sorter) store(number int, data []byte, hashes hashRange) error {
	b := &s.buckets[number]
	b.spill.mu.Lock()
	defer b.spill.mu.Unlock()
	b.widen(hashes)
	if b.bytes += len(data); s.room.Add(-int64(cap(data))) >= 0 {
		b.held = append(b.held, data)
		return nil
	}
	defer memory.Free(data)
	offset, err := b.spill.Append(data)
	b.spilled = append(b.spilled, extent{offset, len(data)})
	return err
}

// expect has the disk begin on a bucket, if there is one of that number.
func (s *sorter) expect(number int) {
	if number >= len(s.buckets) || s.buckets[number].bytes > s.bucketBytes {
		return
	}
	b := &s.buckets[number]
	for _, e := range b.spilled {
		b.spill.Expect(e.offset, e.length)
	}
}

// drain hands a bucket's records to take, as many chunks at a time as fit in bucketBytes, and lets go of them.
func (s *sorter) drain(ctx context.Context, b *bucket, take func(records []byte) error) error {
	records := memory.Resize([]byte(nil), min(b.bytes, s.bucketBytes))[:0]
	defer func() { memory.Free(records) }()
	makeRoom := func(bytes int) (err error) {
		if len(records) > 0 && len(records)+bytes > s.bucketBytes {
			err, records = take(records), records[:0]
		}
		priority.Yield(ctx)
		return cmp.Or(err, ctx.Err())
	}
	for _, data := range b.held {
		if err := makeRoom(len(data)); err != nil {
			return err
		}
		records = memory.Append(records, data...)
		memory.Free(data)
	}
	for _, e := range b.spilled {
		if err := makeRoom(e.length); err != nil {
			return err
		}
		records = memory.Resize(records, len(records)+e.length)
		s.readBack.Add(int64(e.length))
		if err := b.spill.ReadAt(records[len(records)-e.length:], e.offset); err != nil {
			return err
		}
	}
	if b.held, b.spilled = nil, nil; b.spill.unsorted.Add(-1) == 0 {
		b.spill.Close()
	}
	if len(records) == 0 {
		return nil
	}
	return take(records)
}

// sortBucket hands a bucket's entries to emit in order, a run at a time.
func (s *sorter) sortBucket(ctx context.Context, number int, emit func(*run) error) error {
	b := &s.buckets[number]
	if b.bytes <= s.bucketBytes || b.least == b.greatest { // the entries of one hash are in order as they are
		return s.drain(ctx, b, func(records []byte) error { return s.emitSorted(records, emit) })
	}
	finer := s.divide(b)
	defer finer.close()
	d := newDealer(finer)
	err := s.drain(ctx, b, func(records []byte) error {
		for at := 0; at < len(records); {
			key, end := s.cut(records, at)
			if err := d.put(keyset.Hash(key), records, at, end-at); err != nil {
				return err
			}
			at = end
		}
		return nil
	})
	if err == nil {
		err = d.flush()
	}
	for i := 0; err == nil && i < len(finer.buckets); i++ {
		err = finer.sortBucket(ctx, i, emit)
	}
	return err
}

// divide returns an empty sorter for the hashes of a bucket. It has enough buckets that a key with very many rows
// is soon alone in one, since those rows are written and read again in each round until then.
func (s *sorter) divide(b *bucket) *sorter {
	const leastBits, mostBits = 6, 10
	bucketBits := min(max(bits.Len(uint(2*b.bytes/s.bucketBytes)), leastBits), mostBits)
	finer := &sorter{
		format: s.format, low: b.least, shift: max(bits.Len64(b.greatest-b.least)-bucketBits, 0),
		chunkBytes: chunkBytesFor(s.bucketBytes >> bucketBits), bucketBytes: s.bucketBytes, readBack: s.readBack,
	}
	finer.makeBuckets(1<<bucketBits, 1, b.spill.KeepFree)
	return finer
}
