package coerce

import (
	"fmt"
	"math"
	"strconv"

	"github.com/apache/arrow-go/v18/arrow"
	"github.com/apache/arrow-go/v18/arrow/array"

	"github.com/lakeflight/lakeflight/internal/expr"
	"github.com/lakeflight/lakeflight/internal/fault"
)

// asLiterals hands each key that is not null to add, which passes it on as a literal of a filter.
func asLiterals(keys arrow.Array, to arrow.Field, add func(m *expr.Matcher, row int) error) (arrow.Array, error) {
	m, valid := expr.NewMatcher(to), validityOf(keys)
	for row := range keys.Len() {
		if !valid.has(row) {
			m.Null()
		} else if err := add(m, row); err != nil {
			return nil, fault.New(fault.Invalid, "key %d: %w", row, err)
		}
	}
	return m.Values(), nil
}

// parseTexts reads strings as dates, times or timestamps.
func parseTexts(keys arrow.Array, to arrow.Field) (arrow.Array, error) {
	texts, err := toBytes(keys, arrow.BinaryTypes.String)
	if err != nil {
		return nil, err
	}
	return asLiterals(texts, to, func(m *expr.Matcher, row int) error { return m.Text(texts.(*array.String).Value(row)) })
}

// exactToFloats rounds integers or decimals.
func exactToFloats(keys arrow.Array, to arrow.Field) (arrow.Array, error) {
	unscaled, scale := scaledReader(keys, 0), scaleOf(keys.DataType())
	return asLiterals(keys, to, func(m *expr.Matcher, row int) error {
		digits, _ := unscaled(row)
		return m.Number(fmt.Sprintf("%de%d", digits, -scale))
	})
}

// floatsToDecimals takes a float for its shortest digits, so that 0.1 finds 0.10.
func floatsToDecimals(keys arrow.Array, to arrow.Field) (arrow.Array, error) {
	values, bits := floatsOf(keys)
	return asLiterals(keys, to, func(m *expr.Matcher, row int) error {
		if math.IsNaN(values[row]) {
			m.Null()
			return nil
		} else if err := checkExact(values[row], bits); err != nil {
			return err
		}
		return m.Number(strconv.FormatFloat(values[row], 'e', -1, 64))
	})
}
