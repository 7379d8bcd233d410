package iceberg

import (
	"encoding/binary"
	"math"
	"slices"
	"time"

	"github.com/apache/arrow-go/v18/arrow"
	"github.com/apache/arrow-go/v18/arrow/decimal128"
	"github.com/twmb/murmur3"

	"github.com/lakeflight/lakeflight/internal/column"
	"github.com/lakeflight/lakeflight/reader/internal/file/decode"
	"github.com/lakeflight/lakeflight/reader/internal/table"
)

// bucketHash returns what the bucket transform divides, or false for a type that it does not take.
func bucketHash(v *column.Vector, row int) (int64, bool) {
	var buffer [16]byte
	var data []byte
	switch t := v.Type.(type) {
	case *arrow.StringType, *arrow.BinaryType:
		data = v.Bytes(row)
	case *arrow.Int32Type, *arrow.Int64Type, *arrow.Date32Type, *arrow.Time64Type:
		data = binary.LittleEndian.AppendUint64(buffer[:0], uint64(v.Int(row)))
	case *arrow.TimestampType:
		micros := decode.FloorDiv(v.Int(row), int64(time.Microsecond/t.Unit.Multiplier()))
		data = binary.LittleEndian.AppendUint64(buffer[:0], uint64(micros))
	case *arrow.Decimal128Type:
		words := column.Values[[2]uint64](v)[row]
		data = table.MinimalBytes(binary.BigEndian.AppendUint64(binary.BigEndian.AppendUint64(buffer[:0], words[1]), words[0]))
	default:
		return 0, false
	}
	return int64(murmur3.Sum32(data) & math.MaxInt32), true
}

// keepsNulls reports whether a transform is known to give null for null, and for nothing else.
func (f partitionField) keepsNulls() bool {
	return slices.Contains([]string{"bucket", "truncate", "year", "month", "day", "hour"}, f.kind)
}

// sourceRange returns two values of type t between which all those lie that have a partition value, or nil.
func (f partitionField) sourceRange(values *column.Vector, row int, t arrow.DataType) *column.Vector {
	isInteger := values.Type.ID() == arrow.DATE32 || arrow.IsSignedInteger(values.Type.ID())
	switch {
	case f.kind == "truncate" && f.parameter > 0:
		return truncatedRange(values, row, f.parameter, t)
	case isInteger && values.Width == 4:
		return periodRange(f.kind, values.Int(row), t)
	}
	return nil
}

func integerRange(t arrow.DataType, low, high int64) *column.Vector {
	v := column.New(t)
	v.AppendInt(low)
	v.AppendInt(high)
	return v
}

func truncatedRange(values *column.Vector, row int, width int64, t arrow.DataType) *column.Vector {
	switch stored := values.Type.ID(); {
	case arrow.IsSignedInteger(stored) && arrow.IsSignedInteger(t.ID()):
		// Near the least integer Java's subtraction wraps around, to near the greatest.
		low := values.Int(row)
		if low > math.MaxInt64-width || low > math.MaxInt32-width && (low <= math.MaxInt32 || t.ID() == arrow.INT32) {
			return nil
		}
		return integerRange(t, low, low+width-1)
	case stored == arrow.DECIMAL128 && t.ID() == stored:
		v, low := column.New(t), values.Decimal(row)
		v.AppendDecimal(low)
		v.AppendDecimal(low.Add(decimal128.FromI64(width - 1)))
		return v
	case arrow.IsBaseBinary(stored) && arrow.IsBaseBinary(t.ID()):
		v, prefix := column.New(t), values.Bytes(row)
		v.AppendBytes(prefix)
		if int64(len(prefix)) < width {
			v.AppendBytes(prefix) // nothing was cut off
		} else if above := successor(prefix); above != nil {
			v.AppendBytes(above)
		} else {
			v.AppendNulls(1)
		}
		return v
	}
	return nil
}

// successor returns bytes that sort after all which start with prefix, or nil.
func successor(prefix []byte) []byte {
	for i := len(prefix) - 1; i >= 0; i-- {
		if prefix[i] < math.MaxUint8 {
			return append(prefix[:i:i], prefix[i]+1)
		}
	}
	return nil
}

// periodRange takes a count of years, months, days or hours since 1970.
func periodRange(kind string, n int64, t arrow.DataType) *column.Vector {
	first := n
	if n <= 0 {
		first-- // releases before 0.11 put times before 1970 into the next period
	}
	start, ok := periodStart(kind, first)
	end, _ := periodStart(kind, n+1)
	if !ok {
		return nil
	}
	switch t := t.(type) {
	case *arrow.Date32Type:
		if low, high := decode.FloorDiv(start, secondsPerDay), decode.FloorDiv(end-1, secondsPerDay); low >= math.MinInt32 && high <= math.MaxInt32 {
			return integerRange(t, low, high)
		}
	case *arrow.TimestampType:
		if perSecond := int64(time.Second / t.Unit.Multiplier()); start > math.MinInt64/perSecond && end < math.MaxInt64/perSecond {
			return integerRange(t, start*perSecond, end*perSecond-1)
		}
	}
	return nil
}

// periodStart returns the second at which a period starts.
func periodStart(kind string, n int64) (int64, bool) {
	switch kind {
	case "year":
		return time.Date(1970+int(n), time.January, 1, 0, 0, 0, 0, time.UTC).Unix(), true
	case "month":
		return time.Date(1970, time.January+time.Month(n), 1, 0, 0, 0, 0, time.UTC).Unix(), true
	case "day":
		return n * secondsPerDay, true
	case "hour":
		return n * 60 * 60, true
	}
	return 0, false
}
