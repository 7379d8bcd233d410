package jsonkeys

import (
	"bytes"
	"encoding/hex"
	"errors"
	"fmt"
	"math"
	"strconv"

	"github.com/apache/arrow-go/v18/arrow"
	"github.com/go-json-experiment/json/jsontext"

	"github.com/lakeflight/lakeflight/internal/column"
	"github.com/lakeflight/lakeflight/internal/expr"
	"github.com/lakeflight/lakeflight/internal/fault"
)

// Values converts a request's Keys to a vector for each of the key's columns. As with Arrow keys, a value finds the
// rows that a literal of it finds in a filter, and one that its column cannot hold becomes null.
func Values(keys []byte, on []arrow.Field) ([]*column.Vector, error) {
	if keys == nil {
		return nil, fault.New(fault.Invalid, `the field keys is required: a list such as ["a", "b"], or of lists for several columns`)
	}
	d := newDecoder(keys)
	defer d.close()
	columns, values := make([]keyColumn, len(on)), make([]*column.Vector, len(on))
	for i := range on {
		values[i] = column.New(on[i].Type)
		columns[i] = keyColumn{field: &on[i], values: values[i]}
	}
	_, err := d.ReadToken()
	for number := 0; err == nil && d.PeekKind() != ']'; number++ {
		if err = d.key(columns); err != nil {
			err = fault.New(fault.Invalid, "key %d: %w", number, err)
		}
	}
	if err != nil {
		column.Free(values...)
		return nil, err
	}
	return values, nil
}

// key reads one key: a list with a value for each column, or the value of a lone column.
func (d *decoder) key(columns []keyColumn) error {
	if kind := d.PeekKind(); kind != '[' && len(columns) == 1 {
		return d.value(&columns[0])
	} else if kind != '[' {
		return notAKey(columns)
	}
	_, err := d.ReadToken()
	for i := 0; i < len(columns) && err == nil; i++ {
		if d.PeekKind() == ']' {
			return notAKey(columns)
		}
		err = d.value(&columns[i])
	}
	if err != nil {
		return err
	} else if d.PeekKind() != ']' {
		return notAKey(columns)
	}
	_, err = d.ReadToken()
	return err
}

func notAKey(columns []keyColumn) error {
	names := make([]string, len(columns))
	for i, c := range columns {
		names[i] = c.field.Name
	}
	return fmt.Errorf("it must be a list with one value for each of %q", names)
}

func (d *decoder) value(c *keyColumn) error {
	value, err := d.ReadValue()
	if err != nil {
		return err
	}
	switch kind, id := value.Kind(), c.values.Type.ID(); {
	case kind == 'n':
		c.values.AppendNulls(1)
	case kind == '"' && id != arrow.BOOL && id != arrow.DECIMAL128 && !arrow.IsInteger(id):
		err = c.addText(unquote(d.text[:0], value))
	case kind == '0' && (arrow.IsInteger(id) || arrow.IsFloating(id) || id == arrow.DECIMAL128):
		err = c.addNumber(value)
	case (kind == 't' || kind == 'f') && id == arrow.BOOL:
		column.Extend[byte](c.values, 1)[0] = column.Flag(kind == 't')
	default:
		err = fmt.Errorf("%s cannot search a column of type %s", kindNames[kind], column.TypeName(*c.field))
	}
	if err != nil {
		return fmt.Errorf("%s for column %q: %w", fault.Excerpt(string(value)), c.field.Name, err)
	}
	return nil
}

var kindNames = map[jsontext.Kind]string{'"': "a string", '0': "a number", 't': "a boolean", 'f': "a boolean", '[': "a list", '{': "an object"}

// keyColumn collects the values of one of the key's columns.
type keyColumn struct {
	field  *arrow.Field
	values *column.Vector
	// matcher is made when first needed, as text and plain integers need none.
	matcher *expr.Matcher
}

func (c *keyColumn) literals() *expr.Matcher {
	if c.matcher == nil {
		c.matcher = expr.NewMatcherInto(*c.field, c.values)
	}
	return c.matcher
}

func (c *keyColumn) addText(text []byte) error {
	switch id := c.values.Type.ID(); {
	case id == arrow.STRING:
		c.values.AppendBytes(text)
	case id != arrow.BINARY:
		return c.literals().Text(string(text))
	case column.Marked(*c.field, column.MarkUUID):
		value, ok := column.ParseUUID(text)
		if !ok {
			return errors.New("it is not a valid UUID")
		}
		c.values.AppendBytes(value[:])
	default: // bytes are spelled as answers spell them
		if _, err := hex.Decode(c.values.Grow(len(text)/2), text); err != nil {
			return errors.New("it is not hexadecimal, as a binary key must be")
		}
		c.values.EndValue(len(c.values.Data))
	}
	return nil
}

func (c *keyColumn) addNumber(digits []byte) error {
	id := c.values.Type.ID()
	if arrow.IsInteger(id) {
		if value, err := strconv.ParseInt(string(digits), 10, 8*c.values.Width); err == nil {
			c.values.AppendInt(value)
			return nil
		}
	}
	if !arrow.IsFloating(id) && c.looksLikeAFloat(digits) {
		if f, _ := strconv.ParseFloat(string(digits), 64); math.Abs(f) >= 1<<53 { // out of range gives an infinity
			return errors.New("it is written as a float, which from 2^53 is too large to be exact; write all its digits, with no exponent")
		}
	}
	return c.literals().Number(string(digits))
}

// looksLikeAFloat reports whether a number is spelled as no integer or decimal of the column's type is.
func (c *keyColumn) looksLikeAFloat(digits []byte) bool {
	if t, ok := c.values.Type.(*arrow.Decimal128Type); ok && t.Scale > 0 {
		return bytes.ContainsAny(digits, "eE")
	}
	return bytes.ContainsAny(digits, ".eE")
}
