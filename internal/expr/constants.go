package expr

import (
	"fmt"
	"math/big"
	"strings"
	"time"

	"github.com/apache/arrow-go/v18/arrow"
)

// Constant is one literal, such as a statement's parameter.
type Constant struct {
	// Text is the literal as it was written, and holds nothing else.
	Text    string
	literal *literal
}

// ParseConstants parses up to count literals with commas between them. Its error is a *Mistake.
func ParseConstants(text string, count int) ([]Constant, error) {
	constants := make([]Constant, 0, min(count, len(text)/2+1))
	for s := (scanner{text: text}); ; {
		constant, err := scanConstant(&s)
		if err != nil {
			return nil, asMistake(text, err)
		}
		constants = append(constants, constant)
		switch next, err := s.Next(); {
		case err != nil:
			return nil, asMistake(text, err)
		case next.EOF():
			return constants, nil
		case next.Value != "," || len(constants) >= count:
			return nil, &Mistake{Text: text, Offset: next.Pos.Offset, Message: "unexpected " + describe(next)}
		}
	}
}

// scanConstant keeps no tokens, unlike the parser, as a batch of parameters may have millions.
func scanConstant(s *scanner) (c Constant, err error) {
	first, err := s.Next()
	last := first
	typed := isTypeWord(first.Value)
	signed := first.Value == "-" || first.Value == "+"
	if err == nil && (typed || signed) {
		last, err = s.Next()
	}
	switch {
	case err != nil:
		return c, err
	case typed && last.Type == String:
		c.literal, err = parseTyped(first.Value, unquote(last.Value))
	case signed && last.Type == Number:
		c.literal, err = parseNumber(first.Value + last.Value)
	case first.Type == Number:
		c.literal, err = parseNumber(first.Value)
	case first.Type == String:
		c.literal, err = parseString(first.Value)
	case first.Type == Hex:
		c.literal, err = parseHex(first.Value)
	case first.Type == Keyword && keywordLiterals[first.Value] != nil:
		c.literal = keywordLiterals[first.Value]
	default:
		return c, errorAt(first.Pos.Offset, "unexpected %s; expected a value", describe(first))
	}
	if err != nil {
		return c, errorAt(first.Pos.Offset, "%v", err)
	}
	c.Text = s.text[first.Pos.Offset:s.offset]
	return c, nil
}

// Type returns a type that holds the constant, unless it is too large or too fine for any.
func (c Constant) Type() arrow.DataType {
	switch l := c.literal; l.class {
	case classBool:
		return arrow.FixedWidthTypes.Boolean
	case classBinary:
		return arrow.BinaryTypes.Binary
	case classDate:
		return arrow.FixedWidthTypes.Date32
	case classTime:
		return arrow.FixedWidthTypes.Time64us
	case classTimestamp:
		if l.zoned {
			return arrow.FixedWidthTypes.Timestamp_us
		}
		return &arrow.TimestampType{Unit: arrow.Microsecond}
	case classExact:
		scale := -l.number.exponent
		precision := max(int64(len(new(big.Int).Abs(l.number.digits).String())), scale)
		switch {
		case strings.ContainsAny(l.text, "eE") || precision > 38:
			return arrow.PrimitiveTypes.Float64
		case scale == 0 && l.number.digits.IsInt64():
			return arrow.PrimitiveTypes.Int64
		}
		return &arrow.Decimal128Type{Precision: int32(precision), Scale: int32(scale)}
	}
	return arrow.BinaryTypes.String
}

// IsNull reports whether the constant is NULL.
func (c Constant) IsNull() bool { return c.literal.class == classNull }

// Instant reads a date, a timestamp, or a string that holds one. Without a zone it is in UTC.
func (c Constant) Instant() (time.Time, error) {
	l, err := c.literal.as(classTimestamp)
	if err != nil {
		return time.Time{}, err
	} else if l.class.family() != classTimestamp {
		return time.Time{}, fmt.Errorf("%s is not a timestamp; write one like '2026-01-31 09:30:00Z'", l)
	}
	nanos, _ := l.number.count(1, 9)
	seconds, rest := new(big.Int).DivMod(nanos, big.NewInt(1e9), new(big.Int))
	return time.Unix(seconds.Int64(), rest.Int64()).UTC(), nil
}
