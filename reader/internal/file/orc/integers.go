package orc

import (
	"encoding/binary"
	"errors"

	"github.com/lakeflight/lakeflight/internal/memory"
)

var errRun = errors.New("malformed run of integers")

// integerRuns reads version 1 or 2 of the run-length encoding. Signed values are mostly in zigzag form.
func integerRuns(s *stream, version2, signed bool) *runs[int64] {
	if version2 {
		return &runs[int64]{stream: s, decode: func(s *stream, dst []int64) int { return decodeV2(s, dst, signed) }}
	}
	return &runs[int64]{stream: s, decode: func(s *stream, dst []int64) int { return decodeV1(s, dst, signed) }}
}

func unzigzag(u uint64) int64 { return int64(u>>1) ^ -int64(u&1) }

func (s *stream) varint(signed bool) int64 {
	value, n := binary.Uvarint(s.unread)
	for n == 0 && s.need(len(s.unread)+1) {
		value, n = binary.Uvarint(s.unread)
	}
	if n <= 0 {
		s.damaged(errRun)
		return 0
	}
	if s.unread = s.unread[n:]; signed {
		return unzigzag(value)
	}
	return int64(value)
}

// decodeV1 reads 3 to 130 values at a fixed small step, or 1 to 128 varints.
func decodeV1(s *stream, dst []int64, signed bool) int {
	if !s.need(2) {
		return 0
	}
	header, step := int(int8(s.unread[0])), int64(int8(s.unread[1]))
	if header >= 0 {
		s.unread = s.unread[2:]
		count(dst[:header+3], s.varint(signed), step)
		return header + 3
	}
	s.unread = s.unread[1:]
	for i := range dst[:-header] {
		dst[i] = s.varint(signed)
	}
	return -header
}

func count(dst []int64, value, step int64) {
	for i := range dst {
		dst[i] = value
		value += step
	}
}

// The kinds of run in version 2, which are the two highest bits of its first byte.
const (
	shortRepeat = iota
	direct
	patchedBase
	delta
)

// widths are the sizes in bits that a code of five bits stands for.
var widths = [32]int{1, 2, 3, 4, 5, 6, 7, 8, 9, 10, 11, 12, 13, 14, 15, 16, 17, 18, 19, 20, 21, 22, 23, 24, 26, 28, 30, 32, 40, 48, 56, 64}

func decodeV2(s *stream, dst []int64, signed bool) int {
	if !s.need(2) {
		return 0
	}
	first := s.unread[0]
	if first>>6 == shortRepeat {
		size, n := int(first>>3&7)+1, int(first&7)+3
		if !s.need(1 + size) {
			return 0
		}
		value := binary.BigEndian.Uint64(s.unread[1:9]) >> (64 - 8*size)
		if s.unread = s.unread[1+size:]; signed {
			value = uint64(unzigzag(value))
		}
		count(dst[:n], int64(value), 0)
		return n
	}
	code := first >> 1 & 31
	dst = dst[:int(first&1)<<8+int(s.unread[1])+1]
	s.unread = s.unread[2:]
	switch first >> 6 {
	case direct:
		if s.unpack(dst, widths[code]); signed {
			for i, value := range dst {
				dst[i] = unzigzag(uint64(value))
			}
		}
	case patchedBase:
		decodePatched(s, dst, widths[code])
	case delta:
		decodeDeltas(s, dst, code, signed)
	}
	return len(dst)
}

// decodeDeltas reads a value, a signed step, and the sizes of the later steps unless all are alike.
func decodeDeltas(s *stream, dst []int64, code byte, signed bool) {
	value, step := s.varint(signed), s.varint(true)
	switch {
	case code == 0:
		count(dst, value, step)
		return
	case len(dst) < 2:
		s.damaged(errRun)
		return
	}
	dst[0], dst[1] = value, value+step
	value, dst = dst[1], dst[2:]
	s.unpack(dst, widths[code])
	sign := step>>63 | 1
	for i, size := range dst {
		value += sign * size
		dst[i] = value
	}
}

// decodePatched reads the low bits of each value's distance from a base, and then the high bits of a
// few, each with its gap from the one before.
func decodePatched(s *stream, dst []int64, width int) {
	if !s.need(2) {
		return
	}
	baseSize, patchWidth := int(s.unread[0]>>5)+1, widths[s.unread[0]&31]
	gapWidth := int(s.unread[1]>>5) + 1
	var room [31]int64
	patches := room[:s.unread[1]&31]
	if patchWidth+gapWidth > 64 || !s.need(2+baseSize) {
		s.damaged(errRun)
		return
	}
	word := binary.BigEndian.Uint64(s.unread[2:10]) // a sign, then a magnitude
	base := int64(word<<1>>(65-8*baseSize)) * (int64(word)>>63 | 1)
	s.unread = s.unread[2+baseSize:]
	s.unpack(dst, width)
	code := min(patchWidth+gapWidth-1, 23)
	for widths[code] < patchWidth+gapWidth {
		code++
	}
	s.unpack(patches, widths[code])
	var at uint64
	for _, patch := range patches {
		if at += uint64(patch) >> patchWidth; at >= uint64(len(dst)) {
			s.damaged(errRun)
			return
		}
		dst[at] |= patch & (1<<patchWidth - 1) << width
	}
	for i := range dst {
		dst[i] += base
	}
}

// unpack reads values of width bits each, highest bit first, up to the end of a byte.
func (s *stream) unpack(dst []int64, width int) {
	size := (len(dst)*width + 7) / 8
	if size == 0 || !s.need(size) {
		return
	}
	data := s.unread[:size+memory.Slack]
	s.unread = s.unread[size:]
	w, down := uint(width)&63, uint(64-width)&63
	var bit uint
	// Each of these groups starts so early in its byte that one load holds all of it.
	if width <= 16 {
		for ; len(dst) >= 4; dst, bit = dst[4:], bit+4*w {
			word := binary.BigEndian.Uint64(data[bit>>3:]) << (bit & 7)
			dst[0] = int64(word >> down)
			dst[1] = int64(word << w >> down)
			dst[2] = int64(word << (2 * w & 63) >> down)
			dst[3] = int64(word << (3 * w & 63) >> down)
		}
	} else if width <= 32 {
		for ; len(dst) >= 2; dst, bit = dst[2:], bit+2*w {
			word := binary.BigEndian.Uint64(data[bit>>3:]) << (bit & 7)
			dst[0] = int64(word >> down)
			dst[1] = int64(word << w >> down)
		}
	}
	for i := range dst {
		dst[i] = int64(binary.BigEndian.Uint64(data[bit>>3:]) << (bit & 7) >> down)
		bit += uint(width)
	}
}
