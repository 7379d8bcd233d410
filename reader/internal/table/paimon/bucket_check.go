package paimon

import (
	"math"
	"slices"
	"strings"
	"unicode/utf8"
)

// leastEvidence is in bits: another hash function would put the checked keys in the same buckets once in 2^24 times.
const leastEvidence = 24

// bucketTrust says whose files lie in the buckets that we compute. pypaimon 1.3, for one, hashes by MD5.
type bucketTrust struct{ java, others bool }

func (t bucketTrust) covers(f *liveFile) bool { return t.others || t.java && !f.foreign }

// checkBuckets hashes the keys that the files' statistics give. One key in the wrong bucket discredits all files, since
// others may agree by chance and compactions leave keys where they are. Writers other than Java's must also show enough
// keys in the right bucket.
func (s *source) checkBuckets(files []*liveFile) bucketTrust {
	var scratch []byte
	var evidence float64
	counted := map[int64]bool{}
	for _, f := range files {
		if f.bucket < 0 || f.bucket >= f.totalBuckets {
			continue
		}
		for _, key := range f.boundingKeys(s.buckets.key) {
			hash := s.buckets.hash(key, &scratch)
			if bucketOf(hash, f.totalBuckets) != f.bucket {
				return bucketTrust{}
			}
			if f.foreign && evidence < leastEvidence && !counted[hash] {
				counted[hash], evidence = true, evidence+math.Log2(float64(f.totalBuckets))
			}
		}
	}
	return bucketTrust{java: true, others: evidence >= leastEvidence}
}

// boundingKeys returns up to two combinations of values that some rows of the file have in these columns.
func (f *liveFile) boundingKeys(fields []field) [][]value {
	keys := [][]value{make([]value, len(fields)), make([]value, len(fields))}
	for i, wanted := range fields {
		if at := indexByID(f.from.key, wanted.ID); at >= 0 {
			keys[0][i], keys[1][i] = f.first[at], f.last[at]
			continue
		}
		ends, ok := f.recordedEnds(wanted.ID)
		// Statistics bound each column by itself, and cut text short.
		const cutLength = 16
		if !ok || len(fields) > 1 && compareValues(ends[0], ends[1]) != 0 ||
			len(ends[0].bytes)+len(ends[1].bytes) > 0 && (f.schema.customTruncation || max(utf8.RuneCount(ends[0].bytes), utf8.RuneCount(ends[1].bytes)) >= cutLength) {
			return nil
		}
		keys[0][i], keys[1][i] = ends[0], ends[1]
	}
	return slices.DeleteFunc(keys, func(key []value) bool { return slices.ContainsFunc(key, func(x value) bool { return x.null }) })
}

// cutsStatistics reports whether the options cut the bounds of text at a length of their own.
func (o options) cutsStatistics() bool {
	for name := range o {
		if strings.Contains(name, ".stats-mode") && strings.Contains(o.choice(name, ""), "truncate") {
			return true
		}
	}
	return false
}
