package plain

import (
	"fmt"
	"math"

	"github.com/apache/arrow-go/v18/arrow"

	"github.com/lakeflight/lakeflight/internal/column"
	"github.com/lakeflight/lakeflight/internal/fault"
	"github.com/lakeflight/lakeflight/internal/plan"
)

// layoutOf returns the casts that bring a file's durations to the table's units, or nil if it needs none.
func layoutOf(file, table []arrow.Field) *plan.Layout {
	var casts []plan.Cast
	for _, s := range scalingsOf(file, table) {
		field := table[s.member]
		casts = append(casts, plan.Cast{From: field, Name: fmt.Sprint(s.factor, s.inner), Apply: func(v *column.Vector) (*column.Vector, error) {
			return v, s.apply(v, field.Name)
		}})
	}
	return (*plan.Layout)(nil).WithCasts(casts)
}

// scaling multiplies one member of a table or of a nested type, or else some members of that one.
type scaling struct {
	member int
	factor int64
	inner  []scaling
}

func scalingsOf(stored, wanted []arrow.Field) (scalings []scaling) {
	names, table := column.Matcher(stored), arrow.StructOf(wanted...)
	for i, field := range wanted {
		want, isDuration := column.DurationUnit(field)
		nested, isNested := field.Type.(arrow.NestedType)
		if !isDuration && !isNested {
			continue
		}
		at := column.Stored(field.Name, names, table)
		if at < 0 || stored[at].Type.ID() != field.Type.ID() {
			continue
		}
		s := scaling{member: i, factor: 1}
		if isNested {
			s.inner = scalingsOf(stored[at].Type.(arrow.NestedType).Fields(), nested.Fields())
		} else if have, ok := column.DurationUnit(stored[at]); ok {
			s.factor = int64(have.Multiplier() / want.Multiplier())
		}
		if s.factor > 1 || s.inner != nil {
			scalings = append(scalings, s)
		}
	}
	return scalings
}

func (s scaling) apply(v *column.Vector, name string) error {
	for _, inner := range s.inner {
		if err := inner.apply(v.Children[inner.member], name); err != nil {
			return err
		}
	}
	if s.inner != nil {
		return nil
	}
	values, limit := column.Values[int64](v), math.MaxInt64/s.factor
	for row, value := range values {
		if values[row] = value * s.factor; (value > limit || value < -limit) && !v.IsNull(row) {
			return fault.New(fault.Unsupported, "column %q holds the duration %d, which does not fit the finer unit of other files", name, value)
		}
	}
	return nil
}
