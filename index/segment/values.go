package segment

import (
	"context"
	"errors"
	"hash/crc32"
	"math/bits"
	"sync"
	"unsafe"

	"github.com/lakeflight/lakeflight/internal/memory"
	"github.com/lakeflight/lakeflight/internal/plan"
	"github.com/lakeflight/lakeflight/internal/storage"
)

// Value is that of an entry which a probe found.
type Value struct {
	// Place is that of the entry's record, with the snapshot's number for its part.
	Place uint64

	// at is the offset of the value's bytes in a block or, if block is inFile, in its segment.
	at               int64
	block            int32
	length, checksum uint32
	// Key is the number of the key that found it.
	Key uint32
}

const (
	inFile     = -1
	valueBytes = 2 * int64(unsafe.Sizeof(Value{})+8) // with two slots of the table, as both grow by doubling
	blockBytes = 256<<10 - memory.Slack
)

// Values keeps the values that a probe finds, within a number of bytes. It copies them while they take less than
// half. Of further ones it notes where they lie, and once it is full it takes no more.
type Values struct {
	backlog *memory.Backlog
	limit   int64

	mu               sync.Mutex
	wanted           func(part int) bool
	full, someInFile bool
	// counted is used, rounded up so that the backlog, which all calls share, is seldom written to.
	used, counted int64
	list          []Value
	blocks        [][]byte
	// table is a hash table by place. It holds one more than a number in list, or 0.
	table []uint32
}

// NewValues returns values that are counted in a backlog, and take at most half of its room. They keep those
// of the parts, by the snapshot's numbers, that are wanted. They must be freed.
func NewValues(backlog *memory.Backlog, keys int, wanted func(part int) bool) *Values {
	return &Values{wanted: wanted, backlog: backlog, limit: backlog.Room() / 2, list: make([]Value, 0, min(keys, 1<<10))}
}

// Add takes the value of a hit, which lies at an offset of its segment. It is safe for concurrent use.
func (v *Values) Add(hit plan.Hit, data []byte, offset int64) {
	v.mu.Lock()
	defer v.mu.Unlock()
	if !v.wanted(int(hit.Part)) {
		return
	} else if v.used+valueBytes > v.limit {
		v.full = true
		return
	}
	v.spend(valueBytes)
	value := Value{Place: plan.Place(int(hit.Part), hit.Row), Key: hit.Key, length: uint32(len(data))}
	if last := v.blockFor(len(data)); last != inFile {
		value.block, value.at = int32(last), int64(len(v.blocks[last]))
		v.blocks[last] = append(v.blocks[last], data...)
	} else {
		value.block, value.at, value.checksum = inFile, offset, crc32.Checksum(data, castagnoli)
		v.someInFile = true
	}
	v.list = append(v.list, value)
}

// blockFor returns a block with room for so many bytes, or inFile.
func (v *Values) blockFor(bytes int) int {
	if last := len(v.blocks) - 1; last >= 0 && cap(v.blocks[last])-len(v.blocks[last]) >= bytes {
		return last
	}
	size := max(bytes, int(min(v.used, blockBytes))) // so that one row takes little
	if v.used+2*int64(size) > v.limit/2 {
		return inFile
	}
	block := memory.Resize([]byte(nil), size)[:0]
	v.spend(int64(cap(block)))
	v.blocks = append(v.blocks, block)
	return len(v.blocks) - 1
}

func (v *Values) spend(bytes int64) {
	const step = 2 << 10
	if v.used += bytes; v.used > v.counted {
		v.backlog.Add(v.used + step - v.counted)
		v.counted = v.used + step
	}
}

// AllCopied reports whether Bytes has every value.
func (v *Values) AllCopied() bool { return !v.someInFile }

// Full reports whether any value was left out for lack of room.
func (v *Values) Full() bool { return v.full }

// Seal comes after the last Add and before the first Find.
func (v *Values) Seal() {
	v.table = memory.Resize(v.table, 1<<bits.Len(uint(2*len(v.list))))
	clear(v.table)
	for i := range v.list {
		*v.slot(v.list[i].Place) = uint32(i + 1)
	}
}

// slot returns where in the table a place is, or belongs.
func (v *Values) slot(place uint64) *uint32 {
	const spread = 0x9E3779B97F4A7C15
	at, _ := bits.Mul64(place*spread, uint64(len(v.table)))
	for v.table[at] != 0 && v.list[v.table[at]-1].Place != place {
		at = (at + 1) & uint64(len(v.table)-1)
	}
	return &v.table[at]
}

// Find returns the value at a place, or nil.
func (v *Values) Find(place uint64) *Value {
	if number := *v.slot(place); number != 0 {
		return &v.list[number-1]
	}
	return nil
}

// Bytes returns the bytes of a value, if they were copied.
func (v *Values) Bytes(value *Value) (data []byte, copied bool) {
	if value.block == inFile {
		return nil, false
	}
	return v.blocks[value.block][value.at:][:value.length], true
}

// Free recycles the values.
func (v *Values) Free() {
	for _, block := range v.blocks {
		memory.Free(block)
	}
	v.backlog.Add(-v.counted)
	memory.Free(v.table)
	v.used, v.counted, v.list, v.blocks, v.table = 0, 0, nil, nil, nil
}

// Len returns the size of the value.
func (v *Value) Len() int { return int(v.length) }

// Span returns where in its segment a value that was not copied lies.
func (v *Value) Span() storage.Span { return storage.Span{Start: v.at, End: v.at + int64(v.length)} }

// Read fills data, which has its length, with a value that was not copied.
func (v *Value) Read(ctx context.Context, src *storage.Reader, data []byte) error {
	err := src.ReadAt(ctx, data, v.at)
	if err == nil && crc32.Checksum(data, castagnoli) != v.checksum {
		return src.Damaged(v.at, errors.New("a value fails its checksum"))
	}
	return err
}
