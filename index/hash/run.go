package hash

import (
	"encoding/binary"
	"math"

	"github.com/lakeflight/lakeflight/internal/keyset"
	"github.com/lakeflight/lakeflight/internal/memory"
)

// format is that of the records that a sorter holds: a key after its length, a row, and if they are valued, a
// value after its length. Hashing a key again costs less than spilling its hash.
type format struct {
	rowBytes int
	valued   bool
}

// cutSized returns the bytes at an offset that follow their length, and where they end.
func cutSized(records []byte, at int) (key []byte, end int) {
	size, n := uint64(records[at]), 1
	if size >= 0x80 {
		size, n = binary.Uvarint(records[at:])
	}
	end = at + n + int(size)
	return records[at+n : end], end
}

// cut returns the key of the record at an offset, and where the record ends.
func (f format) cut(records []byte, at int) (key []byte, end int) {
	key, end = cutSized(records, at)
	if end += f.rowBytes; f.valued {
		_, end = cutSized(records, end)
	}
	return key, end
}

// run is entries in order of hash. Each item holds the offset of its record.
type run struct {
	format
	items   []keyset.Item
	records []byte
}

// emitSorted takes pooled records.
func (f format) emitSorted(records []byte, emit func(*run) error) error {
	var items []keyset.Item
	for at := 0; at < len(records); {
		key, end := f.cut(records, at)
		items = memory.Resize(items, len(items)+1)
		items[len(items)-1], at = keyset.Item{keyset.Hash(key), uint64(at)}, end
	}
	sorted := keyset.Sorted(items)
	memory.Free(items)
	defer memory.Free(sorted)
	return emit(&run{f, sorted, records})
}

// read fills e in place, as copying a returned entry stalls the processor.
func (r *run) read(i int, e *entry) {
	key, rowAt := cutSized(r.records, int(r.items[i][1]))
	word := le.Uint64(r.records[rowAt : rowAt+8]) // the slack of a pooled slice holds the last
	e.hash, e.row, e.key = r.items[i][0], word&(math.MaxUint64>>(64-8*r.rowBytes)), key
	if r.valued {
		e.value, _ = cutSized(r.records, rowAt+r.rowBytes)
	}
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
