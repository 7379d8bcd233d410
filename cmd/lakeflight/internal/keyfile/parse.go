package keyfile

import (
	"encoding/hex"
	"errors"
	"math/big"
	"strconv"
	"strings"
	"time"
	"unicode/utf8"

	"github.com/apache/arrow-go/v18/arrow"
	"github.com/apache/arrow-go/v18/arrow/array"
	"github.com/apache/arrow-go/v18/arrow/decimal128"
)

// parser appends the value of a text to its column, or returns an error that reads on from the text.
type parser func(text string) error

// errNoMatch is a null, or a well-formed value that the column cannot hold. Neither matches a row.
var errNoMatch = errors.New("matches nothing")

// parserOf returns nil for a type that has no text form.
func parserOf(column array.Builder) parser {
	switch b := column.(type) {
	case *array.StringBuilder:
		return into(b.Append, parseString)
	case *array.BinaryBuilder:
		return into(b.Append, parseHex)
	case *array.BooleanBuilder:
		return into(b.Append, parseBool)
	case *array.Int8Builder:
		return into(b.Append, parseInteger[int8])
	case *array.Int16Builder:
		return into(b.Append, parseInteger[int16])
	case *array.Int32Builder:
		return into(b.Append, parseInteger[int32])
	case *array.Int64Builder:
		return into(b.Append, parseInteger[int64])
	case *array.Float32Builder:
		return into(b.Append, floats[float32](32))
	case *array.Float64Builder:
		return into(b.Append, floats[float64](64))
	case *array.Decimal128Builder:
		return into(b.Append, decimals(b.Type().(*arrow.Decimal128Type)))
	case *array.Date32Builder:
		return into(b.Append, parseDate)
	case *array.Time64Builder:
		return into(b.Append, times(b.Type().(*arrow.Time64Type)))
	case *array.TimestampBuilder:
		return into(b.Append, timestamps(b.Type().(*arrow.TimestampType)))
	}
	return nil
}

func into[T any](add func(T), parse func(string) (T, error)) parser {
	return func(text string) error {
		value, err := parse(text)
		if err == nil {
			add(value)
		}
		return err
	}
}

func parseString(text string) (string, error) {
	if !utf8.ValidString(text) {
		return "", errors.New("is not UTF-8; save the keys in that encoding")
	}
	return text, nil
}

func parseHex(text string) ([]byte, error) {
	value, err := hex.DecodeString(strings.TrimPrefix(text, "0x"))
	if err != nil {
		return nil, errors.New("is not hexadecimal, as binary keys must be")
	}
	return value, nil
}

func parseBool(text string) (bool, error) {
	value, err := strconv.ParseBool(strings.ToLower(text))
	if err != nil {
		return false, errors.New("is not true or false")
	}
	return value, nil
}

func parseInteger[T int8 | int16 | int32 | int64](text string) (T, error) {
	// pandas writes 7.0 in a column that has nulls. 7.000 may be seven thousand.
	digits, fraction, _ := strings.Cut(text, ".")
	whole := fraction == "" || fraction == "0" || fraction == "00"
	value, err := strconv.ParseInt(digits, 10, 64)
	switch {
	case !whole || err != nil && !isDigits(trimSign(digits)):
		return 0, errors.New("is not an integer in plain digits")
	case err != nil || int64(T(value)) != value:
		return 0, errNoMatch
	case fraction != "" && (value >= 1<<53 || value <= -1<<53):
		return 0, errors.New("was written as a float, which at this size has lost digits; write it as an integer")
	}
	return T(value), nil
}

func trimSign(text string) string {
	if text != "" && (text[0] == '-' || text[0] == '+') {
		return text[1:]
	}
	return text
}

func isDigits(text string) bool {
	return text != "" && strings.Trim(text, "0123456789") == ""
}

var errNotNumber = errors.New("is not a number in plain digits, such as 1234.5")

func floats[T float32 | float64](bits int) func(string) (T, error) {
	return func(text string) (T, error) {
		value, err := strconv.ParseFloat(text, bits)
		if errors.Is(err, strconv.ErrRange) {
			return 0, errNoMatch
		} else if err != nil {
			return 0, errNotNumber
		}
		return T(value), nil
	}
}

// decimals works on the digits: Arrow's parser rounds, and a rounded key finds another row.
func decimals(dataType *arrow.Decimal128Type) func(string) (decimal128.Num, error) {
	return func(text string) (decimal128.Num, error) {
		whole, fraction, _ := strings.Cut(trimSign(text), ".")
		if !isDigits(whole + fraction) {
			return decimal128.Num{}, errNotNumber
		}
		fraction = strings.TrimRight(fraction, "0")
		zeros := int(dataType.Scale) - len(fraction)
		if zeros < 0 {
			return decimal128.Num{}, errNoMatch
		}
		digits := strings.TrimLeft(whole+fraction+strings.Repeat("0", zeros), "0")
		if len(digits) > int(dataType.Precision) {
			return decimal128.Num{}, errNoMatch
		}
		unscaled, _ := new(big.Int).SetString("0"+digits, 10)
		if text[0] == '-' {
			unscaled.Neg(unscaled)
		}
		return decimal128.FromBigInt(unscaled), nil
	}
}

func parseDate(text string) (arrow.Date32, error) {
	const secondsPerDay = 24 * 60 * 60
	t, zoned, ok := parseMoment(text)
	if !ok || zoned {
		return 0, errors.New("is not a date such as 2024-12-31")
	}
	if t.Unix()%secondsPerDay != 0 || t.Nanosecond() != 0 { // spreadsheets add a time of 00:00:00
		return 0, errors.New("has a time of day, but the column holds dates")
	}
	return arrow.Date32(t.Unix() / secondsPerDay), nil
}

func times(dataType *arrow.Time64Type) func(string) (arrow.Time64, error) {
	return func(text string) (arrow.Time64, error) {
		t, zoned, ok := parseMoment("1970-01-01T" + text)
		if !ok || zoned {
			return 0, errors.New("is not a time such as 23:59:59")
		}
		value, err := ticks(t, dataType.Unit)
		return arrow.Time64(value), err
	}
}

func timestamps(dataType *arrow.TimestampType) func(string) (arrow.Timestamp, error) {
	return func(text string) (arrow.Timestamp, error) {
		t, zoned, ok := parseMoment(text)
		switch {
		case !ok:
			return 0, errors.New("is not a timestamp such as 2024-12-31T23:59:59")
		case zoned && dataType.TimeZone == "":
			return 0, errors.New("has a time zone, but the column has none")
		case !zoned && dataType.TimeZone != "":
			return 0, errors.New("has no time zone, but the column has one; add Z or an offset such as +01:00")
		}
		value, err := ticks(t, dataType.Unit)
		return arrow.Timestamp(value), err
	}
}

// parseMoment reads ISO 8601 with T or a space, as Spark, pandas and databases write it.
func parseMoment(text string) (t time.Time, zoned, ok bool) {
	if date := len(time.DateOnly); len(text) > date && text[date] == ' ' {
		text = text[:date] + "T" + text[date+1:]
	}
	for _, clock := range []string{"T15:04:05", "", "T15:04"} {
		for _, zone := range []string{"", "Z07:00", "Z0700", "Z07", " Z07:00", " Z0700", " UTC"} {
			if t, err := time.Parse(time.DateOnly+clock+zone, text); err == nil {
				return t, zone != "", true
			}
		}
	}
	return time.Time{}, false, false
}

func ticks(t time.Time, unit arrow.TimeUnit) (int64, error) {
	tick := int64(unit.Multiplier())
	perSecond := int64(time.Second) / tick
	value := t.Unix()*perSecond + int64(t.Nanosecond())/tick
	if !time.Unix(value/perSecond, value%perSecond*tick).Equal(t) { // too fine, or overflowed
		return 0, errNoMatch
	}
	return value, nil
}
