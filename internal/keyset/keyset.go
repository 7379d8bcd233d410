// Package keyset numbers distinct byte strings, without an allocation or a pointer for each.
package keyset

import (
	"bytes"
	"iter"
	"math/bits"
	"slices"

	"github.com/zeebo/xxh3"

	"github.com/lakeflight/lakeflight/internal/column"
	"github.com/lakeflight/lakeflight/internal/memory"
)

// Hash is the hash of a key. Index segments are ordered by it, so it cannot change.
func Hash(key []byte) uint64 { return xxh3.Hash(key) }

// Set is a hash table with open addressing. Find is safe for concurrent use once Add has stopped.
type Set struct {
	// A slot holds the top half of a key's hash over its number plus one, or 0.
	slots []uint64
	// bloom is a Bloom filter with one bit for each key, in the byte of the slot where its search starts. It is
	// small enough to stay in the processor's cache, and rules out most absent keys.
	bloom []byte
	shift int
	data  []byte
	ends  []int
}

// New returns an empty set with room for n keys.
func New(n int) *Set {
	s := new(Set)
	s.Reset(n)
	return s
}

// Reset empties the set and makes room for n keys, in its own memory if that is enough.
func (s *Set) Reset(n int) {
	s.data, s.ends = s.data[:0], append(slices.Grow(s.ends[:0], n+1), 0)
	s.allocate(max(bits.Len(uint(2*n)), 2))
}

func (s *Set) allocate(slotBits int) {
	size := 1 << slotBits
	s.slots, s.bloom, s.shift = slices.Grow(s.slots[:0], size)[:size], slices.Grow(s.bloom[:0], size)[:size], 64-slotBits
	clear(s.slots)
	clear(s.bloom)
}

func bloomBit(hash uint64) uint64 { return hash >> 32 & 7 }

func (s *Set) fill(slot int, held uint64) {
	s.slots[slot] = held
	s.bloom[held>>s.shift] |= 1 << bloomBit(held)
}

// Len returns the number of keys.
func (s *Set) Len() int { return len(s.ends) - 1 }

// Bytes returns the length of all keys together.
func (s *Set) Bytes() int { return len(s.data) }

// Key returns the key with the given number.
func (s *Set) Key(number int) []byte { return s.data[s.ends[number]:s.ends[number+1]] }

// Find returns a key's number, or -1.
func (s *Set) Find(key []byte, hash uint64) int {
	_, number := s.search(key, hash)
	return number
}

func (s *Set) search(key []byte, hash uint64) (slot, number int) {
	for slot = int(hash >> s.shift); s.slots[slot] != 0; slot = (slot + 1) & (len(s.slots) - 1) {
		if held := s.slots[slot]; (held^hash)>>32 == 0 && bytes.Equal(s.Key(int(uint32(held))-1), key) {
			return slot, int(uint32(held)) - 1
		}
	}
	return slot, -1
}

// group is how many keys are prefetched together, so that their cache misses overlap.
const group = 128

// Hashes yields the hash of each key. A group at a time, it first brings into the processor's cache
// what finding or adding the keys will read. prefetch, if set, does the same for the caller's own data,
// given the numbers that some of the keys probably have.
func (s *Set) Hashes(keys *column.Vector, prefetch func(likely []uint32)) iter.Seq2[int, uint64] {
	return func(yield func(int, uint64) bool) {
		var room [group]uint64
		likely := make([]uint32, 0, min(group, keys.Len))
		for first := 0; first < keys.Len; first += group {
			hashes := room[:min(group, keys.Len-first)]
			for i := range hashes {
				hashes[i] = Hash(keys.Bytes(first + i))
			}
			if likely = s.prefetch(hashes, likely[:0]); prefetch != nil {
				prefetch(likely)
			}
			for i, hash := range hashes {
				if !yield(first+i, hash) {
					return
				}
			}
		}
	}
}

// Matches yields the row and the number of each key that the set has. It uses prefetch as Hashes does.
func (s *Set) Matches(keys *column.Vector, prefetch func(likely []uint32)) iter.Seq2[int, int] {
	return func(yield func(int, int) bool) {
		var hashes [group]uint64
		var rows [group]int
		likely := make([]uint32, 0, min(group, keys.Len))
		for first := 0; first < keys.Len; first += group {
			n := min(group, keys.Len-first)
			for i := range n {
				hashes[i] = Hash(keys.Bytes(first + i))
			}
			// In one loop with the next, each load from the Bloom filter would wait for the one before.
			var passes [group]byte
			for i, hash := range hashes[:n] {
				passes[i] = s.bloom[hash>>s.shift] >> bloomBit(hash) & 1
			}
			passed := 0
			for i, hash := range hashes[:n] {
				hashes[passed], rows[passed] = hash, first+i
				passed += int(passes[i])
			}
			if likely = s.prefetch(hashes[:passed], likely[:0]); prefetch != nil {
				prefetch(likely)
			}
			for i, at := range rows[:passed] {
				if number := s.Find(keys.Bytes(at), hashes[i]); number >= 0 && !yield(at, number) {
					return
				}
			}
		}
	}
}

func (s *Set) prefetch(hashes []uint64, likely []uint32) []uint32 {
	var sum uint64
	for _, hash := range hashes {
		sum += s.slots[hash>>s.shift] + uint64(s.bloom[hash>>s.shift])
	}
	for _, hash := range hashes {
		slot := int(hash >> s.shift)
		held := s.slots[slot]
		if (held^hash)>>32 != 0 {
			held = s.slots[(slot+1)&(len(s.slots)-1)]
		}
		if (held^hash)>>32 == 0 && held != 0 {
			likely = append(likely, uint32(held)-1)
		}
	}
	for _, number := range likely {
		sum += uint64(s.ends[number])
	}
	for _, number := range likely {
		if key := s.Key(int(number)); len(key) > 0 {
			sum += uint64(key[0]) + uint64(key[len(key)-1])
		}
	}
	memory.Touched(sum)
	return likely
}

// Add returns a key's number, and whether the key is new. Numbers count from 0.
func (s *Set) Add(key []byte, hash uint64) (number int, added bool) {
	slot, number := s.search(key, hash)
	if number >= 0 {
		return number, false
	}
	if len(key) > cap(s.data)-len(s.data) {
		// Expect the remaining keys to be as long as those so far.
		size := len(s.data) + len(key)
		s.data = append(make([]byte, 0, max(2*size, min(size/len(s.ends), 64)*cap(s.ends))), s.data...)
	}
	s.data = append(s.data, key...)
	s.ends = append(s.ends, len(s.data))
	s.fill(slot, hash>>32<<32|uint64(s.Len()))
	if 2*s.Len() > len(s.slots) {
		s.grow()
	}
	return s.Len() - 1, true
}

func (s *Set) grow() {
	old := s.slots
	s.slots = nil
	s.allocate(65 - s.shift)
	for _, held := range old {
		if held == 0 {
			continue
		}
		slot := int(held >> s.shift)
		for s.slots[slot] != 0 {
			slot = (slot + 1) & (len(s.slots) - 1)
		}
		s.fill(slot, held)
	}
}
