package column

import (
	"bytes"
	"strconv"
	"strings"
	"time"
	"unicode/utf8"

	"github.com/apache/arrow-go/v18/arrow"
	"github.com/apache/arrow-go/v18/arrow/decimal128"

	"github.com/lakeflight/lakeflight/internal/fault"
)

// formatter appends the text of a row as Java formats it. It reports false where Java's readers differ.
type formatter func(dst []byte, row int) ([]byte, bool)

// parser appends the value of a text to a vector. It reports false where Java's readers differ or fail.
type parser func(text []byte) bool

// convertViaText makes the changes of type that Java makes by formatting a value and parsing that.
// It returns nil for any other pair of types.
func convertViaText(v *Vector, to arrow.Field) (*Vector, error) {
	out := New(to.Type)
	format, parse := formatterOf(v), parserOf(out, v.Type.ID())
	if format == nil || parse == nil {
		return nil, nil
	}
	if t, ok := to.Type.(*arrow.Decimal128Type); ok && v.Type.ID() == arrow.FLOAT32 {
		format = floatDigits(v, t)
	}
	var text []byte
	for row := range v.Len {
		if v.IsNull(row) {
			out.AppendZeros(1)
			continue
		}
		var ok bool
		if text, ok = format(text[:0], row); !ok || !parse(text) {
			return nil, fault.New(fault.Unsupported, "column %q holds the %s %.40q, and reading that as %s is not supported", to.Name, v.Type, text, to.Type)
		}
	}
	return out, nil
}

func formatterOf(v *Vector) formatter {
	switch id := v.Type.ID(); {
	case arrow.IsSignedInteger(id):
		return func(dst []byte, row int) ([]byte, bool) { return strconv.AppendInt(dst, v.Int(row), 10), true }
	case id == arrow.FLOAT32:
		return func(dst []byte, row int) ([]byte, bool) {
			return AppendJavaFloat(dst, float64(Values[float32](v)[row]), 32), true
		}
	case id == arrow.FLOAT64:
		return func(dst []byte, row int) ([]byte, bool) {
			return AppendJavaFloat(dst, Values[float64](v)[row], 64), true
		}
	case id == arrow.DECIMAL128:
		scale := int(v.Type.(*arrow.Decimal128Type).Scale)
		return func(dst []byte, row int) ([]byte, bool) {
			return appendJavaDecimal(dst, v.Decimal(row), scale), true
		}
	case id == arrow.DATE32:
		return func(dst []byte, row int) ([]byte, bool) {
			day := arrow.Date32(v.Int(row))
			return day.ToTime().AppendFormat(dst, time.DateOnly), isGregorian(day)
		}
	case id == arrow.STRING || id == arrow.BINARY:
		return func(dst []byte, row int) ([]byte, bool) {
			return append(dst, v.Bytes(row)...), utf8.Valid(v.Bytes(row))
		}
	}
	return nil
}

func parserOf(out *Vector, from arrow.Type) parser {
	switch id := out.Type.ID(); {
	case id == arrow.STRING:
		return func(text []byte) bool {
			out.AppendBytes(text)
			return true
		}
	case id == arrow.DATE32 && from == arrow.STRING:
		return func(text []byte) bool {
			date, err := time.Parse("2006-1-2", string(text))
			day := arrow.Date32FromTime(date)
			out.AppendInt(int64(day))
			return err == nil && isGregorian(day)
		}
	case id == arrow.DECIMAL128 && (from == arrow.STRING || arrow.IsSignedInteger(from) || arrow.IsFloating(from)):
		return func(text []byte) bool {
			n, ok := ParseDecimal(text, out.Type.(*arrow.Decimal128Type))
			out.AppendDecimal(n)
			return ok
		}
	}
	return nil
}

// floatDigits formats floats that are to become decimals. Some of Java's readers round a float's
// shortest digits and others those of the double that equals it, so the two must agree.
func floatDigits(v *Vector, to *arrow.Decimal128Type) formatter {
	return func(dst []byte, row int) ([]byte, bool) {
		f := float64(Values[float32](v)[row])
		exact, _ := ParseDecimal(strconv.AppendFloat(dst, f, 'e', -1, 64), to)
		dst = AppendJavaFloat(dst, f, 32)
		short, _ := ParseDecimal(dst, to)
		return dst, short == exact
	}
}

// isGregorian reports whether a day is from 1582-10-15 to 9999-12-31, where all of Java's calendars agree.
func isGregorian(day arrow.Date32) bool { return day >= -141_427 && day <= 2_932_896 }

// ParseDecimal reads a number such as -1.25 or 1E3, and rounds halves away from zero.
func ParseDecimal(text []byte, to *arrow.Decimal128Type) (n decimal128.Num, ok bool) {
	var exponent int64
	if at := bytes.IndexAny(text, "eE"); at >= 0 {
		var err error
		if exponent, err = strconv.ParseInt(string(text[at+1:]), 10, 16); err != nil {
			return n, false
		}
		text = text[:at]
	}
	text, negative := bytes.CutPrefix(text, []byte("-"))
	if !negative {
		text = bytes.TrimPrefix(text, []byte("+"))
	}
	whole, fraction, _ := bytes.Cut(text, []byte("."))
	var buffer [48]byte
	digits := append(append(buffer[:0], whole...), fraction...)
	if len(digits) == 0 || bytes.ContainsFunc(digits, func(r rune) bool { return r < '0' || r > '9' }) {
		return n, false
	}
	if digits = bytes.TrimLeft(digits, "0"); len(digits) == 0 {
		return n, true
	}
	kept := len(digits) - len(fraction) + int(exponent) + int(to.Scale)
	if kept > int(to.Precision) {
		return n, false
	}
	for i := range kept {
		if n = n.Mul(decimal128.FromU64(10)); i < len(digits) {
			n = n.Add(decimal128.FromU64(uint64(digits[i] - '0')))
		}
	}
	if kept >= 0 && kept < len(digits) && digits[kept] >= '5' {
		n = n.Add(decimal128.FromU64(1))
	}
	if negative {
		n = n.Negate()
	}
	return n, n.FitsInPrecision(to.Precision)
}

// appendJavaDecimal formats a decimal as BigDecimal does: 100.00, 0.000001, 1.0E-7.
func appendJavaDecimal(dst []byte, n decimal128.Num, scale int) []byte {
	exponent := len(n.Abs().BigInt().String()) - scale - 1
	if exponent >= -6 {
		return AppendPlainDecimal(dst, n, scale)
	}
	return strconv.AppendInt(append(AppendPlainDecimal(dst, n, scale+exponent), 'E'), int64(exponent), 10)
}

// AppendPlainDecimal formats every digit of a decimal. Arrow's ToString goes through a float, and loses some.
func AppendPlainDecimal(dst []byte, n decimal128.Num, scale int) []byte {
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
		return append(append(append(dst, "0."...), strings.Repeat("0", -whole)...), digits...)
	}
}
