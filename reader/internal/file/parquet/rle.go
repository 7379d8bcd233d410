package parquet

import (
	"encoding/binary"
	"errors"
	"io"
	"math/bits"

	"github.com/parquet-go/bitpack"

	"github.com/lakeflight/lakeflight/internal/memory"
)

var errRuns = errors.New("malformed run-length encoding")

// unpack fills dst with values of width bits.
func unpack[T int32 | int64](dst []T, data []byte, width int) error {
	need := (len(dst)*width + 7) / 8
	switch {
	case need > len(data):
		return io.ErrUnexpectedEOF
	case width == 0:
		clear(dst)
		return nil
	case cap(data) < need+bitpack.PaddingInt64:
		data = memory.Append(nil, data[:need]...)
		defer memory.Free(data)
	}
	bitpack.Unpack(dst, data, uint(width))
	return nil
}

// unpackBits sets each byte of dst to one bit of data.
func unpackBits(dst, data []byte) {
	const ones = 0x0101010101010101
	whole := len(dst) / 8
	for i, b := range data[:whole] {
		// Each byte keeps its own bit of b, and the sum carries any bit to the top.
		binary.LittleEndian.PutUint64(dst[8*i:], (uint64(b)*ones&0x8040201008040201+0x7f*ones)>>7&ones)
	}
	for i := 8 * whole; i < len(dst); i++ {
		dst[i] = data[whole] >> (i % 8) & 1
	}
}

// run is one stretch of the hybrid encoding: a repeated value, or values packed in bits.
type run struct {
	length int
	value  uint32
	packed []byte // nil for a repeated value
}

// cutRun splits off the first run, cut to at most limit values.
func cutRun(data []byte, width, limit int) (r run, rest []byte, err error) {
	header, n := binary.Uvarint(data)
	if n <= 0 || header>>1 > 1<<31 {
		return r, nil, errRuns
	}
	data, r.length = data[n:], int(header>>1)
	size := (width + 7) / 8
	if header&1 == 1 {
		// The last run may leave out its padding.
		size = min(r.length*width, len(data))
		r.length, r.packed = min(8*r.length, limit), data[:size]
		if size*8 < r.length*width {
			return r, nil, io.ErrUnexpectedEOF
		}
		return r, data[size:], nil
	}
	if size > len(data) {
		return r, nil, io.ErrUnexpectedEOF
	}
	for i, b := range data[:size] {
		r.value |= uint32(b) << (8 * i)
	}
	r.length = min(r.length, limit)
	return r, data[size:], nil
}

// decodeRuns fills dst from the hybrid encoding. A value of bound or more is an error.
func decodeRuns(dst []uint32, data []byte, width int, bound uint32) error {
	if width > 32 {
		return errRuns
	}
	for len(dst) > 0 {
		r, rest, err := cutRun(data, width, len(dst))
		if err != nil {
			return err
		}
		values, greatest := dst[:r.length], r.value
		if r.packed == nil {
			memory.Fill(values, r.value)
		} else {
			if err := unpack(memory.Cast[int32](values), r.packed, width); err != nil {
				return err
			}
			if uint64(bound) < 1<<width {
				for _, value := range values {
					greatest = max(greatest, value)
				}
			}
		}
		if greatest >= bound {
			return errors.New("a level or dictionary index is out of range")
		}
		dst, data = dst[r.length:], rest
	}
	return nil
}

// decodeLevels fills dst with values of at most greatest from the hybrid encoding.
func decodeLevels(dst, data []byte, greatest byte) error {
	if greatest > 1 {
		wide := memory.Resize([]uint32(nil), len(dst))
		defer memory.Free(wide)
		err := decodeRuns(wide, data, bits.Len8(greatest), uint32(greatest)+1)
		for i, level := range wide {
			dst[i] = byte(level)
		}
		return err
	}
	for len(dst) > 0 {
		r, rest, err := cutRun(data, 1, len(dst))
		switch {
		case err != nil:
			return err
		case r.packed != nil:
			unpackBits(dst[:r.length], r.packed)
		case r.value > 1:
			return errRuns
		default:
			memory.Fill(dst[:r.length], byte(r.value))
		}
		dst, data = dst[r.length:], rest
	}
	return nil
}

// decodePackedLevels fills dst from the deprecated BIT_PACKED encoding, whose bits run from the top
// of each byte, and returns the bytes after it.
func decodePackedLevels(dst, data []byte, greatest byte) ([]byte, error) {
	width := bits.Len8(greatest)
	size := (len(dst)*width + 7) / 8
	if size > len(data) {
		return nil, io.ErrUnexpectedEOF
	}
	for i := range dst {
		var level byte
		for bit := i * width; bit < (i+1)*width; bit++ {
			level = level<<1 | data[bit/8]>>(7-bit%8)&1
		}
		if dst[i] = level; level > greatest {
			return nil, errRuns
		}
	}
	return data[size:], nil
}
