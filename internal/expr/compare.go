package expr

import (
	"errors"
	"strings"

	"github.com/apache/arrow-go/v18/arrow/decimal128"
)

// order is a set of the outcomes of a comparison: <= is below|same.
type order uint8

const (
	below order = 1 << iota
	same
	above
	anyOrder = below | same | above
)

// orderOf converts the -1, 0 or 1 of a comparison function.
func orderOf(sign int) order { return 1 << (sign + 1) }

// mirrored returns the orders with the two sides exchanged.
func (o order) mirrored() order { return o&same | o&below<<2 | o&above>>2 }

// comparison is a column's <, = or > to a constant. The other operators are their negations.
type comparison[K key] struct {
	column  *reference
	accepts order
	value   K
}

func (c *comparison[K]) eval(w *window, rows mask) (yes, no mask) {
	keys, live := keysOf[K](w, c.column, rows)
	return live.partition(compareKeys(keys, live, c.accepts, c.value))
}

// compareKeys tests runs of 64 keys without branching, and skips the runs that have no live row.
func compareKeys[K key](keys []K, live mask, accepts order, value K) (passed mask) {
	for i := range live {
		if live[i] == 0 {
			continue
		}
		run := keys[64*i : min(64*i+64, len(keys))]
		var word uint64
		switch accepts {
		case below:
			for j := len(run) - 1; j >= 0; j-- {
				word = 2*word + bit(run[j] < value)
			}
		case same:
			for j := len(run) - 1; j >= 0; j-- {
				word = 2*word + bit(run[j] == value)
			}
		case above:
			for j := len(run) - 1; j >= 0; j-- {
				word = 2*word + bit(run[j] > value)
			}
		}
		passed[i] = word
	}
	return passed
}

func (c *comparison[K]) possible(s *statistics) truth {
	return possibleWithin(s, c.column, func(v interval[K]) truth {
		orders := v.ordersTo(c.value)
		return either(orders&c.accepts != 0, orders&^c.accepts != 0)
	})
}

var (
	errMismatch  = errors.New("their types differ")
	errCondition = errors.New("a condition can only be tested for equality to TRUE or FALSE")
	errZones     = errors.New("only one of them has a time zone")
)

// compareWithLiteral finds the literal's place among the values of the column's type, so that the
// rows themselves are compared without conversion.
func compareWithLiteral(column *reference, accepts order, l *literal) (node, error) {
	if column.class == classFloat {
		value, exact, ok := l.float(column.bits())
		if !ok {
			return nil, errMismatch
		}
		return compareWithKey(column, accepts, floatKey(value), exact), nil
	}
	l, err := l.as(column.class)
	switch {
	case err != nil:
		return nil, err
	case column.class.family() != l.class.family():
		return nil, errMismatch
	case column.class == classTimestamp && l.zoned && !column.zoned:
		return nil, errZones
	case l.class.family() == classString:
		bytes, err := l.bytesFor(column)
		return compareWithKey(column, accepts, bytes, true), err
	}
	floor, exact := l.number.count(column.step, column.scale)
	switch {
	case floor.Cmp(column.least) < 0:
		return notIf(accepts&above != 0, never{column}), nil
	case floor.Cmp(column.most) > 0:
		return notIf(accepts&below != 0, never{column}), nil
	case column.wide:
		return compareWithKey(column, accepts, view(appendWideKey(nil, decimal128.FromBigInt(floor))), exact), nil
	}
	return compareWithKey(column, accepts, floor.Int64(), exact), nil
}

// compareWithKey compares with a literal that equals floor or, if it is not exact, lies between
// floor and the next value of the column's type.
func compareWithKey[K key](column *reference, accepts order, floor K, exact bool) node {
	if !exact {
		// A row equal to floor is below the literal.
		accepts = accepts&^same | accepts&below<<1
	}
	switch accepts {
	case 0, anyOrder:
		return notIf(accepts != 0, never{column})
	case below, same, above:
		return &comparison[K]{column, accepts, floor}
	}
	return not(&comparison[K]{column, anyOrder &^ accepts, floor})
}

func compareLiterals(a *literal, accepts order, b *literal) (node, error) {
	a, err := a.as(b.class)
	if err != nil {
		return nil, err
	}
	if b, err = b.as(a.class); err != nil {
		return nil, err
	}
	var sign int
	switch {
	case a.class.family() != b.class.family():
		return nil, errMismatch
	case a.class.family() == classString:
		sign = strings.Compare(a.text, b.text)
	default:
		sign = a.number.compare(b.number)
	}
	return constant(truthOf(orderOf(sign)&accepts != 0)), nil
}
