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
	for i, values := range batch.Columns() {
		if err := coerce.Validate(values); err != nil {
			return fmt.Errorf("parameter %d: %w", i+1, err)
		} else if !hasLiterals(values.DataType()) {
			return fault.New(fault.Invalid, "parameter %d: values of type %.200s cannot be parameters", i+1, values.DataType())
		}
	}
	for row := range int(batch.NumRows()) {
		for _, values := range batch.Columns() {
			if len(h.values) > 0 {
				h.values = append(h.values, ',')
			}
			if h.values = appendLiteral(h.values, values, row); int64(len(h.values)) > env.MaxRequestBytes {
				return fault.New(fault.Exhausted, "the parameters are past the limit of %d bytes; use a lookup (DoExchange), or raise --max-request-bytes",
					env.MaxRequestBytes)
			}
		}
	}
	*h.Sets += int(batch.NumRows())
	return nil
}

// hasLiterals reports whether SQL can write the values of a type that coerce.Validate accepts.
func hasLiterals(t arrow.DataType) bool {
	if dictionary, ok := t.(*arrow.DictionaryType); ok {
		t = dictionary.ValueType
	}
	return t.ID() != arrow.DURATION
}

// appendLiteral writes row i of an array as SQL, so that a parameter means just what that literal would.
func appendLiteral(dst []byte, values arrow.Array, i int) []byte {
	if values.IsNull(i) || values.DataType().ID() == arrow.NULL {
		return append(dst, "NULL"...)
	}
	switch a := values.(type) {
	case *array.Dictionary:
		return appendLiteral(dst, a.Dictionary(), a.GetValueIndex(i))
	case *array.Float16:
		return appendFloat(dst, float64(a.Value(i).Float32()))
	case *array.Float32:
		return appendFloat(dst, float64(a.Value(i)))
	case *array.Float64:
		return appendFloat(dst, a.Value(i))
	case *array.Decimal32:
		return appendDecimal(dst, int32(a.Value(i)), a.DataType())
	case *array.Decimal64:
		return appendDecimal(dst, int64(a.Value(i)), a.DataType())
	case *array.Decimal128:
		return appendDecimal(dst, a.Value(i).BigInt(), a.DataType())
	case *array.Decimal256:
		return appendDecimal(dst, a.Value(i).BigInt(), a.DataType())
	case *array.Date32:
		return appendTimestamp(dst, int64(a.Value(i))*secondsPerDay, &arrow.TimestampType{Unit: arrow.Second})
	case *array.Date64:
		return appendTimestamp(dst, int64(a.Value(i)), &arrow.TimestampType{Unit: arrow.Millisecond})
	case *array.Timestamp:
		return appendTimestamp(dst, int64(a.Value(i)), a.DataType().(*arrow.TimestampType))
	case *array.Time32:
		return appendTime(dst, int64(a.Value(i)), a.DataType().(*arrow.Time32Type).Unit)
	case *array.Time64:
		return appendTime(dst, int64(a.Value(i)), a.DataType().(*arrow.Time64Type).Unit)
	case *extensions.UUIDArray:
		return appendString(append(dst, "UUID"...), a.ValueStr(i))
	case interface{ Value(int) string }:
		return appendString(dst, a.Value(i))
	case interface{ Value(int) []byte }:
		return appendHex(dst, a.Value(i))
	}
	return append(dst, values.ValueStr(i)...) // a boolean or an integer
}

func appendDecimal(dst []byte, unscaled any, t arrow.DataType) []byte {
	return fmt.Appendf(dst, "%de%d", unscaled, -int64(t.(arrow.DecimalType).GetScale()))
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

const secondsPerDay = 24 * 60 * 60

// split returns the whole seconds in a count of units, and the nanoseconds left over.
func split(count int64, unit arrow.TimeUnit) (seconds, nanos int64) {
	perSecond := int64(time.Second / unit.Multiplier())
	return count / perSecond, count % perSecond * int64(unit.Multiplier())
}

func appendTimestamp(dst []byte, count int64, t *arrow.TimestampType) []byte {
	const farthest = 1 << 48 // in the year 8,921,556, past the values of any column
	seconds, nanos := split(count, t.Unit)
	moment := time.Unix(min(max(seconds, -farthest), farthest), nanos).UTC()
	if dst = append(dst, "TIMESTAMP'"...); moment.Year() > 9999 {
		dst = append(dst, '+')
	}
	if dst = moment.AppendFormat(dst, "2006-01-02 15:04:05.999999999"); t.TimeZone != "" {
		dst = append(dst, 'Z')
	}
	return append(dst, '\'')
}

// appendTime does not wrap a value that lies outside the day, so the parser refuses it.
func appendTime(dst []byte, count int64, unit arrow.TimeUnit) []byte {
	seconds, nanos := split(count, unit)
	return fmt.Appendf(dst, "TIME'%02d:%02d:%02d.%09d'", seconds/3600, seconds/60%60, seconds%60, nanos)
}
