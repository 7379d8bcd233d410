package paimon

import (
	"math"
	"slices"

	"github.com/lakeflight/lakeflight/internal/column"
	"github.com/lakeflight/lakeflight/internal/plan"
)

// maxProbedKeys bounds the keys that are placed one by one. More are in nearly every file.
const maxProbedKeys = 1 << 16

// keyProbe tells which files of a source can hold any of a call's keys.
type keyProbe struct {
	// Each of these says that the call gives the columns for it.
	byPartition, byBucket, byRange bool
	fields                         []field
	// keys ascend, if byRange.
	keys []probedKey
	// places holds the keys of each partition and bucket. assigned has the bucket counts for which it is filled in.
	places   map[keyPlace][][]value
	assigned map[int]bool
}

type probedKey struct {
	values    []value
	partition string
	hash      int64
}

type keyPlace struct {
	partition       string
	bucket, buckets int
}

// newKeyProbe returns nil unless the wanted rows have few keys, or few bucket keys.
func newKeyProbe(s *source, wanted plan.Wanted) *keyProbe {
	p := &keyProbe{places: map[keyPlace][][]value{}, assigned: map[int]bool{}}
	var vectors, partitions []*column.Vector
	ask := func(fields []field) bool {
		if len(fields) == 0 {
			return false
		}
		names := column.Names(arrowFields(fields))
		if vectors = wanted.Keys(slices.Concat(names, s.current.partitionKeys), maxProbedKeys); vectors == nil {
			vectors = wanted.Keys(names, maxProbedKeys)
		}
		if vectors != nil {
			vectors, partitions = vectors[:len(fields)], vectors[len(fields):]
		}
		return vectors != nil
	}
	fields := s.key
	if p.byRange = ask(fields); !p.byRange {
		if s.buckets == nil || !ask(s.buckets.key) {
			return nil
		}
		fields = s.buckets.key
	}
	p.fields = fields
	var hashed []int
	if s.buckets != nil {
		for _, f := range s.buckets.key {
			hashed = append(hashed, indexByID(fields, f.ID))
		}
		p.byBucket = !slices.Contains(hashed, -1)
	}
	var partitionKeys *column.Vector
	if p.byPartition = len(partitions) > 0; p.byPartition {
		partitionKeys = column.Keys(partitions)
		defer column.Free(partitionKeys)
	}
	var scratch []byte
	bucketKey := make([]value, len(hashed))
	for row := range vectors[0].Len {
		key := probedKey{values: make([]value, len(fields))}
		for i, f := range fields {
			x := valueAt(vectors[i], row, f.Type)
			if f.Type.isFloat() && !x.null && (x.float == 0 || math.IsNaN(x.float)) {
				return nil // each stands for several patterns of bits
			}
			key.values[i] = x
		}
		if slices.ContainsFunc(key.values, func(x value) bool { return x.null }) {
			continue
		}
		if p.byPartition {
			key.partition = string(partitionKeys.Bytes(row))
		}
		if p.byBucket {
			for i, at := range hashed {
				bucketKey[i] = key.values[at]
			}
			key.hash = s.buckets.hash(bucketKey, &scratch)
		}
		p.keys = append(p.keys, key)
	}
	if p.byRange {
		slices.SortFunc(p.keys, func(a, b probedKey) int { return compareRows(a.values, b.values) })
	}
	return p
}

// readsAsWritten reports whether the file gives back the very keys that its writer hashed and sorted. ORC
// drops the spaces that pad a CHAR, and shifts an instant by the writer's time zone.
func (f *liveFile) readsAsWritten(key []field) bool {
	return !f.isORC() || !slices.ContainsFunc(key, func(k field) bool { return k.Type.root == typeChar || k.Type.root == typeTimestampLocal })
}

// exactRange reports whether the first and the last key are sure to be exact in their first n columns.
func (f *liveFile) exactRange(n int) bool {
	for i, k := range f.from.key[:n] {
		if f.mayMisrecord(k.Type) || k.Type.isTimestamp() && k.Type.size > compactTimestamp && (f.first[i].nanos == 0 || f.last[i].nanos == 0) {
			return false
		}
	}
	return true
}

func (p *keyProbe) mayHold(f *liveFile) bool {
	if !f.readsAsWritten(p.fields) {
		return true
	}
	// The count is the file's own, since a partition keeps its count when the table's changes.
	place := keyPlace{buckets: 1}
	if p.byBucket && f.bucket >= 0 && f.bucket < f.totalBuckets && f.from.bucketTrust().covers(f) {
		place.bucket, place.buckets = f.bucket, f.totalBuckets
	}
	if p.byPartition {
		place.partition = f.partition.key
	}
	if !p.assigned[place.buckets] {
		p.assigned[place.buckets] = true
		for _, key := range p.keys {
			at := keyPlace{key.partition, bucketOf(key.hash, place.buckets), place.buckets}
			p.places[at] = append(p.places[at], key.values)
		}
	}
	keys := p.places[place]
	if !p.byRange || !f.exactRange(len(f.first)) {
		return len(keys) > 0
	}
	next, _ := slices.BinarySearchFunc(keys, f.first, compareRows)
	return next < len(keys) && compareRows(keys[next], f.last) <= 0
}
