package memory

import (
	"math/bits"
	"sync"
	"unsafe"
)

// Slack is the spare capacity, in bytes, past the end of every slice that Resize returns. It lets
// hot loops move whole words without treating the last value apart.
const Slack = 64

const (
	smallestClass = 8
	largestClass  = 25
)

// pools[c] holds buffers of exactly 1<<c bytes.
var pools [largestClass + 1]sync.Pool

// Scalar is an element type without pointers, whose slices may share pooled bytes.
type Scalar interface {
	~int8 | ~uint8 | ~int16 | ~uint16 | ~int32 | ~uint32 | ~int64 | ~uint64 | ~float32 | ~float64 | ~[2]uint64
}

// Cast views a slice as one of another element type, keeping its capacity.
func Cast[To, From Scalar](s []From) []To {
	var from From
	var to To
	length, capacity := uintptr(len(s))*unsafe.Sizeof(from), uintptr(cap(s))*unsafe.Sizeof(from)
	if capacity < unsafe.Sizeof(to) {
		return nil
	}
	return unsafe.Slice((*To)(unsafe.Pointer(unsafe.SliceData(s))), capacity/unsafe.Sizeof(to))[:length/unsafe.Sizeof(to)]
}

// Resize returns s with length n, moved to a larger pooled buffer if need be, in which case s is
// recycled. Elements past the old length hold garbage.
func Resize[T Scalar](s []T, n int) []T {
	var zero T
	if (cap(s)-n)*int(unsafe.Sizeof(zero)) >= Slack {
		return s[:n]
	}
	return relocate(s, n)
}

func relocate[T Scalar](s []T, n int) []T {
	var zero T
	size := int(unsafe.Sizeof(zero))
	need := n*size + Slack
	class := max(bits.Len(uint(need-1)), smallestClass)
	var buffer []byte
	if class > largestClass {
		buffer = make([]byte, max(need, len(s)*size*3/2))
	} else if first, ok := pools[class].Get().(*byte); ok {
		buffer = unsafe.Slice(first, 1<<class)
	} else {
		buffer = make([]byte, 1<<class)
	}
	moved := Cast[T](buffer)[:n]
	copy(moved, s)
	Free(s)
	return moved
}

// Append is the built-in append for pooled slices.
func Append[T Scalar](s []T, values ...T) []T {
	n := len(s)
	s = Resize(s, n+len(values))
	copy(s[n:], values)
	return s
}

// Free recycles a slice that nothing refers to any more. Not freeing one is always safe.
// Under the race detector, a buffer is overwritten as it is recycled.
func Free[T Scalar](s []T) {
	buffer := Cast[byte](s)
	class := bits.Len(uint(cap(buffer))) - 1
	if class >= smallestClass && class <= largestClass && cap(buffer) == 1<<class {
		poison(buffer[:cap(buffer)])
		pools[class].Put(unsafe.SliceData(buffer))
	}
}

// Exact copies s into memory of its own size plus Slack, for values that are kept long.
func Exact[T Scalar](s []T) []T {
	if len(s) == 0 {
		return nil
	}
	var zero T
	return append(make([]T, 0, len(s)+Slack/int(unsafe.Sizeof(zero))), s...)
}

// Touched takes a sum of values that were loaded only to bring them into the processor's cache. Go
// has no prefetch instruction, but the misses of a short loop of independent loads overlap, and
// handing their sum to a function that is not inlined keeps the compiler from dropping them.
//
//go:noinline
func Touched(uint64) {}

// Fill sets every element of s to value.
func Fill[T Scalar](s []T, value T) {
	head := min(len(s), 32)
	for i := range s[:head] {
		s[i] = value
	}
	for done := head; done < len(s); done *= 2 {
		copy(s[done:], s[:done])
	}
}
