package hudi

import (
	"encoding/base64"
	"encoding/binary"
	"slices"
	"strings"
)

// Keys of a base file's footer.
const (
	bloomKey     = "org.apache.hudi.bloomfilter"
	bloomTypeKey = "hoodie_bloom_filter_type_code"
	minKeyKey    = "hoodie_min_record_key"
	maxKeyKey    = "hoodie_max_record_key"
	stitchedKey  = "original.created.by"
)

// keyFilter is what a base file's footer says of its record keys. The zero value knows nothing.
type keyFilter struct {
	// min and max are "" where unknown.
	min, max string
	// A key that is in the file is in at least one of the blooms, if there are any.
	blooms []bloomFilter
}

// bloomFilter is Hadoop's, with its Murmur hash.
type bloomFilter struct {
	hashes, size int32
	bits         []byte
}

// parseKeyFilter takes a footer's key-value metadata. It leaves out whatever makes no sense.
func parseKeyFilter(footer map[string]string) (f keyFilter) {
	first, last := footer[minKeyKey], footer[maxKeyKey]
	// A file that clustering stitched together has the filters of only those sources that had one.
	if _, stitched := footer[stitchedKey]; stitched || first == "" || last == "" {
		return f
	}
	// Some writers order keys by UTF-16 and others by UTF-8. They agree against a bound without high characters.
	if !strings.ContainsFunc(first+last, func(r rune) bool { return r >= 0xd800 }) && first <= last {
		f.min, f.max = first, last
	}
	data, err := base64.StdEncoding.DecodeString(footer[bloomKey])
	if err != nil {
		return f
	}
	switch footer[bloomTypeKey] {
	case "", "SIMPLE":
		f.blooms = parseBlooms(data, 1)
	case "DYNAMIC_V0":
		// Its own header is followed by two counts of keys, and that of its filters.
		if start := bloomHeaderBytes + 12; len(data) >= start {
			f.blooms = parseBlooms(data[start:], binary.BigEndian.Uint32(data[start-4:]))
		}
	}
	if !f.mayHold(first) || !f.mayHold(last) {
		return keyFilter{}
	}
	return f
}

// bloomHeaderBytes holds a version, the number of hashes, their kind, and the number of bits.
const bloomHeaderBytes = 13

// parseBlooms returns nil unless data is exactly count filters.
func parseBlooms(data []byte, count uint32) (blooms []bloomFilter) {
	const version, murmur, maxHashes = 0xffffffff, 1, 256
	be := binary.BigEndian
	for range count {
		if len(data) < bloomHeaderBytes || be.Uint32(data) != version || data[8] != murmur {
			return nil
		}
		b := bloomFilter{hashes: int32(be.Uint32(data[4:])), size: int32(be.Uint32(data[9:]))}
		end := bloomHeaderBytes + (int(b.size)+7)/8
		if b.hashes <= 0 || b.hashes > maxHashes || b.size <= 0 || end > len(data) {
			return nil
		}
		b.bits, data = data[bloomHeaderBytes:end], data[end:]
		blooms = append(blooms, b)
	}
	if len(data) > 0 {
		return nil
	}
	return blooms
}

func (f keyFilter) bytes() int {
	size := len(f.min) + len(f.max)
	for _, b := range f.blooms {
		size += len(b.bits) + 48
	}
	return size
}

func (f keyFilter) mayHold(key string) bool {
	if f.max != "" && (key < f.min || key > f.max) {
		return false
	}
	return f.blooms == nil || slices.ContainsFunc(f.blooms, func(b bloomFilter) bool { return b.mayHold(key) })
}

// mayHold seeds each hash with the one before it.
func (b bloomFilter) mayHold(key string) bool {
	var hash uint32
	for range b.hashes {
		hash = murmur2(key, hash)
		bit := int32(hash) % b.size
		if bit = max(bit, -bit); b.bits[bit/8]>>(bit%8)&1 == 0 {
			return false
		}
	}
	return true
}

// murmur2 is 32-bit MurmurHash2, except that Hadoop takes the last few bytes as signed.
func murmur2(data string, seed uint32) uint32 {
	const m = 0x5bd1e995
	h := seed ^ uint32(len(data))
	for ; len(data) >= 4; data = data[4:] {
		k := littleEndianWord(data) * m
		h = h*m ^ (k^k>>24)*m
	}
	if len(data) > 0 {
		for i := range len(data) {
			h ^= uint32(int8(data[i])) << (8 * (len(data) - 1 - i))
		}
		h *= m
	}
	h = (h ^ h>>13) * m
	return h ^ h>>15
}
