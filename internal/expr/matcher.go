package expr

import (
	"fmt"

	"github.com/apache/arrow-go/v18/arrow"

	"github.com/lakeflight/lakeflight/internal/column"
)

// Matcher collects, for each of some literals, the value of a column for which "column = literal" is
// TRUE, or null if there is none.
type Matcher struct {
	column *reference
	values *column.Vector
}

// NewMatcher returns a matcher for a column.
func NewMatcher(field arrow.Field) *Matcher { return NewMatcherInto(field, column.New(field.Type)) }

// NewMatcherInto returns a matcher that appends to a vector of the column's type.
func NewMatcherInto(field arrow.Field, values *column.Vector) *Matcher {
	return &Matcher{newReference(field), values}
}

// Null adds NULL.
func (m *Matcher) Null() { m.values.AppendNulls(1) }

// Text adds a string.
func (m *Matcher) Text(text string) error { return m.add(&literal{class: classString, text: text}) }

// Number adds a number, which must be spelled as a filter would spell it.
func (m *Matcher) Number(text string) error {
	l, err := parseNumber(text)
	if err != nil {
		return err
	}
	return m.add(l)
}

func (m *Matcher) add(l *literal) error {
	n, err := compareWithLiteral(m.column, same, l)
	if err != nil {
		return fmt.Errorf("cannot compare %s with %s: %w", m.column, l, err)
	}
	switch equal := n.(type) {
	case *comparison[int64]:
		appendKey(m.values, equal.value)
	case *comparison[string]:
		appendKey(m.values, equal.value)
	default:
		m.Null()
	}
	return nil
}

// Values returns what has been collected.
func (m *Matcher) Values() arrow.Array { return m.values.Array() }

// Equal returns what a Matcher collects for some constants.
func Equal(field arrow.Field, constants []Constant) (arrow.Array, error) {
	m := NewMatcher(field)
	for _, c := range constants {
		if c.IsNull() {
			m.Null()
		} else if err := m.add(c.literal); err != nil {
			return nil, err
		}
	}
	return m.Values(), nil
}
