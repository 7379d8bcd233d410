package expr

import (
	"encoding/hex"
	"errors"
	"fmt"
	"math"
	"math/big"
	"strconv"
	"strings"
	"unicode/utf8"
)

// maxDigits bounds arithmetic on literals. Any float64 can be written out exactly in fewer.
const maxDigits = 2_000

// literal is a constant, held exactly until the column that it meets gives it a type.
type literal struct {
	class  class
	text   string // the bytes of a string; how anything else was written
	number number // a number; 0 or 1 for a boolean; seconds since the epoch or since midnight
	zoned  bool   // a timestamp written with an offset
	uuid   bool   // a string written after the word UUID
}

var keywordLiterals = map[string]*literal{
	"NULL":  {class: classNull, text: "NULL"},
	"FALSE": {class: classBool, text: "FALSE", number: number{digits: big.NewInt(0)}},
	"TRUE":  {class: classBool, text: "TRUE", number: number{digits: big.NewInt(1)}},
}

func (l *literal) String() string {
	return fmt.Sprintf("the %s %s", l.class, quote(l.text))
}

func parseString(token string) (*literal, error) {
	if !utf8.ValidString(token) {
		return nil, errors.New("the string is not UTF-8; write bytes as X'...'")
	}
	return &literal{class: classString, text: unquote(token)}, nil
}

func parseHex(token string) (*literal, error) {
	bytes, err := hex.DecodeString(unquote(token[1:]))
	if err != nil {
		return nil, errors.New("write bytes as pairs of hexadecimal digits")
	}
	return &literal{class: classBinary, text: string(bytes)}, nil
}

// parseNumber takes text that the lexer has accepted as a number, after an optional sign.
func parseNumber(text string) (*literal, error) {
	if len(text) > maxDigits {
		return nil, fmt.Errorf("the number is longer than %d characters", maxDigits)
	}
	l := &literal{class: classExact, text: text}
	if e := strings.IndexAny(text, "eE"); e >= 0 {
		exponent, err := strconv.ParseInt(text[e+1:], 10, 48)
		if err != nil {
			return nil, errors.New("the exponent is out of range")
		}
		text, l.number.exponent = text[:e], exponent
	}
	whole, fraction, _ := strings.Cut(text, ".")
	l.number.digits = parseDigits(whole + fraction)
	l.number.exponent -= int64(len(fraction))
	return l, nil
}

func parseDigits(text string) *big.Int {
	if small, err := strconv.ParseInt(text, 10, 64); err == nil {
		return big.NewInt(small)
	}
	large, _ := new(big.Int).SetString(text, 10)
	return large
}

// as reads a plain string as a date or a time if that is what it is compared with.
func (l *literal) as(other class) (*literal, error) {
	switch {
	case l.class != classString:
		return l, nil
	case other == classTime:
		return parseTemporal(classTime, l.text)
	case other.family() == classTimestamp:
		return parseTemporal(classTimestamp, l.text)
	}
	return l, nil
}

// float rounds a number to a float of the given width, or reads the name of one that has no digits.
// If the number is too large, the result is the nearest float below it and exact is false.
func (l *literal) float(bits int) (value float64, exact, ok bool) {
	if l.class == classString {
		for _, name := range []string{"NaN", "Infinity", "+Infinity", "-Infinity", "Inf", "+Inf", "-Inf"} {
			if strings.EqualFold(l.text, name) {
				value, err := strconv.ParseFloat(name, bits)
				return value, true, err == nil
			}
		}
	}
	if l.class != classExact {
		return 0, false, false
	}
	// The point goes first, since ParseFloat miscounts a whole part of more than 800 digits.
	digits := new(big.Int).Abs(l.number.digits).String()
	exponent := max(-9999, min(9999, l.number.exponent+int64(len(digits))))
	value, err := strconv.ParseFloat("0."+digits+"e"+strconv.FormatInt(exponent, 10), bits)
	switch {
	case l.number.digits.Sign() < 0:
		value = -value
	case err != nil && bits == 32:
		value = math.MaxFloat32
	case err != nil:
		value = math.MaxFloat64
	}
	return value, err == nil, true
}
