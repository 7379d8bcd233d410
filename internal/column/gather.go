package column

import (
	"slices"
	"unsafe"

	"github.com/lakeflight/lakeflight/internal/memory"
)

// AppendRange adds the rows of src from start up to end.
func (v *Vector) AppendRange(src *Vector, start, end int) {
	n := end - start
	switch {
	case v.Width > 0:
		copy(v.Grow(n*v.Width), src.Data[start*v.Width:end*v.Width])
	case v.Offsets != nil:
		first, last := int(src.Offsets[start]), int(src.Offsets[end])
		if v.Children == nil {
			copy(v.Grow(last-first), src.Data[first:last])
		} else {
			v.Children[0].AppendRange(src.Children[0], first, last)
		}
		v.Offsets = memory.Resize(v.Offsets, v.Len+n+1)
		shift := v.Offsets[v.Len] - int32(first)
		added := v.Offsets[v.Len+1:]
		for i, offset := range src.Offsets[start+1:][:len(added)] {
			added[i] = offset + shift
		}
	default:
		for i, child := range v.Children {
			child.AppendRange(src.Children[i], start, end)
		}
	}
	v.Len += n
	if start < len(src.Valid) {
		valid := v.LastValid(n)
		memory.Fill(valid[copy(valid, src.Valid[start:]):], 1)
	}
}

// Take adds the given rows of src, in that order.
func (v *Vector) Take(src *Vector, rows []uint32) {
	if v.Width == 0 {
		v.Spend(4 * len(rows))
	}
	switch {
	case v.Width > 0:
		takeFixed(v.Grow(len(rows)*v.Width), src.Data, v.Width, rows)
	case v.Offsets == nil:
		for i, child := range v.Children {
			child.Take(src.Children[i], rows)
		}
	case v.Children != nil:
		v.takeLists(src, rows)
	case len(rows) > 1 && slices.Equal(rows[1:], rows[:len(rows)-1]):
		// Partition values and most of Hudi's meta columns are the same all through a file.
		v.repeatString(src.Bytes(int(rows[0])), len(rows))
	default:
		v.takeStrings(src, rows)
	}
	v.Len += len(rows)
	if len(src.Valid) == 0 {
		return
	}
	valid := v.LastValid(len(rows))
	for i, row := range rows {
		valid[i] = 1
		if int(row) < len(src.Valid) {
			valid[i] = src.Valid[row]
		}
	}
}

// Taken returns a new vector of the given rows of v.
func (v *Vector) Taken(rows []uint32) *Vector {
	out := New(v.Type)
	out.Take(v, rows)
	return out
}

// Repeated returns a new vector that holds row i of v n times.
func (v *Vector) Repeated(i, n int) *Vector {
	rows := memory.Resize([]uint32(nil), n)
	defer memory.Free(rows)
	memory.Fill(rows, uint32(i))
	return v.Taken(rows)
}

// Gather sets dst[i] to src[rows[i]].
func Gather[T memory.Scalar](dst, src []T, rows []uint32) {
	dst = dst[:len(rows)]
	for i, row := range rows {
		dst[i] = src[row]
	}
}

func takeFixed(dst, src []byte, width int, rows []uint32) {
	switch width {
	case 1:
		Gather(dst, src, rows)
	case 4:
		Gather(memory.Cast[uint32](dst), memory.Cast[uint32](src), rows)
	case 8:
		Gather(memory.Cast[uint64](dst), memory.Cast[uint64](src), rows)
	case 16:
		Gather(memory.Cast[[2]uint64](dst), memory.Cast[[2]uint64](src), rows)
	default:
		for i, row := range rows {
			copy(dst[i*width:(i+1)*width], src[int(row)*width:])
		}
	}
}

func (v *Vector) takeStrings(src *Vector, rows []uint32) {
	v.Offsets = memory.Resize(v.Offsets, v.Len+len(rows)+1)
	ends, offsets := v.Offsets[v.Len+1:][:len(rows)], src.Offsets
	at := len(v.Data)
	end := at
	for i, row := range rows {
		end += int(offsets[row+1] - offsets[row])
		ends[i] = int32(end)
	}
	v.Grow(end - at)
	data, from := v.Data, src.Data
	for i, row := range rows {
		end := int(ends[i])
		if start := int(offsets[row]); !CopyShort(data, at, from, start, end-at) {
			copy(data[at:end], from[start:])
		}
		at = end
	}
}

func (v *Vector) repeatString(value []byte, n int) {
	end := int32(len(v.Data))
	data := v.Grow(n * len(value))
	for done := copy(data, value); done < len(data); done *= 2 {
		copy(data[done:], data[:done])
	}
	v.Offsets = memory.Resize(v.Offsets, v.Len+n+1)
	ends := v.Offsets[v.Len+1:]
	for i := range ends {
		end += int32(len(value))
		ends[i] = end
	}
}

// CopyShort copies n bytes from src[from:] to dst[at:] if they are few and both slices have capacity
// to spare, and reports whether it did. It overwrites up to 48 bytes: a move of a fixed size is
// several times as fast as a call to copy.
func CopyShort(dst []byte, at int, src []byte, from, n int) bool {
	if n > 48 || uint(at+48) > uint(cap(dst)) || uint(from+48) > uint(cap(src)) {
		return false
	}
	d := (*[3][16]byte)(unsafe.Add(unsafe.Pointer(unsafe.SliceData(dst)), at))
	s := (*[3][16]byte)(unsafe.Add(unsafe.Pointer(unsafe.SliceData(src)), from))
	d[0] = s[0]
	d[1] = s[1]
	d[2] = s[2]
	return true
}

func (v *Vector) takeLists(src *Vector, rows []uint32) {
	v.Offsets = memory.Resize(v.Offsets, v.Len+len(rows)+1)
	var elements []uint32
	for i, row := range rows {
		start, end := src.Offsets[row], src.Offsets[row+1]
		v.Spend(int(end - start)) // rows may repeat one long list, so charge for its indexes before making them
		at := len(elements)
		elements = memory.Resize(elements, at+int(end-start))
		Count(elements[at:], uint32(start))
		v.Offsets[v.Len+i+1] = v.Offsets[v.Len+i] + end - start
	}
	v.Children[0].Take(src.Children[0], elements)
	memory.Free(elements)
}

// Count sets rows to first, first+1 and so on.
func Count(rows []uint32, first uint32) {
	for i := range rows {
		rows[i] = first + uint32(i)
	}
}

// Spread moves the values of a vector of scalars to the rows where valid is 1, and makes the other
// rows null. The vector must hold as many values as valid has ones.
func (v *Vector) Spread(valid []byte) {
	if v.Width == 0 {
		v.Offsets = memory.Resize(v.Offsets, len(valid)+1)
		next := v.Len
		for i := len(valid); i > next; i-- {
			v.Offsets[i] = v.Offsets[next]
			next -= int(valid[i-1])
		}
	} else {
		v.Grow((len(valid) - v.Len) * v.Width)
		switch v.Width {
		case 1:
			Spread(v.Data, v.Len, valid, 0)
		case 2:
			Spread(Values[uint16](v), v.Len, valid, 0)
		case 4:
			Spread(Values[uint32](v), v.Len, valid, 0)
		case 8:
			Spread(Values[uint64](v), v.Len, valid, 0)
		default:
			Spread(Values[[2]uint64](v), v.Len, valid, [2]uint64{})
		}
	}
	v.Len = len(valid)
	copy(v.LastValid(v.Len), valid)
}

// Spread moves the first n values to the places where valid is 1, and puts filler in the others.
func Spread[T memory.Scalar](values []T, n int, valid []byte, filler T) {
	for i := len(valid) - 1; i >= n; i-- {
		if valid[i] == 0 {
			values[i] = filler
			continue
		}
		n--
		values[i] = values[n]
	}
}
