package paimon

import (
	"encoding/binary"
	"fmt"
	"math"

	"github.com/apache/arrow-go/v18/arrow/decimal128"

	"github.com/lakeflight/lakeflight/internal/column"
)

// keyWidths has the types whose keys in a BTree are little-endian numbers of one size.
var keyWidths = map[root]int{
	typeBoolean: 1, typeTinyInt: 1, typeSmallInt: 2, typeInt: 4, typeDate: 4, typeTime: 4, typeFloat: 4,
	typeBigInt: 8, typeDouble: 8, typeDecimal: 8, typeTimestamp: 8, typeTimestampLocal: 8,
}

func (t *dataType) isIndexable() bool { return t.isText() || keyWidths[t.root] > 0 }

// keyAppender returns a function that adds a BTree's keys to a vector of t's Arrow type.
func keyAppender(v *column.Vector, t *dataType) func(key []byte) error {
	width := keyWidths[t.root]
	return func(key []byte) error {
		if x, ok := decodeKey(key, t, width); !ok || !x.appendTo(v, t) {
			return fmt.Errorf("the BTree has a key of %d bytes that is no %s", len(key), t.name)
		}
		return nil
	}
}

func decodeKey(key []byte, t *dataType, width int) (x value, ok bool) {
	switch {
	case t.isText():
		return value{bytes: key}, true
	case t.root == typeDecimal && t.size > compactDecimal:
		words, fits := column.DecimalFromBigEndian(key)
		return value{decimal: decimal128.New(int64(words[1]), words[0])}, fits
	case t.isTimestamp() && t.size > compactTimestamp && len(key) > width:
		nanos, n := binary.Uvarint(key[width:])
		if n != len(key)-width || nanos >= nanosPerMilli {
			return x, false
		}
		x.nanos, key = int32(nanos), key[:width]
	}
	if len(key) != width {
		return x, false
	}
	var word [8]byte
	copy(word[8-width:], key)
	number := int64(binary.LittleEndian.Uint64(word[:])) >> (64 - 8*width)
	switch t.root {
	case typeFloat:
		x.float = float64(math.Float32frombits(uint32(number)))
	case typeDouble:
		x.float = math.Float64frombits(uint64(number))
	case typeDecimal:
		x.decimal = decimal128.FromI64(number)
	default:
		x.number = number
	}
	return x, true
}
