package hudi

import (
	"math/bits"
	"unicode/utf16"
)

// javaHash is Java's hash of a string, which goes by UTF-16 code units.
func javaHash(text string) (hash int32) {
	for _, r := range text {
		if high, low := utf16.EncodeRune(r); r > 0xffff {
			hash, r = 31*hash+high, low
		}
		hash = 31*hash + r
	}
	return hash
}

// xxh32 is the 32-bit xxHash with seed 0.
func xxh32(data string) uint32 {
	const p1, p2, p3, p4, p5 uint32 = 2654435761, 2246822519, 3266489917, 668265263, 374761393
	size := uint32(len(data))
	next := func() uint32 {
		word := littleEndianWord(data)
		data = data[4:]
		return word
	}
	h := p5
	if len(data) >= 16 {
		lanes := [4]uint32{p1, p2, 0, 0}
		lanes[0] += p2
		lanes[3] -= p1
		for len(data) >= 16 {
			for i := range lanes {
				lanes[i] = bits.RotateLeft32(lanes[i]+next()*p2, 13) * p1
			}
		}
		h = bits.RotateLeft32(lanes[0], 1) + bits.RotateLeft32(lanes[1], 7) + bits.RotateLeft32(lanes[2], 12) + bits.RotateLeft32(lanes[3], 18)
	}
	for h += size; len(data) >= 4; {
		h = bits.RotateLeft32(h+next()*p3, 17) * p4
	}
	for i := range len(data) {
		h = bits.RotateLeft32(h+uint32(data[i])*p5, 11) * p1
	}
	h = (h ^ h>>15) * p2
	h = (h ^ h>>13) * p3
	return h ^ h>>16
}

func littleEndianWord(s string) uint32 {
	return uint32(s[0]) | uint32(s[1])<<8 | uint32(s[2])<<16 | uint32(s[3])<<24
}
