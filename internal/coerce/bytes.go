package coerce

import (
	"math"

	"github.com/apache/arrow-go/v18/arrow"
	"github.com/apache/arrow-go/v18/arrow/array"

	"github.com/lakeflight/lakeflight/internal/fault"
)

// maxExpandedBytes bounds dictionaries and views, in which a small message can name one long value
// millions of times.
const maxExpandedBytes = 256 << 20

// toBytes lays out strings or binaries, dictionary-encoded or not, with 32-bit offsets.
func toBytes(keys arrow.Array, to arrow.DataType) (arrow.Array, error) {
	var (
		valid validity
		value func(row int) []byte
		limit = math.MaxInt32
	)
	if d, ok := keys.(*array.Dictionary); ok {
		var indices []int64
		indices, valid = entriesOf(d)
		entry := bytesReader(d.Dictionary())
		value, limit = func(row int) []byte { return entry(int(indices[row])) }, maxExpandedBytes
	} else {
		valid, value = validityOf(keys), bytesReader(keys)
		if _, ok := keys.(array.ViewLike); ok {
			limit = maxExpandedBytes
		}
	}

	offsets, size := make([]int32, keys.Len()+1), 0
	for i := range keys.Len() {
		if valid.has(i) {
			if size += len(value(i)); size > limit {
				return nil, fault.New(fault.Exhausted, "the batch expands to more than %d MiB; send smaller ones", limit>>20)
			}
		}
		offsets[i+1] = int32(size)
	}
	contents := make([]byte, 0, size)
	for i := range keys.Len() {
		if valid.has(i) {
			contents = append(contents, value(i)...)
		}
	}
	return valid.finish(to, arrow.GetBytes(offsets), contents), nil
}

func bytesReader(a arrow.Array) func(row int) []byte {
	switch a.DataType().ID() {
	case arrow.STRING, arrow.BINARY:
		return retype(a.Data(), arrow.BinaryTypes.Binary).(*array.Binary).Value
	case arrow.LARGE_STRING, arrow.LARGE_BINARY:
		return retype(a.Data(), arrow.BinaryTypes.LargeBinary).(*array.LargeBinary).Value
	case arrow.STRING_VIEW, arrow.BINARY_VIEW:
		return retype(a.Data(), arrow.BinaryTypes.BinaryView).(*array.BinaryView).Value
	case arrow.EXTENSION:
		return bytesReader(a.(array.ExtensionArray).Storage())
	}
	return a.(*array.FixedSizeBinary).Value
}
