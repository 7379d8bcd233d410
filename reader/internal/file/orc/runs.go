package orc

import (
	"encoding/binary"
	"errors"

	"github.com/lakeflight/lakeflight/internal/memory"
)

// maxRun is the length of the longest run in any encoding.
const maxRun = 512

var errRunPlace = errors.New("a row index points outside its run")

// runs hands out the values of a stream that is decoded one run at a time.
type runs[T byte | int64] struct {
	*stream
	// decode puts the next run at the start of dst, which has room for maxRun, and returns its length.
	decode func(s *stream, dst []T) int
	// left is what has not been handed out of the run in last.
	left, last []T
}

func (r *runs[T]) close() {
	r.stream.close()
	memory.Free(r.last)
}

func (r *runs[T]) next() {
	r.last = memory.Resize(r.last, maxRun)
	r.left = r.last[:r.decode(r.stream, r.last)]
}

func (r *runs[T]) read(dst []T) {
	for len(dst) > 0 && r.err == nil {
		if len(r.left) == 0 {
			if len(dst) >= maxRun {
				dst = dst[r.decode(r.stream, dst):]
				continue
			}
			r.next()
		}
		n := copy(dst, r.left)
		dst, r.left = dst[n:], r.left[n:]
	}
}

func (r *runs[T]) skip(n int) {
	for n > len(r.left) && r.err == nil {
		n -= len(r.left)
		r.next()
	}
	r.left = r.left[min(n, len(r.left)):]
}

func (r *runs[T]) places() int { return r.stream.places() + 1 }

func (r *runs[T]) seek(place []uint64) {
	r.stream.seek(place)
	r.left = nil
	if passed := place[r.stream.places()]; passed <= maxRun {
		r.skip(int(passed))
	} else {
		r.damaged(errRunPlace)
	}
}

func byteRuns(s *stream) *runs[byte] { return &runs[byte]{stream: s, decode: decodeBytes} }

// decodeBytes reads a byte to repeat 3 to 130 times, or 1 to 128 bytes as they are.
func decodeBytes(s *stream, dst []byte) int {
	if !s.need(2) {
		return 0
	}
	header := int(int8(s.unread[0]))
	if header >= 0 {
		memory.Fill(dst[:header+3], s.unread[1])
		s.unread = s.unread[2:]
		return header + 3
	}
	if !s.need(1 - header) {
		return 0
	}
	copy(dst, s.unread[1:1-header])
	s.unread = s.unread[1-header:]
	return -header
}

// flags reads booleans, which are stored as runs of bytes with the first in the highest bit.
type flags struct {
	*runs[byte]
	// pending holds, a byte each, the flags that are left of the last stored byte.
	pending []byte
	spread  [8]byte
}

// spreadBits returns a word whose bytes, lowest first, are b's bits, highest first.
func spreadBits(b byte) uint64 { return uint64(b) * 0x8040201008040201 >> 7 & 0x0101010101010101 }

func (f *flags) read(dst []byte) {
	n := copy(dst, f.pending)
	dst, f.pending = dst[n:], f.pending[n:]
	// The stored bytes go at the end of the place for their flags, which never overtake them.
	whole := len(dst) / 8
	stored := dst[7*whole : 8*whole]
	f.runs.read(stored)
	for i, b := range stored {
		binary.LittleEndian.PutUint64(dst[8*i:], spreadBits(b))
	}
	if rest := dst[8*whole:]; len(rest) > 0 {
		f.runs.read(f.spread[:1])
		binary.LittleEndian.PutUint64(f.spread[:], spreadBits(f.spread[0]))
		f.pending = f.spread[copy(rest, f.spread[:]):]
	}
}

func (f *flags) skip(n int) {
	if n <= len(f.pending) {
		f.pending = f.pending[n:]
		return
	}
	n, f.pending = n-len(f.pending), nil
	f.runs.skip(n / 8)
	f.read(make([]byte, n%8))
}

func (f *flags) places() int { return f.runs.places() + 1 }

func (f *flags) seek(place []uint64) {
	f.runs.seek(place)
	f.pending = nil
	if passed := place[f.runs.places()]; passed <= 8 {
		f.skip(int(passed))
	} else {
		f.damaged(errRunPlace)
	}
}
