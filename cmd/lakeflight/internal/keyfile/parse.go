package keyfile

import (
	"encoding/hex"
	"errors"
	"strconv"
	"strings"
	"time"
	"unicode/utf8"

	"github.com/apache/arrow-go/v18/arrow"

	"github.com/lakeflight/lakeflight/internal/column"
)

// parser appends the value of a text to its column. Its error is worded to follow the text, as in
// `"x" is not a date`.
type parser func(dst *column.Vector, text string) error

// errNoMatch is a null, or a well-formed value that the column cannot hold. Neither matches a row.
var errNoMatch = errors.New("matches nothing")

var parsers = map[arrow.Type]parser{
	arrow.STRING: parseString, arrow.BINARY: parseHex, arrow.BOOL: parseBool,
	arrow.INT8: parseInteger, arrow.INT16: parseInteger, arrow.INT32: parseInteger, arrow.INT64: parseInteger,
	arrow.FLOAT32: parseFloat[float32], arrow.FLOAT64: parseFloat[float64], arrow.DECIMAL128: parseDecimal,
	arrow.DATE32: parseDate, arrow.TIME64: parseTime, arrow.TIMESTAMP: parseTimestamp,
}

// parserFor returns nil for a type that has no text form.
func parserFor(field arrow.Field) parser {
	if field.Type.ID() == arrow.BINARY && column.Marked(field, column.MarkUUID) {
		return parseUUID
	}
	return parsers[field.Type.ID()]
}

func parseString(dst *column.Vector, text string) error {
	if !utf8.ValidString(text) {
		return errors.New("is not UTF-8; save the keys in that encoding")
	}
	dst.AppendBytes([]byte(text))
	return nil
}

func parseHex(dst *column.Vector, text string) error {
	value, err := hex.DecodeString(strings.TrimPrefix(text, "0x"))
	if err != nil {
		return errors.New("is not hexadecimal, as binary keys must be")
	}
	dst.AppendBytes(value)
	return nil
}

func parseUUID(dst *column.Vector, text string) error {
	value, ok := column.ParseUUID([]byte(strings.TrimPrefix(text, "0x")))
	if text == "" {
		return errNoMatch
	} else if !ok {
		return errors.New("is not a UUID such as 123e4567-e89b-12d3-a456-426614174000")
	}
	dst.AppendBytes(value[:])
	return nil
}

func parseBool(dst *column.Vector, text string) error {
	value, err := strconv.ParseBool(strings.ToLower(text))
	if err != nil {
		return errors.New("is not true or false")
	}
	column.Extend[byte](dst, 1)[0] = column.Flag(value)
	return nil
}

func parseInteger(dst *column.Vector, text string) error {
	// pandas writes 7.0 in a column that has nulls. 7.000 may be seven thousand.
	digits, fraction, _ := strings.Cut(text, ".")
	whole := fraction == "" || fraction == "0" || fraction == "00"
	value, err := strconv.ParseInt(digits, 10, 8*dst.Width)
	switch {
	case !whole || err != nil && !isDigits(trimSign(digits)):
		return errors.New("is not an integer in plain digits")
	case err != nil:
		return errNoMatch
	case fraction != "" && (value >= 1<<53 || value <= -1<<53):
		return errors.New("was written as a float, which at this size has lost digits; write it as an integer")
	}
	dst.AppendInt(value)
	return nil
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

func parseFloat[T float32 | float64](dst *column.Vector, text string) error {
	value, err := strconv.ParseFloat(text, 8*dst.Width)
	if errors.Is(err, strconv.ErrRange) {
		return errNoMatch
	} else if err != nil {
		return errNotNumber
	}
	column.Extend[T](dst, 1)[0] = T(value)
	return nil
}

// parseDecimal never rounds, since a rounded key finds another row.
func parseDecimal(dst *column.Vector, text string) error {
	whole, fraction, _ := strings.Cut(trimSign(text), ".")
	if !isDigits(whole + fraction) {
		return errNotNumber
	}
	dataType := dst.Type.(*arrow.Decimal128Type)
	value, fits := column.ParseDecimal([]byte(text), dataType)
	if !fits || len(strings.TrimRight(fraction, "0")) > int(dataType.Scale) {
		return errNoMatch
	}
	dst.AppendDecimal(value)
	return nil
}

func parseDate(dst *column.Vector, text string) error {
	const secondsPerDay = 24 * 60 * 60
	t, zoned, ok := parseISO8601(text)
	if !ok || zoned {
		return errors.New("is not a date such as 2024-12-31")
	}
	if t.Unix()%secondsPerDay != 0 || t.Nanosecond() != 0 { // spreadsheets add a time of 00:00:00
		return errors.New("has a time of day, but the column holds dates")
	}
	dst.AppendInt(t.Unix() / secondsPerDay)
	return nil
}

func parseTime(dst *column.Vector, text string) error {
	t, zoned, ok := parseISO8601("1970-01-01T" + text)
	if !ok || zoned {
		return errors.New("is not a time such as 23:59:59")
	}
	return appendTicks(dst, t)
}

func parseTimestamp(dst *column.Vector, text string) error {
	dataType := dst.Type.(*arrow.TimestampType)
	t, zoned, ok := parseISO8601(text)
	switch {
	case !ok:
		return errors.New("is not a timestamp such as 2024-12-31T23:59:59")
	case zoned && dataType.TimeZone == "":
		return errors.New("has a time zone, but the column has none")
	case !zoned && dataType.TimeZone != "":
		return errors.New("has no time zone, but the column has one; add Z or an offset such as +01:00")
	}
	return appendTicks(dst, t)
}

// parseISO8601 reads ISO 8601 with T or a space, as Spark, pandas and databases write it.
func parseISO8601(text string) (t time.Time, zoned, ok bool) {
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

// appendTicks adds a time as a count of its column's unit.
func appendTicks(dst *column.Vector, t time.Time) error {
	unit := dst.Type.(arrow.TemporalWithUnit).TimeUnit()
	ticks, err := arrow.TimestampFromTime(t, unit)
	if err != nil || !ticks.ToTime(unit).Equal(t) { // too fine, or overflowed
		return errNoMatch
	}
	dst.AppendInt(int64(ticks))
	return nil
}
