package paimon

import (
	"bytes"
	"cmp"
	"math"
	"time"

	"github.com/apache/arrow-go/v18/arrow"
	"github.com/apache/arrow-go/v18/arrow/decimal128"

	"github.com/lakeflight/lakeflight/internal/column"
	"github.com/lakeflight/lakeflight/reader/internal/file/decode"
)

const (
	millisPerDay  = 86_400_000
	nanosPerMilli = 1_000_000
)

// value is a scalar as Java holds it. Its type says which of the fields count.
type value struct {
	null bool
	// nanos is what a timestamp has beyond its millisecond.
	nanos int32
	// number is an integer, a boolean, the day of a date, or the millisecond of a time or a timestamp.
	number  int64
	float   float64
	decimal decimal128.Num
	bytes   []byte
}

// valueAt returns a row of a vector of t's Arrow type. It shares the vector's bytes.
func valueAt(v *column.Vector, row int, t *dataType) value {
	switch {
	case v.IsNull(row):
		return value{null: true}
	case t.isText() || t.isBytes():
		return value{bytes: v.Bytes(row)}
	case t.root == typeFloat:
		return value{float: float64(column.Values[float32](v)[row])}
	case t.root == typeDouble:
		return value{float: column.Values[float64](v)[row]}
	case t.root == typeDecimal:
		return value{decimal: v.Decimal(row)}
	case t.root == typeTime:
		return value{number: v.Int(row) / 1000}
	case t.isTimestamp():
		unit := nanosPerUnit(v)
		millis, rest := floorDivide(v.Int(row), nanosPerMilli/unit)
		return value{number: millis, nanos: int32(rest * unit)}
	}
	return value{number: v.Int(row)}
}

func nanosPerUnit(timestamps *column.Vector) int64 {
	return int64(timestamps.Type.(*arrow.TimestampType).Unit.Multiplier())
}

func floorDivide(a, b int64) (quotient, remainder int64) {
	quotient = decode.FloorDiv(a, b)
	return quotient, a - quotient*b
}

// appendTo adds x to a vector of t's Arrow type. It reports false for a timestamp that is out of its range.
func (x value) appendTo(v *column.Vector, t *dataType) bool {
	switch {
	case x.null:
		v.AppendNulls(1)
	case t.isText() || t.isBytes():
		v.AppendBytes(x.bytes)
	case t.root == typeFloat:
		column.Extend[float32](v, 1)[0] = float32(x.float)
	case t.root == typeDouble:
		column.Extend[float64](v, 1)[0] = x.float
	case t.root == typeDecimal:
		v.AppendDecimal(x.decimal)
	case t.root == typeTime:
		v.AppendInt(x.number * 1000)
	case t.isTimestamp():
		unit := nanosPerUnit(v)
		perMilli := nanosPerMilli / unit
		if limit := math.MaxInt64 / perMilli; x.number >= limit || x.number < -limit {
			return false
		}
		v.AppendInt(x.number*perMilli + int64(x.nanos)/unit)
	default:
		v.AppendInt(x.number)
	}
	return true
}

func (x value) time() time.Time { return time.UnixMilli(x.number).Add(time.Duration(x.nanos)).UTC() }

// compareValues orders two values of one type as Java does: null first, -0 below 0, and NaN last.
func compareValues(a, b value) int {
	if a.null || b.null {
		return cmp.Compare(truth(b.null), truth(a.null))
	}
	if a.number != b.number {
		return cmp.Compare(a.number, b.number)
	}
	return cmp.Or(bytes.Compare(a.bytes, b.bytes), cmp.Compare(a.nanos, b.nanos), a.decimal.Cmp(b.decimal),
		cmp.Compare(column.FloatOrder(a.float), column.FloatOrder(b.float)))
}

func truth(b bool) int64 { return int64(column.Flag(b)) }
