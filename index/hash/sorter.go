package hash

import (
	"context"
	"encoding/binary"
	"math"
	"math/bits"
	"sync"
	"sync/atomic"

	"github.com/lakeflight/lakeflight/index/segment"
	"github.com/lakeflight/lakeflight/internal/keyset"
	"github.com/lakeflight/lakeflight/internal/memory"
	"github.com/lakeflight/lakeflight/internal/storage"
)

// sorter orders entries by hash within a number of bytes. It deals them into buckets by their top
// bits, spills what does not fit, and then sorts one bucket at a time.
type sorter struct {
	shift      int
	rowBytes   int
	chunkBytes int
	// bucketBytes is the most that one worker sorts at once.
	bucketBytes int
	dealers     []*dealer
	room        atomic.Int64 // for chunks in memory

	mu      sync.Mutex
	buckets [][]chunk
}

// chunk is records of one bucket, in memory or at an offset of a spill file. A record is a key's
// length, the key and a row. Hashing a key again costs less than spilling its hash.
type chunk struct {
	data   []byte
	spill  *storage.Scratch
	offset int64
	length int
}

// newSorter returns a sorter with a dealer for each worker. Its spills leave keepFree bytes on the disk.
func newSorter(rows uint64, workers int, bytes, keepFree int64) *sorter {
	// A bucket of this many entries is sorted within the processor's cache.
	const bucketRows, mostBits, usualRecordBytes = 32 << 10, 10, 24
	bucketBits := min(bits.Len64(rows/bucketRows), mostBits)
	perWorker, room := int(bytes)/4/workers, bytes/2
	if int64(rows)*usualRecordBytes > 4*bytes {
		// Little would stay in memory. The bytes do more as larger chunks, each of which costs a seek, and then for sorting.
		perWorker, room = int(bytes)/workers, 0
	}
	s := &sorter{
		shift: 64 - bucketBits, rowBytes: segment.RowBytes(rows), buckets: make([][]chunk, 1<<bucketBits),
		chunkBytes:  1<<min(max(bits.Len(uint(perWorker>>bucketBits))-1, 10), 15) - memory.Slack,
		bucketBytes: max(perWorker/4, 4<<10),
	}
	s.room.Store(room)
	for range workers {
		s.dealers = append(s.dealers, &dealer{sorter: s, open: make([][]byte, len(s.buckets)), spill: storage.Scratch{KeepFree: keepFree}})
	}
	return s
}

func (s *sorter) close() {
	for _, d := range s.dealers {
		d.spill.Close()
	}
	s.dealers = nil
}

// store takes a full chunk, which goes to spill if memory has no room for it.
func (s *sorter) store(bucket int, data []byte, spill *storage.Scratch) (err error) {
	c := chunk{data: data, length: len(data)}
	if s.room.Add(-int64(cap(data))) < 0 {
		c.data, c.spill = nil, spill
		c.offset, err = spill.Append(data)
		memory.Free(data)
	}
	s.mu.Lock()
	defer s.mu.Unlock()
	s.buckets[bucket] = append(s.buckets[bucket], c)
	return err
}

func (c *chunk) appendTo(records []byte) ([]byte, error) {
	if c.spill == nil {
		return memory.Append(records, c.data...), nil
	}
	records = memory.Resize(records, len(records)+c.length)
	return records, c.spill.ReadAt(records[len(records)-c.length:], c.offset)
}

// expect has the disk begin on a bucket, if there is one of that number.
func (s *sorter) expect(bucket int) {
	if bucket >= len(s.buckets) || s.size(bucket) > s.bucketBytes {
		return
	}
	for _, c := range s.buckets[bucket] {
		if c.spill != nil {
			c.spill.Expect(c.offset, c.length)
		}
	}
}

func (s *sorter) size(bucket int) (bytes int) {
	for _, c := range s.buckets[bucket] {
		bytes += c.length
	}
	return bytes
}

// cutRecord returns the key of the record at an offset, and the offset of its row.
func cutRecord(records []byte, at int) (key []byte, rowAt int) {
	size, n := uint64(records[at]), 1
	if size >= 0x80 {
		size, n = binary.Uvarint(records[at:])
	}
	rowAt = at + n + int(size)
	return records[at+n : rowAt], rowAt
}

// each visits the records of a bucket whose hashes lie from low to high.
func (s *sorter) each(ctx context.Context, bucket int, low, high uint64, visit func(hash uint64, record []byte) error) (err error) {
	var records []byte
	defer func() { memory.Free(records) }()
	for _, c := range s.buckets[bucket] {
		if err := ctx.Err(); err != nil {
			return err
		}
		if records, err = c.appendTo(records[:0]); err != nil {
			return err
		}
		for at := 0; at < len(records); {
			key, rowAt := cutRecord(records, at)
			if hash := keyset.Hash(key); hash >= low && hash <= high {
				if err := visit(hash, records[at:rowAt+s.rowBytes]); err != nil {
					return err
				}
			}
			at = rowAt + s.rowBytes
		}
	}
	return nil
}

// run is entries in order of hash. Each item holds the offset of its record.
type run struct {
	items    []keyset.Item
	records  []byte
	rowBytes int
}

// read fills e in place, as copying a returned entry stalls the processor.
func (r *run) read(i int, e *entry) {
	key, rowAt := cutRecord(r.records, int(r.items[i][1]))
	word := le.Uint64(r.records[rowAt : rowAt+8]) // the slack of a pooled slice holds the last
	e.hash, e.row, e.key = r.items[i][0], word&(math.MaxUint64>>(64-8*r.rowBytes)), key
}

// touch brings the records of some entries into the processor's cache.
func (r *run) touch(start, end int) {
	var sum uint64
	for _, item := range r.items[start:min(end, len(r.items))] {
		record := r.records[item[1] : item[1]+24]
		sum += uint64(record[0]) + uint64(record[23])
	}
	memory.Touched(sum)
}

// emitSorted takes pooled records.
func (s *sorter) emitSorted(records []byte, emit func(*run) error) error {
	if len(records) == 0 {
		return nil
	}
	var items []keyset.Item
	for at := 0; at < len(records); {
		key, rowAt := cutRecord(records, at)
		items = memory.Resize(items, len(items)+1)
		items[len(items)-1] = keyset.Item{keyset.Hash(key), uint64(at)}
		at = rowAt + s.rowBytes
	}
	sorted := keyset.Sorted(items)
	memory.Free(items)
	defer memory.Free(sorted)
	return emit(&run{items: sorted, records: records, rowBytes: s.rowBytes})
}

// sortBucket hands a bucket's entries to emit in order, a run at a time.
func (s *sorter) sortBucket(ctx context.Context, bucket int, emit func(*run) error) (err error) {
	size := s.size(bucket)
	if size > s.bucketBytes {
		return s.divideRange(ctx, bucket, 0, math.MaxUint64, emit)
	}
	records := memory.Resize([]byte(nil), size)[:0]
	defer func() { memory.Free(records) }()
	for _, c := range s.buckets[bucket] {
		if records, err = c.appendTo(records); err != nil {
			return err
		}
	}
	return s.emitSorted(records, emit)
}

// divideRange halves a range of hashes until it fits in memory, or is one hash and needs no sorting.
// Only a key with very many rows makes a bucket so large.
func (s *sorter) divideRange(ctx context.Context, bucket int, low, high uint64, emit func(*run) error) error {
	least, greatest, size := high, low, 0
	err := s.each(ctx, bucket, low, high, func(hash uint64, record []byte) error {
		least, greatest, size = min(least, hash), max(greatest, hash), size+len(record)
		return nil
	})
	switch {
	case err != nil:
		return err
	case size <= s.bucketBytes || least == greatest:
		return s.sortRange(ctx, bucket, low, high, emit)
	}
	middle := least + (greatest-least)/2
	if err := s.divideRange(ctx, bucket, least, middle, emit); err != nil {
		return err
	}
	return s.divideRange(ctx, bucket, middle+1, greatest, emit)
}

func (s *sorter) sortRange(ctx context.Context, bucket int, low, high uint64, emit func(*run) error) error {
	var records []byte
	defer func() { memory.Free(records) }()
	err := s.each(ctx, bucket, low, high, func(_ uint64, record []byte) (err error) {
		if records = memory.Append(records, record...); len(records) > s.bucketBytes { // the range is one hash
			err, records = s.emitSorted(records, emit), records[:0]
		}
		return err
	})
	if err != nil {
		return err
	}
	return s.emitSorted(records, emit)
}
