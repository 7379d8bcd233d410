package flightsql

import (
	"encoding/hex"
	"fmt"
	"math"
	"strconv"
	"strings"
	"time"
	"unicode/utf8"

	"github.com/apache/arrow-go/v18/arrow"
	"github.com/apache/arrow-go/v18/arrow/array"
	"github.com/apache/arrow-go/v18/arrow/extensions"

	"github.com/lakeflight/lakeflight/internal/coerce"
	"github.com/lakeflight/lakeflight/internal/fault"
)

// speller appends row i of an array as one literal, so that a parameter means just what that literal would.
type speller func(dst []byte, i int) []byte

func (c *call) tooManyParameters() error {
	return fault.New(fault.Exhausted, "there are more than %d parameter values; use a lookup (DoExchange), or raise --max-filter-terms",
		c.engine.Env.MaxFilterTerms)
}

// addParameters appends a client's batch to the handle.
func (c *call) addParameters(batch arrow.RecordBatch) error {
	h, env := &c.handle, c.engine.Env
	switch rows := batch.NumRows(); {
	case int(batch.NumCols()) != c.Parameters:
		return fault.New(fault.Invalid, "the statement has %d parameters, and %d were given", c.Parameters, batch.NumCols())
	case c.Parameters == 0:
		return nil
	case rows < 0 || rows > env.MaxFilterTerms/batch.NumCols()-int64(*h.Sets):
		return c.tooManyParameters()
	}
	spellers := make([]speller, batch.NumCols())
	for i, values := range batch.Columns() {
		if err := coerce.Validate(values); err != nil {
			return fmt.Errorf("parameter %d: %w", i+1, err)
		} else if spellers[i] = spellerOf(values); spellers[i] == nil {
			return fault.New(fault.Invalid, "parameter %d: values of type %.200s cannot be parameters", i+1, values.DataType())
		}
	}
	for row := range int(batch.NumRows()) {
		for _, spell := range spellers {
			if len(h.values) > 0 {
				h.values = append(h.values, ',')
			}
			if h.values = spell(h.values, row); int64(len(h.values)) > env.MaxRequestBytes {
				return fault.New(fault.Exhausted, "the parameters are past the limit of %d bytes; use a lookup (DoExchange), or raise --max-request-bytes",
					env.MaxRequestBytes)
			}
		}
	}
	*h.Sets += int(batch.NumRows())
	return nil
}

// spellerOf returns nil for a type that no literal has.
func spellerOf(values arrow.Array) speller {
	spell := valueSpeller(values)
	if spell == nil {
		return nil
	}
	return func(dst []byte, i int) []byte {
		if values.IsNull(i) {
			return append(dst, "NULL"...)
		}
		return spell(dst, i)
	}
}

func valueSpeller(values arrow.Array) speller {
	switch a := values.(type) {
	case *array.Null:
		return func(dst []byte, _ int) []byte { return append(dst, "NULL"...) }
	case *array.Dictionary:
		if entries := spellerOf(a.Dictionary()); entries != nil {
			return func(dst []byte, i int) []byte { return entries(dst, a.GetValueIndex(i)) }
		}
	case *array.Boolean, *array.Int8, *array.Int16, *array.Int32, *array.Int64, *array.Uint8, *array.Uint16, *array.Uint32, *array.Uint64:
		return func(dst []byte, i int) []byte { return append(dst, values.ValueStr(i)...) }
	case *array.Float16:
		return func(dst []byte, i int) []byte { return appendFloat(dst, float64(a.Value(i).Float32())) }
	case *array.Float32:
		return func(dst []byte, i int) []byte { return appendFloat(dst, float64(a.Value(i))) }
	case *array.Float64:
		return func(dst []byte, i int) []byte { return appendFloat(dst, a.Value(i)) }
	case *array.Decimal32:
		return decimalSpeller(a, func(i int) any { return int32(a.Value(i)) })
	case *array.Decimal64:
		return decimalSpeller(a, func(i int) any { return int64(a.Value(i)) })
	case *array.Decimal128:
		return decimalSpeller(a, func(i int) any { return a.Value(i).BigInt() })
	case *array.Decimal256:
		return decimalSpeller(a, func(i int) any { return a.Value(i).BigInt() })
	case *extensions.UUIDArray:
		return func(dst []byte, i int) []byte { return appendString(append(dst, "UUID"...), a.ValueStr(i)) }
	case interface{ Value(int) string }:
		return func(dst []byte, i int) []byte { return appendString(dst, a.Value(i)) }
	case interface{ Value(int) []byte }:
		return func(dst []byte, i int) []byte { return appendHex(dst, a.Value(i)) }
	default:
		return timeSpeller(values)
	}
	return nil
}

func decimalSpeller(values arrow.Array, unscaled func(i int) any) speller {
	scale := int64(values.DataType().(arrow.DecimalType).GetScale())
	return func(dst []byte, i int) []byte { return fmt.Appendf(dst, "%de%d", unscaled(i), -scale) }
}

func appendString(dst []byte, text string) []byte {
	if !utf8.ValidString(text) {
		return appendHex(dst, []byte(text))
	}
	return append(append(append(dst, '\''), strings.ReplaceAll(text, "'", "''")...), '\'')
}

func appendHex(dst, value []byte) []byte {
	return append(hex.AppendEncode(append(dst, "X'"...), value), '\'')
}

func appendFloat(dst []byte, f float64) []byte {
	switch {
	case math.IsNaN(f) || math.IsInf(f, 0):
		return appendString(dst, strconv.FormatFloat(f, 'g', -1, 64))
	case math.Abs(f) >= 1<<53 && math.Abs(f) < 1e38: // the shortest digits would be those of another integer
		return strconv.AppendFloat(dst, f, 'f', 0, 64)
	}
	return strconv.AppendFloat(dst, f, 'g', -1, 64)
}

func timeSpeller(values arrow.Array) speller {
	const secondsPerDay = 24 * 60 * 60
	switch a := values.(type) {
	case *array.Date32:
		return func(dst []byte, i int) []byte {
			return appendTimestamp(dst, int64(a.Value(i))*secondsPerDay, arrow.Second, "")
		}
	case *array.Date64:
		return func(dst []byte, i int) []byte { return appendTimestamp(dst, int64(a.Value(i)), arrow.Millisecond, "") }
	case *array.Timestamp:
		t, zone := a.DataType().(*arrow.TimestampType), ""
		if t.TimeZone != "" {
			zone = "Z"
		}
		return func(dst []byte, i int) []byte { return appendTimestamp(dst, int64(a.Value(i)), t.Unit, zone) }
	case *array.Time32:
		return func(dst []byte, i int) []byte {
			return appendTime(dst, int64(a.Value(i)), a.DataType().(*arrow.Time32Type).Unit)
		}
	case *array.Time64:
		return func(dst []byte, i int) []byte {
			return appendTime(dst, int64(a.Value(i)), a.DataType().(*arrow.Time64Type).Unit)
		}
	}
	return nil
}

// split returns the whole seconds in a count of units, and the nanoseconds left over.
func split(count int64, unit arrow.TimeUnit) (seconds, nanos int64) {
	perSecond := int64(time.Second / unit.Multiplier())
	return count / perSecond, count % perSecond * int64(unit.Multiplier())
}

func appendTimestamp(dst []byte, count int64, unit arrow.TimeUnit, zone string) []byte {
	const farthest = 1 << 48 // in the year 8,921,556, past the values of any column
	seconds, nanos := split(count, unit)
	moment := time.Unix(min(max(seconds, -farthest), farthest), nanos).UTC()
	if dst = append(dst, "TIMESTAMP'"...); moment.Year() > 9999 {
		dst = append(dst, '+')
	}
	return append(append(moment.AppendFormat(dst, "2006-01-02 15:04:05.999999999"), zone...), '\'')
}

// appendTime does not wrap a value that lies outside the day, so the parser refuses it.
func appendTime(dst []byte, count int64, unit arrow.TimeUnit) []byte {
	seconds, nanos := split(count, unit)
	return fmt.Appendf(dst, "TIME'%02d:%02d:%02d.%09d'", seconds/3600, seconds/60%60, seconds%60, nanos)
}
