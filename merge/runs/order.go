package runs

import (
	"bytes"
	"cmp"

	"github.com/apache/arrow-go/v18/arrow"

	"github.com/lakeflight/lakeflight/internal/column"
)

// comparator orders row i of a and row j of b, of one scalar type and not null, as Java does.
type comparator func(a *column.Vector, i int, b *column.Vector, j int) int

func comparatorOf(v *column.Vector) comparator {
	switch id := v.Type.ID(); {
	case v.Width == 0:
		return func(a *column.Vector, i int, b *column.Vector, j int) int {
			return bytes.Compare(a.Bytes(i), b.Bytes(j))
		}
	case id == arrow.FLOAT32:
		return compareFloats[float32]
	case id == arrow.FLOAT64:
		return compareFloats[float64]
	case id == arrow.DECIMAL128:
		return func(a *column.Vector, i int, b *column.Vector, j int) int { return a.Decimal(i).Cmp(b.Decimal(j)) }
	}
	return func(a *column.Vector, i int, b *column.Vector, j int) int { return cmp.Compare(a.Int(i), b.Int(j)) }
}

// compareFloats puts -0 below 0, and NaN above all else.
func compareFloats[T float32 | float64](a *column.Vector, i int, b *column.Vector, j int) int {
	x, y := float64(column.Values[T](a)[i]), float64(column.Values[T](b)[j])
	return cmp.Compare(column.FloatOrder(x), column.FloatOrder(y))
}

// tupleOrder orders rows of several columns. Null comes first in either direction.
type tupleOrder struct {
	columns    []comparator
	descending bool
}

func newTupleOrder(columns []*column.Vector, descending bool) tupleOrder {
	order := tupleOrder{descending: descending}
	for _, v := range columns {
		order.columns = append(order.columns, comparatorOf(v))
	}
	return order
}

func (o *tupleOrder) compare(a []*column.Vector, i int, b []*column.Vector, j int) int {
	for c, compare := range o.columns {
		switch aNull, bNull := a[c].IsNull(i), b[c].IsNull(j); {
		case aNull && bNull:
		case aNull:
			return -1
		case bNull:
			return 1
		default:
			if order := compare(a[c], i, b[c], j); order != 0 && o.descending {
				return -order
			} else if order != 0 {
				return order
			}
		}
	}
	return 0
}
