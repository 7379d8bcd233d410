package expr

import (
	"encoding/binary"
	"math/bits"
	"slices"

	"github.com/apache/arrow-go/v18/arrow"
	"github.com/apache/arrow-go/v18/arrow/bitutil"
)

// mask is a set of rows of a window. It is small enough to pass by value, so evaluation needs no
// scratch memory however deep the filter is.
type mask [windowRows / 64]uint64

func firstRows(n int) (m mask) {
	for i := 0; n > 0; i, n = i+1, n-64 {
		m[i] = ^uint64(0) >> max(0, 64-n)
	}
	return m
}

// validRows returns the non-null rows among n from start.
func validRows(a arrow.Array, start, n int) (m mask) {
	if a.DataType().ID() == arrow.NULL {
		return m
	}
	// NullN is no shortcut: it writes to an array that other goroutines may be reading.
	bitmap := a.NullBitmapBytes()
	if len(bitmap) == 0 {
		return firstRows(n)
	}
	var aligned [windowRows / 8]byte
	bitutil.CopyBitmap(bitmap, a.Data().Offset()+start, n, aligned[:], 0)
	for i := range m {
		m[i] = binary.LittleEndian.Uint64(aligned[8*i:])
	}
	return m
}

func (m mask) and(other mask) mask {
	for i := range m {
		m[i] &= other[i]
	}
	return m
}

func (m mask) or(other mask) mask {
	for i := range m {
		m[i] |= other[i]
	}
	return m
}

func (m mask) without(other mask) mask {
	for i := range m {
		m[i] &^= other[i]
	}
	return m
}

// partition divides m into the rows that are also in other and those that are not.
func (m mask) partition(other mask) (in, out mask) { return m.and(other), m.without(other) }

// where returns the rows of m that pass a test too costly to spend on the others.
func (m mask) where(test func(row int) bool) (passed mask) {
	for i, word := range m {
		var kept uint64
		for ; word != 0; word &= word - 1 {
			lowest := word & -word
			kept |= lowest * bit(test(64*i+bits.TrailingZeros64(word)))
		}
		passed[i] = kept
	}
	return passed
}

func (m mask) appendRows(dst []uint32, base uint32) []uint32 {
	for i, word := range m {
		start, count := len(dst), bits.OnesCount64(word)
		dst = slices.Grow(dst, count)[:start+count]
		rows := dst[start:]
		for j := range rows {
			rows[j] = base + uint32(64*i+bits.TrailingZeros64(word))
			word &= word - 1
		}
	}
	return dst
}

// bit compiles to no branch.
func bit(b bool) uint64 {
	if b {
		return 1
	}
	return 0
}
