package runs

import (
	"slices"

	"github.com/apache/arrow-go/v18/arrow"

	"github.com/lakeflight/lakeflight/internal/column"
	"github.com/lakeflight/lakeflight/internal/fault"
)

// arithmetic is an aggregate function that computes new values, such as a sum. Its inputs are never null. A result
// is null if it comes with false.
type arithmetic[T any] struct {
	load    func(at uint32) T
	store   func(T)
	combine func(earlier, later T) (T, bool)
	// undo retracts an input, and is nil if the function cannot. negate, if set, gives the result of retracting one
	// from null, which otherwise stays null.
	undo   func(held, input T) (T, bool)
	negate func(T) T
	// void, if set, reports whether a value is skipped as a null is.
	void func(T) bool
	// appends says that a record that is behind in sequence is still combined as the later value.
	appends bool
}

type nullable[T any] struct {
	value T
	set   bool
}

// compute stores a value for each row in out.
func compute[T any](c *columnFold, a *arithmetic[T], out *column.Vector) *column.Vector {
	var record uint32
	for _, end := range c.ends {
		var held nullable[T]
		for ; record < end; record++ {
			var input nullable[T]
			if at := c.at[record]; !c.values.IsNull(int(at)) {
				input = nullable[T]{a.load(at), true}
			}
			s := c.steps[record]
			if s&restart != 0 {
				s, held = s&^restart, input
			}
			switch {
			case s == aggregate, s == aggregateBehind && a.appends:
				held = a.aggregate(held, input)
			case s == aggregateBehind:
				held = a.aggregate(input, held)
			case s == skip || c.IgnoreRetract:
			case a.undo == nil:
				c.cannotRetract()
			case input.set && held.set:
				held.value, held.set = a.undo(held.value, input.value)
			case input.set && a.negate != nil:
				held = nullable[T]{a.negate(input.value), true}
			}
		}
		if held.set {
			a.store(held.value)
		} else {
			out.AppendNulls(1)
		}
	}
	return out
}

func (a *arithmetic[T]) aggregate(earlier, later nullable[T]) nullable[T] {
	switch {
	case !later.set || a.void != nil && a.void(later.value):
		return earlier
	case !earlier.set || a.void != nil && a.void(earlier.value):
		return later
	}
	value, set := a.combine(earlier.value, later.value)
	return nullable[T]{value, set}
}

// collect handles a list as the indexes of its elements.
func (c *columnFold) collect() *column.Vector {
	out, elements, offsets := column.New(c.values.Type), c.values.Children[0], c.values.Offsets
	all := make([]uint32, elements.Len)
	column.Count(all, 0)
	var taken, scratch []uint32
	compute(c, &arithmetic[[]uint32]{
		load: func(at uint32) []uint32 { return all[offsets[at]:offsets[at+1]] },
		store: func(list []uint32) {
			taken, scratch = append(taken, list...), scratch[:0]
			out.EndValue(len(taken))
		},
		combine: func(earlier, later []uint32) ([]uint32, bool) {
			start := len(scratch)
			scratch = append(append(scratch, earlier...), later...)
			return scratch[start:], true
		},
		undo:    func(held, input []uint32) ([]uint32, bool) { return c.without(elements, held, input), true },
		appends: !c.IgnoreRetract, // with that option, Paimon combines a record that is behind as the earlier value
	}, out)
	out.Children[0].Take(elements, taken)
	return out
}

// without returns a list less the first match of each element of another.
func (c *columnFold) without(elements *column.Vector, list, retracted []uint32) []uint32 {
	if len(retracted) == 0 || len(list) == 0 {
		return list
	}
	if id := elements.Type.ID(); arrow.IsNested(id) || id == arrow.BINARY {
		panic(fault.New(fault.Unsupported, "column %q: retracting from collect is not supported for elements of type %s", c.name, elements.Type))
	}
	columns := []*column.Vector{elements}
	order, list := newTupleOrder(columns, false), slices.Clone(list)
	for _, gone := range retracted {
		if at := slices.IndexFunc(list, func(i uint32) bool { return order.compare(columns, int(i), columns, int(gone)) == 0 }); at >= 0 {
			list = slices.Delete(list, at, at+1)
		}
	}
	return list
}
