// Package column holds values in Arrow's layout while they are decoded, gathered and converted.
package column

import (
	"bytes"
	"encoding/binary"
	"sync"

	"github.com/apache/arrow-go/v18/arrow"
	"github.com/apache/arrow-go/v18/arrow/decimal128"

	"github.com/lakeflight/lakeflight/internal/fault"
	"github.com/lakeflight/lakeflight/internal/memory"
)

// maxBytes keeps the offsets of one vector well inside 32 bits.
const maxBytes = 1 << 30

// Vector is an Arrow array that can grow. It differs from one in holding a byte, not a bit, for each
// boolean and each validity flag, which makes gathering them as cheap as any other value.
// Decoders write its fields directly. Its buffers come from the memory package's pools.
type Vector struct {
	Type arrow.DataType
	Len  int
	// Width is the size of a value of a fixed-width type, and otherwise 0.
	Width int
	// Valid holds 0 for a null and 1 for a value. It may be shorter than Len: the rest are values.
	Valid []byte
	// Data holds fixed-width values, or the bytes of strings.
	Data []byte
	// Offsets has Len+1 entries for strings, lists and maps, and is nil for other types.
	Offsets []int32
	// Children holds a struct's fields, a list's elements or a map's entries.
	Children []*Vector

	// allowance is nil except during Allowance.Fill, and credit is what is drawn from it and not yet spent.
	allowance *Allowance
	credit    int
}

// spare holds zeroed vectors from Recycle.
var spare = sync.Pool{New: func() any { return new(Vector) }}

// New returns an empty vector.
func New(t arrow.DataType) *Vector {
	v := spare.Get().(*Vector)
	v.Type = t
	switch t := t.(type) {
	case arrow.FixedWidthDataType:
		v.Width = max(t.BitWidth()/8, 1)
	case *arrow.StructType:
		for i := range t.NumFields() {
			v.Children = append(v.Children, New(t.Field(i).Type))
		}
	case arrow.ListLikeType:
		v.Offsets = []int32{0}
		v.Children = []*Vector{New(t.Elem())}
	default:
		v.Offsets = []int32{0}
	}
	return v
}

// Nulls returns a vector of n nulls.
func Nulls(t arrow.DataType, n int) *Vector {
	v := New(t)
	v.AppendNulls(n)
	return v
}

// Values views a fixed-width vector's values.
func Values[T memory.Scalar](v *Vector) []T { return memory.Cast[T](v.Data) }

// Extend adds n values to a fixed-width vector, and returns them for the caller to set.
func Extend[T memory.Scalar](v *Vector, n int) []T {
	v.Len += n
	return memory.Cast[T](v.Grow(n * v.Width))
}

// Grow adds n bytes to Data, and returns them for the caller to set.
func (v *Vector) Grow(n int) []byte {
	v.Spend(n)
	start := len(v.Data)
	if n > maxBytes-start {
		panic(fault.New(fault.Exhausted, "the values of one column in one batch are past the limit of %d bytes", maxBytes))
	}
	v.Data = memory.Resize(v.Data, start+n)
	return v.Data[start:]
}

// IsNull reports whether row i is null.
func (v *Vector) IsNull(i int) bool { return i < len(v.Valid) && v.Valid[i] == 0 }

// HasNulls reports whether any row is null.
func (v *Vector) HasNulls() bool { return bytes.IndexByte(v.Valid, 0) >= 0 }

// Bytes returns the bytes of the scalar in row i.
func (v *Vector) Bytes(i int) []byte {
	if v.Width > 0 {
		return v.Data[i*v.Width : (i+1)*v.Width]
	}
	return v.Data[v.Offsets[i]:v.Offsets[i+1]]
}

// Int returns row i of a vector of integers, dates or times.
func (v *Vector) Int(i int) int64 {
	switch v.Width {
	case 1:
		return int64(int8(v.Data[i]))
	case 2:
		return int64(int16(binary.LittleEndian.Uint16(v.Data[2*i:])))
	case 4:
		return int64(int32(binary.LittleEndian.Uint32(v.Data[4*i:])))
	}
	return int64(binary.LittleEndian.Uint64(v.Data[8*i:]))
}

// Decimal returns the unscaled value in row i of a vector of decimals.
func (v *Vector) Decimal(i int) decimal128.Num {
	words := Values[[2]uint64](v)[i]
	return decimal128.New(int64(words[1]), words[0])
}

// AppendInt adds an integer, cut to the vector's width of at most 8 bytes.
func (v *Vector) AppendInt(value int64) {
	n := len(v.Data)
	v.Data = memory.Resize(v.Data, n+v.Width)
	binary.LittleEndian.PutUint64(v.Data[n:n+8], uint64(value)) // the surplus lands in the slack
	v.Len++
}

// AppendDecimal adds a decimal's unscaled value.
func (v *Vector) AppendDecimal(n decimal128.Num) {
	Extend[[2]uint64](v, 1)[0] = [2]uint64{n.LowBits(), uint64(n.HighBits())}
}

// AppendBytes adds a string, or a fixed-width value in its stored form.
func (v *Vector) AppendBytes(value []byte) {
	copy(v.Grow(len(value)), value)
	if v.Width > 0 {
		v.Len++
		return
	}
	v.EndValue(len(v.Data))
}

// EndValue adds a string or a list whose bytes or elements have been added and stop at end.
func (v *Vector) EndValue(end int) {
	v.Len++
	v.Offsets = memory.Resize(v.Offsets, v.Len+1)
	v.Offsets[v.Len] = int32(end)
}

// AppendNulls adds n nulls.
func (v *Vector) AppendNulls(n int) {
	v.AppendZeros(n)
	clear(v.LastValid(n))
}

// AppendZeros adds n zero or empty values. The fields of a struct are null.
func (v *Vector) AppendZeros(n int) {
	switch {
	case v.Width > 0:
		clear(v.Grow(n * v.Width))
	case v.Offsets != nil:
		v.Offsets = memory.Resize(v.Offsets, v.Len+n+1)
		memory.Fill(v.Offsets[v.Len+1:], v.Offsets[v.Len])
	default:
		for _, child := range v.Children {
			child.AppendNulls(n)
		}
	}
	v.Len += n
}

// LastValid returns the validity flags of the last n rows, for the caller to set all of them.
func (v *Vector) LastValid(n int) []byte {
	known := len(v.Valid)
	v.Valid = memory.Resize(v.Valid, v.Len)
	if known < v.Len-n {
		memory.Fill(v.Valid[known:v.Len-n], 1)
	}
	return v.Valid[v.Len-n:]
}

// Size returns about how many bytes the vector holds.
func (v *Vector) Size() int {
	return len(v.Valid) + len(v.Data) + 4*len(v.Offsets) + Size(v.Children)
}

// Size returns about how many bytes the vectors hold.
func Size(vectors []*Vector) (size int) {
	for _, v := range vectors {
		size += v.Size()
	}
	return size
}

// Reset empties a vector of scalars and keeps its buffers.
func (v *Vector) Reset() {
	v.Len, v.Valid, v.Data = 0, v.Valid[:0], v.Data[:0]
	if v.Offsets != nil {
		v.Offsets = v.Offsets[:1]
	}
}

// Exact copies a vector of scalars into memory of just its size, for keeping.
func (v *Vector) Exact() *Vector {
	return &Vector{
		Type: v.Type, Len: v.Len, Width: v.Width,
		Valid: memory.Exact(v.Valid), Data: memory.Exact(v.Data), Offsets: memory.Exact(v.Offsets),
	}
}

// Free recycles the vectors' buffers, which nothing may refer to any more. Nil vectors are skipped.
func Free(vectors ...*Vector) {
	for _, v := range vectors {
		if v == nil {
			continue
		}
		memory.Free(v.Valid)
		memory.Free(v.Data)
		memory.Free(v.Offsets)
		Free(v.Children...)
		*v = Vector{}
	}
}

// Recycle is Free that also recycles the vectors themselves, which for a row or two are most of the memory. Unlike
// with Free, nothing may use them afterwards in any way, not even to free them again.
func Recycle(vectors ...*Vector) {
	for _, v := range vectors {
		if v != nil {
			Recycle(v.Children...)
			v.Children = nil
			Free(v)
			spare.Put(v)
		}
	}
}
