package column

import (
	"encoding/binary"
	"math/bits"

	"github.com/apache/arrow-go/v18/arrow"
	"github.com/apache/arrow-go/v18/arrow/array"
	arrowmemory "github.com/apache/arrow-go/v18/arrow/memory"

	"github.com/lakeflight/lakeflight/internal/memory"
)

// Array returns the vector as an Arrow array that shares its buffers.
func (v *Vector) Array() arrow.Array { return array.MakeFromData(v.arrayData()) }

// Arrays returns the vectors as Arrow arrays that share their buffers.
func Arrays(vectors []*Vector) []arrow.Array {
	arrays := make([]arrow.Array, len(vectors))
	for i, v := range vectors {
		arrays[i] = v.Array()
	}
	return arrays
}

func (v *Vector) arrayData() arrow.ArrayData {
	buffers := make([]*arrowmemory.Buffer, 1, 3)
	if v.Type.ID() == arrow.NULL {
		return array.NewData(v.Type, v.Len, buffers, nil, v.Len, 0)
	}
	nulls := 0
	if v.HasNulls() {
		bitmap, ones := pack(v.Valid, v.Len)
		buffers[0], nulls = arrowmemory.NewBufferBytes(bitmap), v.Len-ones
	}
	if v.Offsets != nil {
		buffers = append(buffers, arrowmemory.NewBufferBytes(memory.Cast[byte](v.Offsets)))
	}
	switch {
	case v.Type.ID() == arrow.BOOL:
		bitmap, _ := pack(v.Data, v.Len)
		buffers = append(buffers, arrowmemory.NewBufferBytes(bitmap))
	case !arrow.IsNested(v.Type.ID()):
		buffers = append(buffers, arrowmemory.NewBufferBytes(v.Data))
	}
	var children []arrow.ArrayData
	for _, child := range v.Children {
		children = append(children, child.arrayData())
	}
	return array.NewData(v.Type, v.Len, buffers, children, nulls, 0)
}

// pack turns flags of 0 or 1 into n bits. Missing flags count as 1.
func pack(flags []byte, n int) (bitmap []byte, ones int) {
	bitmap = make([]byte, (n+7)/8)
	whole := len(flags) / 8
	for i := range whole {
		// The product gathers the low bit of each byte in its top byte.
		bitmap[i] = byte(binary.LittleEndian.Uint64(flags[8*i:]) * 0x0102040810204080 >> 56)
		ones += bits.OnesCount8(bitmap[i])
	}
	for i := 8 * whole; i < n; i++ {
		if i >= len(flags) || flags[i] != 0 {
			bitmap[i/8] |= 1 << (i % 8)
			ones++
		}
	}
	return bitmap, ones
}

// FromArrays copies valid Arrow arrays of scalars.
func FromArrays(arrays []arrow.Array) []*Vector {
	vectors := make([]*Vector, len(arrays))
	for i, a := range arrays {
		vectors[i] = FromArray(a)
	}
	return vectors
}

// FromArray copies a valid Arrow array of scalars.
func FromArray(a arrow.Array) *Vector {
	v := New(a.DataType())
	if a.Len() == 0 {
		return v
	}
	data := a.Data()
	buffer := func(i int) []byte {
		if data.Buffers()[i] == nil {
			return nil
		}
		return data.Buffers()[i].Bytes()
	}
	switch a := a.(type) {
	case *array.Boolean:
		for i, values := 0, Extend[byte](v, a.Len()); i < len(values); i++ {
			values[i] = Flag(a.Value(i))
		}
	default:
		src := &Vector{Data: buffer(1)}
		if v.Width == 0 {
			src.Offsets, src.Data = arrow.Int32Traits.CastFromBytes(buffer(1)), buffer(2)
		}
		v.AppendRange(src, data.Offset(), data.Offset()+a.Len())
	}
	if a.NullN() > 0 {
		for i, valid := 0, v.LastValid(v.Len); i < len(valid); i++ {
			valid[i] = Flag(a.IsValid(i))
		}
	}
	return v
}

// Flag returns the byte that a vector holds for a boolean or a validity flag.
func Flag(set bool) byte {
	if set {
		return 1
	}
	return 0
}
