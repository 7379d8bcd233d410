package parquet

import (
	"encoding/binary"
	"errors"
	"io"
	"unsafe"

	"github.com/lakeflight/lakeflight/internal/column"
	"github.com/lakeflight/lakeflight/internal/memory"
)

var errDelta = errors.New("malformed delta encoding")

// decodeDeltas fills dst from DELTA_BINARY_PACKED data, and returns the bytes after it. Unlike the library's decoder,
// it does not allocate for the sizes that a header claims.
func decodeDeltas[T int32 | int64](dst []T, data []byte) ([]byte, error) {
	var header [3]uint64
	for i := range header {
		value, n := binary.Uvarint(data)
		if n <= 0 {
			return nil, errDelta
		}
		header[i], data = value, data[n:]
	}
	blockSize, miniBlocks, count := header[0], header[1], header[2]
	first, n := binary.Varint(data)
	if n <= 0 || count != uint64(len(dst)) || blockSize > 1<<24 || miniBlocks == 0 || miniBlocks > blockSize || blockSize/miniBlocks%8 != 0 {
		return nil, errDelta
	}
	data = data[n:]
	miniSize := int(blockSize / miniBlocks)
	last := T(first)
	dst[0], dst = last, dst[1:]
	for len(dst) > 0 {
		least, n := binary.Varint(data)
		if n <= 0 || uint64(len(data)-n) < miniBlocks {
			return nil, io.ErrUnexpectedEOF
		}
		widths := data[n:][:miniBlocks]
		data = data[n+len(widths):]
		for ; len(widths) > 0 && len(dst) > 0; widths = widths[1:] {
			width, values := int(widths[0]), dst[:min(miniSize, len(dst))]
			if err := unpackDeltas(values, data, width); err != nil {
				return nil, err
			}
			for i, delta := range values {
				last += delta + T(least)
				values[i] = last
			}
			dst, data = dst[len(values):], data[min(miniSize*width/8, len(data)):]
		}
	}
	return data, nil
}

// unpackDeltas also takes deltas that are wider than their values. Some writers subtract 32-bit integers
// in 64 bits, and as the sums wrap around, the low bits are enough.
func unpackDeltas[T int32 | int64](dst []T, data []byte, width int) error {
	switch {
	case width <= 8*int(unsafe.Sizeof(dst[0])):
		return unpack(dst, data, width)
	case width > 64:
		return errDelta
	}
	wide := memory.Resize([]int64(nil), len(dst))
	defer memory.Free(wide)
	err := unpack(wide, data, width)
	for i, delta := range wide {
		dst[i] = T(delta)
	}
	return err
}

// decodeDeltaBytes decodes DELTA_LENGTH_BYTE_ARRAY, or with prefixed set DELTA_BYTE_ARRAY, in which
// each value starts with some bytes of the one before it.
func decodeDeltaBytes(dst *column.Vector, data []byte, n int, prefixed bool) (err error) {
	both := memory.Resize([]int32(nil), 2*n)
	defer memory.Free(both)
	shared, lengths := both[:n], both[n:]
	if !prefixed {
		clear(shared)
	} else if data, err = decodeDeltas(shared, data); err != nil {
		return err
	}
	if data, err = decodeDeltas(lengths, data); err != nil {
		return err
	}
	total, stored, previous := 0, 0, 0
	for i, length := range lengths {
		if shared[i] < 0 || int(shared[i]) > previous || length < 0 {
			return errDelta
		}
		previous = int(shared[i]) + int(length)
		if dst.Width > 0 && previous != dst.Width {
			return errDelta
		}
		total, stored = total+previous, stored+int(length)
	}
	if stored > len(data) {
		return io.ErrUnexpectedEOF
	}
	out := dst.Grow(total)
	at, previous := 0, 0
	for i, length := range lengths {
		start := at
		at += copy(out[at:], out[previous:previous+int(shared[i])])
		at += copy(out[at:], data[:length])
		data, previous = data[length:], start
		if dst.Width == 0 {
			dst.EndValue(at)
		}
	}
	dst.Len = n
	return nil
}
