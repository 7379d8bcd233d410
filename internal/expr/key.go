package expr

import (
	"encoding/binary"
	"math"
	"unsafe"

	"github.com/apache/arrow-go/v18/arrow"
	"github.com/apache/arrow-go/v18/arrow/array"
	"github.com/apache/arrow-go/v18/arrow/decimal128"

	"github.com/lakeflight/lakeflight/internal/column"
)

// key is a value in a form on which Go's own operators give SQL's order. Strings, bytes and wide
// decimals have string keys, and every other scalar an int64, so each loop is needed only twice.
type key interface{ int64 | string }

const nanKey = math.MaxInt64

// floatKey makes both zeros equal, and all NaNs equal and greatest.
func floatKey(f float64) int64 {
	if math.IsNaN(f) {
		return nanKey
	}
	bits := int64(math.Float64bits(f))
	sign := bits >> 63
	return (bits&math.MaxInt64 ^ sign) - sign
}

func floatOfKey(k int64) float64 {
	switch {
	case k == nanKey:
		return math.NaN()
	case k < 0:
		return -math.Float64frombits(uint64(-k))
	}
	return math.Float64frombits(uint64(k))
}

const wideKeyBytes = 16

// appendWideKey writes big-endian with the sign bit flipped, so that bytes order as numbers do.
func appendWideKey(dst []byte, n decimal128.Num) []byte {
	dst = binary.BigEndian.AppendUint64(dst, uint64(n.HighBits())^1<<63)
	return binary.BigEndian.AppendUint64(dst, n.LowBits())
}

func decimalOfKey(k string) decimal128.Num {
	b := []byte(k)
	return decimal128.New(int64(binary.BigEndian.Uint64(b)^1<<63), binary.BigEndian.Uint64(b[8:]))
}

// readKeys returns the keys of n rows from start; those of null rows are arbitrary. The result may
// share memory with the array or with *buffer, which is grown if need be.
func readKeys[K key](a arrow.Array, start, n int, buffer *[]K) []K {
	if ints, ok := any(buffer).(*[]int64); ok {
		return any(readInts(a, start, n, ints)).([]K)
	}
	return any(readStrings(a, start, sized(any(buffer).(*[]string), n))).([]K)
}

func sized[K key](buffer *[]K, n int) []K {
	if cap(*buffer) < n {
		*buffer = make([]K, n)
	}
	return (*buffer)[:n]
}

func readInts(a arrow.Array, start, n int, buffer *[]int64) []int64 {
	data := a.Data()
	id := a.DataType().ID()
	if id == arrow.INT64 || id == arrow.TIME64 || id == arrow.TIMESTAMP {
		return arrow.GetValues[int64](data, 1)[start : start+n]
	}
	keys := sized(buffer, n)
	switch id {
	case arrow.BOOL:
		bools := a.(*array.Boolean)
		for i := range keys {
			keys[i] = int64(bit(bools.Value(start + i)))
		}
	case arrow.INT8:
		widen(keys, arrow.GetValues[int8](data, 1)[start:])
	case arrow.INT16:
		widen(keys, arrow.GetValues[int16](data, 1)[start:])
	case arrow.INT32, arrow.DATE32:
		widen(keys, arrow.GetValues[int32](data, 1)[start:])
	case arrow.FLOAT32:
		floatKeys(keys, arrow.GetValues[float32](data, 1)[start:])
	case arrow.FLOAT64:
		floatKeys(keys, arrow.GetValues[float64](data, 1)[start:])
	case arrow.DECIMAL128:
		for i, v := range arrow.GetValues[decimal128.Num](data, 1)[start : start+n] {
			// A loose bound may pass the precision. Saturating keeps its order.
			if keys[i] = int64(v.LowBits()); keys[i]>>63 != v.HighBits() {
				keys[i] = v.HighBits()>>63 ^ math.MaxInt64
			}
		}
	default:
		panic("expr: cannot compare values of type " + a.DataType().String())
	}
	return keys
}

func widen[T int8 | int16 | int32](keys []int64, values []T) {
	for i, v := range values[:len(keys)] {
		keys[i] = int64(v)
	}
}

func floatKeys[T float32 | float64](keys []int64, values []T) {
	for i, v := range values[:len(keys)] {
		keys[i] = floatKey(float64(v))
	}
}

func readStrings(a arrow.Array, start int, keys []string) []string {
	if len(keys) == 0 {
		return keys // an empty array may have no buffers
	}
	data := a.Data()
	if a.DataType().ID() == arrow.DECIMAL128 {
		bytes := make([]byte, 0, wideKeyBytes*len(keys))
		for _, v := range arrow.GetValues[decimal128.Num](data, 1)[start : start+len(keys)] {
			bytes = appendWideKey(bytes, v)
		}
		text := view(bytes)
		for i := range keys {
			keys[i] = text[i*wideKeyBytes:][:wideKeyBytes]
		}
		return keys
	}
	var text string
	if values := data.Buffers()[2]; values != nil {
		text = view(values.Bytes())
	}
	offsets := arrow.GetOffsets[int32](data, 1)[start:]
	for i := range keys {
		keys[i] = text[offsets[i]:offsets[i+1]]
	}
	return keys
}

// view returns bytes that will not change as a string, without a copy.
func view(bytes []byte) string { return unsafe.String(unsafe.SliceData(bytes), len(bytes)) }

// arrayOfKeys is the inverse of readKeys.
func arrayOfKeys[K key](s scalar, keys []K) arrow.Array {
	values := column.New(s.typ)
	for _, k := range keys {
		appendKey(values, k)
	}
	return values.Array()
}

// appendKey adds the value that a key stands for.
func appendKey[K key](values *column.Vector, k K) {
	text, isText := any(k).(string)
	n, _ := any(k).(int64)
	switch id := values.Type.ID(); {
	case id == arrow.FLOAT32:
		column.Extend[float32](values, 1)[0] = float32(floatOfKey(n))
	case id == arrow.FLOAT64:
		column.Extend[float64](values, 1)[0] = floatOfKey(n)
	case id == arrow.DECIMAL128 && isText:
		values.AppendDecimal(decimalOfKey(text))
	case id == arrow.DECIMAL128:
		values.AppendDecimal(decimal128.FromI64(n))
	case isText:
		values.AppendBytes([]byte(text))
	default:
		values.AppendInt(n)
	}
}
