package render

import (
	"bytes"
	"encoding/hex"
	"math"
	"strconv"
	"time"

	"github.com/apache/arrow-go/v18/arrow"
	"github.com/apache/arrow-go/v18/arrow/array"

	columns "github.com/lakeflight/lakeflight/internal/column"
)

// appender appends value i of an array to dst. The type is looked at once a batch, not once a value.
type appender func(dst []byte, i int) []byte

// textOf formats non-null values exactly, without quotes. Nested values are JSON.
func textOf(values arrow.Array, field arrow.Field) appender {
	switch a := values.(type) {
	case *array.String:
		return func(dst []byte, i int) []byte { return append(dst, a.Value(i)...) }
	case *array.Binary:
		if columns.Marked(field, columns.MarkUUID) {
			return func(dst []byte, i int) []byte { return columns.AppendUUID(dst, a.Value(i)) }
		}
		return func(dst []byte, i int) []byte { return hex.AppendEncode(dst, a.Value(i)) }
	case *array.Boolean:
		return func(dst []byte, i int) []byte { return strconv.AppendBool(dst, a.Value(i)) }
	case *array.Int8:
		return integers(a.Int8Values())
	case *array.Int16:
		return integers(a.Int16Values())
	case *array.Int32:
		return integers(a.Int32Values())
	case *array.Int64:
		return integers(a.Int64Values())
	case *array.Float32:
		return func(dst []byte, i int) []byte { return appendFloat(dst, float64(a.Value(i)), 32) }
	case *array.Float64:
		return func(dst []byte, i int) []byte { return appendFloat(dst, a.Value(i), 64) }
	case *array.Decimal128:
		scale := int(a.DataType().(*arrow.Decimal128Type).Scale)
		return func(dst []byte, i int) []byte { return columns.AppendPlainDecimal(dst, a.Value(i), scale) }
	case *array.Date32:
		return func(dst []byte, i int) []byte {
			return time.Unix(int64(a.Value(i))*secondsPerDay, 0).UTC().AppendFormat(dst, time.DateOnly)
		}
	case *array.Time64:
		unit := a.DataType().(*arrow.Time64Type).Unit
		return func(dst []byte, i int) []byte {
			return arrow.Timestamp(a.Value(i)).ToTime(unit).AppendFormat(dst, "15:04:05.999999999")
		}
	case *array.Timestamp:
		return timestamps(a)
	case *array.Struct, array.ListLike:
		return jsonOf(values, field)
	}
	return func(dst []byte, i int) []byte { return append(dst, values.ValueStr(i)...) }
}

const secondsPerDay = 24 * 60 * 60

func integers[T int8 | int16 | int32 | int64](values []T) appender {
	return func(dst []byte, i int) []byte { return strconv.AppendInt(dst, int64(values[i]), 10) }
}

// appendFloat writes the shortest digits that read back as f, and never what reads as an integer.
func appendFloat(dst []byte, f float64, bits int) []byte {
	switch size := math.Abs(f); {
	case math.IsNaN(f):
		return append(dst, "NaN"...)
	case math.IsInf(f, 1):
		return append(dst, "Infinity"...)
	case math.IsInf(f, -1):
		return append(dst, "-Infinity"...)
	case size != 0 && (size < 1e-6 || size >= 1e21):
		return strconv.AppendFloat(dst, f, 'e', -1, bits)
	}
	start := len(dst)
	dst = strconv.AppendFloat(dst, f, 'f', -1, bits)
	if bytes.IndexByte(dst[start:], '.') < 0 {
		dst = append(dst, ".0"...)
	}
	return dst
}

func timestamps(a *array.Timestamp) appender {
	dataType := a.DataType().(*arrow.TimestampType)
	return func(dst []byte, i int) []byte {
		// The time package has a fast path for this layout alone.
		dst = a.Value(i).ToTime(dataType.Unit).AppendFormat(dst, time.RFC3339Nano)
		if dataType.TimeZone == "" {
			dst = dst[:len(dst)-len("Z")]
		}
		return dst
	}
}
