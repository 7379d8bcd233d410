package iceberg

import (
	"encoding/binary"
	"encoding/hex"
	"encoding/json"
	"errors"
	"math"
	"math/big"
	"strconv"
	"strings"
	"time"

	"github.com/apache/arrow-go/v18/arrow"
	"github.com/apache/arrow-go/v18/arrow/decimal128"

	"github.com/lakeflight/lakeflight/internal/column"
)

const secondsPerDay = 24 * 60 * 60

var errValue = errors.New("the value does not suit its type")

// parseValue turns the JSON of a scalar into the bytes that a vector holds for it.
func (f *field) parseValue(data json.RawMessage) ([]byte, error) {
	text := string(data)
	if data[0] == '"' {
		if err := json.Unmarshal(data, &text); err != nil {
			return nil, err
		}
	}
	le := binary.LittleEndian
	switch t := f.scalar.(type) {
	case *arrow.StringType:
		return []byte(text), nil
	case *arrow.BinaryType:
		return hex.DecodeString(strings.ReplaceAll(text, "-", ""))
	case *arrow.BooleanType:
		value, err := strconv.ParseBool(text)
		return []byte{column.Flag(value)}, err
	case *arrow.Float32Type:
		value, err := strconv.ParseFloat(text, 64) // Java rounds twice too
		return le.AppendUint32(nil, math.Float32bits(float32(value))), err
	case *arrow.Float64Type:
		value, err := strconv.ParseFloat(text, 64)
		return le.AppendUint64(nil, math.Float64bits(value)), err
	case *arrow.Decimal128Type:
		value, err := parseDecimal(text, t)
		return le.AppendUint64(le.AppendUint64(nil, value.LowBits()), uint64(value.HighBits())), err
	}
	width := f.scalar.(arrow.FixedWidthDataType).Bytes()
	value, err := parseInteger(text, f.scalar, 8*width)
	return le.AppendUint64(nil, uint64(value))[:width], err
}

func parseDecimal(text string, t *arrow.Decimal128Type) (decimal128.Num, error) {
	const longestExponent = 3
	if _, exponent, _ := strings.Cut(strings.ToLower(text), "e"); len(exponent) > longestExponent || strings.ContainsAny(text, "pP/") {
		return decimal128.Num{}, errValue
	}
	value, ok := new(big.Rat).SetString(text)
	if !ok || !value.Mul(value, new(big.Rat).SetInt(decimal128.GetScaleMultiplier(int(t.Scale)).BigInt())).IsInt() || value.Num().BitLen() > 127 {
		return decimal128.Num{}, errValue
	}
	return decimal128.FromBigInt(value.Num()), nil
}

// parseInteger also takes the types that count days or fractions of a second.
func parseInteger(text string, t arrow.DataType, bits int) (int64, error) {
	switch t := t.(type) {
	case *arrow.Date32Type:
		day, err := time.Parse(time.DateOnly, text)
		return day.Unix() / secondsPerDay, err
	case *arrow.Time64Type:
		at, err := parseMoment("1970-01-01T" + text)
		return at.UnixMicro(), err
	case *arrow.TimestampType:
		at, err := parseMoment(text)
		if t.Unit == arrow.Microsecond {
			return at.UnixMicro(), err
		}
		if err == nil && !time.Unix(0, at.UnixNano()).Equal(at) {
			err = errValue
		}
		return at.UnixNano(), err
	}
	return strconv.ParseInt(text, 10, bits)
}

func parseMoment(text string) (at time.Time, err error) {
	for _, layout := range []string{time.RFC3339, "2006-01-02T15:04:05", "2006-01-02T15:04Z07:00", "2006-01-02T15:04"} {
		if at, err = time.Parse(layout, text); err == nil {
			break
		}
	}
	return at, err
}

// appendBound appends a bound from a manifest, which may be from before the type was promoted. It
// reports whether the bytes make sense.
func appendBound(v *column.Vector, data []byte) bool {
	le := binary.LittleEndian
	switch id := v.Type.ID(); {
	case id == arrow.DECIMAL128:
		words, ok := column.DecimalFromBigEndian(data)
		column.Extend[[2]uint64](v, 1)[0] = words
		return ok && len(data) > 0
	case id == arrow.BOOL && len(data) == 1:
		v.AppendInt(int64(min(data[0], 1)))
	case v.Width == 0 || v.Width == len(data):
		v.AppendBytes(data)
	case id == arrow.INT64 && len(data) == 4:
		v.AppendInt(int64(int32(le.Uint32(data))))
	case id == arrow.FLOAT64 && len(data) == 4:
		column.Extend[float64](v, 1)[0] = float64(math.Float32frombits(le.Uint32(data)))
	default:
		return false
	}
	return true
}

// appendKey appends bytes that two scalars share just when Java takes them for equal, even if only one
// has been promoted. Null equals null.
func appendKey(dst []byte, v *column.Vector, row int) []byte {
	if v.IsNull(row) {
		return append(dst, 0)
	}
	return v.AppendOrder(append(dst, 1), row)
}
