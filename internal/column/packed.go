package column

import (
	"encoding/binary"
	"errors"
	"slices"
)

// A packed row holds its values side by side, so that one small read gives them all. Each value is an unsigned
// varint, which is 0 for a null and otherwise one more than its length, and then its bytes. Those of a struct are
// its packed fields, and those of a list or a map its packed elements. Indexes store this form, so it must not change.

// ErrPacked says that some bytes are no packed row of the types that were expected.
var ErrPacked = errors.New("malformed packed row")

// Pack appends one row of some columns to dst.
func Pack(dst []byte, columns []*Vector, row int) []byte {
	for _, v := range columns {
		switch {
		case v.IsNull(row):
			dst = append(dst, 0)
		case v.isScalar():
			value := v.Bytes(row)
			dst = append(binary.AppendUvarint(dst, uint64(len(value))+1), value...)
		default:
			dst = packNested(dst, v, row)
		}
	}
	return dst
}

func (v *Vector) isScalar() bool { return v.Width > 0 || v.Offsets != nil && v.Children == nil }

func packNested(dst []byte, v *Vector, row int) []byte {
	start := len(dst)
	if v.Offsets == nil {
		dst = Pack(dst, v.Children, row)
	} else {
		for element := v.Offsets[row]; element < v.Offsets[row+1]; element++ {
			dst = Pack(dst, v.Children, int(element))
		}
	}
	var length [binary.MaxVarintLen64]byte
	return slices.Insert(dst, start, binary.AppendUvarint(length[:0], uint64(len(dst)-start)+1)...)
}

// Unpack appends the packed row at the start of data to one vector for each of its columns, and returns what
// follows the row. A nil vector skips its column. After an error the vectors are good only for freeing.
func Unpack(data []byte, dst []*Vector) (rest []byte, _ error) {
	for _, v := range dst {
		size, n := binary.Uvarint(data)
		if n <= 0 || size > uint64(len(data)-n)+1 {
			return nil, ErrPacked
		}
		end := n + max(int(size)-1, 0)
		value := data[n:end]
		switch data = data[end:]; {
		case v == nil:
		case size == 0:
			v.AppendNulls(1)
		case v.Width > 0 && len(value) != v.Width:
			return nil, ErrPacked
		case v.isScalar():
			v.AppendBytes(value)
		default:
			if err := unpackNested(value, v); err != nil {
				return nil, err
			}
		}
	}
	return data, nil
}

func unpackNested(value []byte, v *Vector) (err error) {
	if v.Offsets == nil {
		if value, err = Unpack(value, v.Children); err != nil || len(value) > 0 {
			return ErrPacked
		}
		v.Len++
		return nil
	}
	v.Spend(len(value)) // null and empty elements do not call Grow
	for len(value) > 0 {
		if value, err = Unpack(value, v.Children); err != nil {
			return err
		}
	}
	v.EndValue(v.Children[0].Len)
	return nil
}
