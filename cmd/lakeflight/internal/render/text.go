package render

import (
	"bytes"
	"encoding/hex"
	"math"
	"strconv"
	"time"

	"github.com/apache/arrow-go/v18/arrow"
	"github.com/apache/arrow-go/v18/arrow/array"
	"github.com/apache/arrow-go/v18/arrow/decimal128"
)

// appender appends value i of an array to dst. The type is looked at once a batch, not once a value.
type appender func(dst []byte, i int) []byte

// textOf spells non-null values exactly, without quotes. Nested values are JSON.
func textOf(values arrow.Array) appender {
	switch a := values.(type) {
	case *array.String:
		return func(dst []byte, i int) []byte { return append(dst, a.Value(i)...) }
	case *array.Binary:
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
		return func(dst []byte, i int) []byte { return appendDecimal(dst, a.Value(i), scale) }
	case *array.Date32:
		return func(dst []byte, i int) []byte {
			return time.Unix(int64(a.Value(i))*secondsPerDay, 0).UTC().AppendFormat(dst, time.DateOnly)
		}
	case *array.Time64:
		unit := a.DataType().(*arrow.Time64Type).Unit
		return func(dst []byte, i int) []byte {
			return instant(int64(a.Value(i)), unit).AppendFormat(dst, "15:04:05.999999999")
		}
	case *array.Timestamp:
		return timestamps(a)
	case *array.Struct, array.ListLike:
		return jsonOf(values)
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

// appendDecimal places the point among the digits itself: Arrow's ToString goes through a float.
func appendDecimal(dst []byte, n decimal128.Num, scale int) []byte {
	var buf [40]byte
	var digits []byte
	if low := int64(n.LowBits()); n.HighBits() == low>>63 {
		digits = strconv.AppendInt(buf[:0], low, 10)
	} else {
		digits = n.BigInt().Append(buf[:0], 10)
	}
	if digits[0] == '-' {
		dst, digits = append(dst, '-'), digits[1:]
	}
	switch whole := len(digits) - scale; {
	case scale == 0:
		return append(dst, digits...)
	case scale < 0:
		return strconv.AppendInt(append(append(dst, digits...), 'e'), int64(-scale), 10)
	case whole > 0:
		return append(append(append(dst, digits[:whole]...), '.'), digits[whole:]...)
	default:
		dst = append(dst, "0."...)
		for range -whole {
			dst = append(dst, '0')
		}
		return append(dst, digits...)
	}
}

func timestamps(a *array.Timestamp) appender {
	dataType := a.DataType().(*arrow.TimestampType)
	return func(dst []byte, i int) []byte {
		// The time package has a fast path for this layout alone.
		dst = instant(int64(a.Value(i)), dataType.Unit).AppendFormat(dst, time.RFC3339Nano)
		if dataType.TimeZone == "" {
			dst = dst[:len(dst)-len("Z")]
		}
		return dst
	}
}

// instant avoids a count of nanoseconds, which overflows in the year 2262.
func instant(ticks int64, unit arrow.TimeUnit) time.Time {
	tick := int64(unit.Multiplier())
	perSecond := int64(time.Second) / tick
	return time.Unix(ticks/perSecond, ticks%perSecond*tick).UTC()
}
