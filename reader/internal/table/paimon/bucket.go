package paimon

import (
	"context"
	"slices"

	"github.com/twmb/murmur3"
)

// bucketing is how a table with a fixed number of buckets picks the one for a row.
type bucketing struct {
	key []field
	// modulo says that the key is one integer, which is its own hash.
	modulo bool
}

// findBucketing returns nil unless a key's bucket can be worked out.
func (s *source) findBucketing(ctx context.Context) *bucketing {
	// Rows stay where the first schema put them, even once a compaction has rewritten them under another.
	first, err := s.schema(ctx, s.schemaFiles[0].id)
	if err != nil {
		return nil
	}
	read, err := s.schema(ctx, s.schemaID)
	if err != nil {
		return nil
	}
	names := read.options.list("bucket-key")
	if len(names) == 0 {
		names = read.trimmedKey()
	}
	b := &bucketing{key: read.named(names)}
	count, err := read.options.number("bucket", -1)
	if err != nil || count <= 0 && count != postponed || len(names) == 0 || len(b.key) != len(names) {
		return nil
	}
	for _, f := range b.key {
		if at := indexByID(first.fields, f.ID); at < 0 || !sameKey(first.fields[at], f) || len(f.Type.members) > 0 {
			return nil
		}
	}
	function := read.options.choice("bucket-function.type", "default")
	b.modulo = function == "mod" && len(b.key) == 1 && b.key[0].Type.isInteger()
	if !b.modulo && function != "default" || slices.ContainsFunc(names, func(name string) bool { return slices.Contains(read.partitionKeys, name) }) {
		return nil
	}
	return b
}

// hash returns a number whose remainder, from 0 up, is the bucket of a key without nulls.
func (b *bucketing) hash(key []value, scratch *[]byte) int64 {
	if b.modulo {
		return key[0].number
	}
	const seed = 42
	*scratch = encodeRow(*scratch, key, b.key)
	hash := int64(int32(murmur3.SeedSum32(seed, *scratch)))
	return max(hash, -hash)
}

func bucketOf(hash int64, buckets int) int {
	_, bucket := floorDivide(hash, int64(buckets))
	return int(bucket)
}
