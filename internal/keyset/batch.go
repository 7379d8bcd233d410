package keyset

import (
	"bytes"
	"math"

	"github.com/lakeflight/lakeflight/internal/column"
	"github.com/lakeflight/lakeflight/internal/memory"
)

// None is the number of a null key.
const None = math.MaxUint32

// Batch is the distinct keys of some rows, numbered in order of hash. That is the order of an index,
// so probing one reads both straight through.
type Batch struct {
	Hashes []uint64
	Keys   *column.Vector
	// Numbers holds the number of each row's key, or None.
	Numbers []uint32
}

// NewBatch takes keys as column.Keys returns them.
func NewBatch(keys *column.Vector) *Batch {
	b := &Batch{Numbers: memory.Resize([]uint32(nil), keys.Len)}
	items := memory.Resize([]Item(nil), keys.Len)[:0]
	for row := range b.Numbers {
		if b.Numbers[row] = None; !keys.IsNull(row) {
			items = append(items, Item{Hash(keys.Bytes(row)), uint64(row)})
		}
	}
	sorted := Sorted(items)
	memory.Free(items)
	defer memory.Free(sorted)

	b.Hashes = memory.Resize(b.Hashes, len(sorted))[:0]
	rows := memory.Resize([]uint32(nil), len(sorted))[:0] // one with each distinct key
	defer memory.Free(rows)
	for _, item := range sorted {
		hash, row, number := item[0], uint32(item[1]), len(rows)
		for earlier := number - 1; earlier >= 0 && b.Hashes[earlier] == hash; earlier-- {
			if bytes.Equal(keys.Bytes(int(rows[earlier])), keys.Bytes(int(row))) {
				number = earlier
				break
			}
		}
		if b.Numbers[row] = uint32(number); number == len(rows) {
			b.Hashes, rows = append(b.Hashes, hash), append(rows, row)
		}
	}
	b.Keys = keys.Taken(rows)
	return b
}

// Len returns the number of distinct keys.
func (b *Batch) Len() int { return len(b.Hashes) }

// Set returns the keys as a set in which they have the same numbers.
func (b *Batch) Set() *Set {
	s := New(b.Len())
	for number, hash := range b.Hashes {
		s.Add(b.Keys.Bytes(number), hash)
	}
	return s
}

// Free recycles the batch.
func (b *Batch) Free() {
	memory.Free(b.Hashes)
	memory.Free(b.Numbers)
	column.Recycle(b.Keys)
	*b = Batch{}
}
