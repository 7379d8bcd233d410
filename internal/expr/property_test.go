package expr

import (
	"math"
	"math/rand/v2"
	"slices"
	"testing"

	"github.com/apache/arrow-go/v18/arrow"
	"github.com/apache/arrow-go/v18/arrow/array"
	"github.com/apache/arrow-go/v18/arrow/memory"

	"github.com/lakeflight/lakeflight/internal/testkit/expect"
)

// take returns the elements of a at the given places, with null for -1.
func take(a arrow.Array, places ...int) arrow.Array {
	parts := []arrow.Array{array.NewSlice(a, 0, 0)}
	for _, i := range places {
		if i < 0 {
			parts = append(parts, array.MakeArrayOfNull(memory.DefaultAllocator, a.DataType(), 1))
		} else {
			parts = append(parts, array.NewSlice(a, int64(i), int64(i+1)))
		}
	}
	out, err := array.Concatenate(parts, memory.DefaultAllocator)
	if err != nil {
		panic(err)
	}
	return out
}

// column returns n rows, sliced to have an offset, and bounds that hold for them.
func (g generator) column(c modelColumn, n int) (arrow.Array, Bounds) {
	pool := fromJSON(c.typ, c.values) // ascending
	isNaN := func(i int) bool {
		f, ok := cellAt(pool, i).(float64)
		return ok && math.IsNaN(f)
	}
	low := g.IntN(pool.Len())
	high := low + g.IntN(pool.Len()-low)
	b := Bounds{MayBeNull: g.IntN(2) == 0}
	b.MayBeValue = !b.MayBeNull || g.IntN(8) != 0
	offset := g.IntN(10)
	places := make([]int, offset+n)
	for i := range places {
		switch {
		case !b.MayBeValue || b.MayBeNull && g.IntN(4) == 0:
			places[i] = -1
		case isNaN(pool.Len()-1) && g.IntN(8) == 0:
			places[i] = pool.Len() - 1 // whatever the bounds say
		default:
			places[i] = low + g.IntN(high-low+1)
		}
	}
	if g.IntN(8) != 0 {
		ends := take(pool, 0, pick(g, []int{low, low, low, -1}), pick(g, []int{high, high, high, -1}))
		b.MinMax = array.NewSlice(ends, 1, 3)
	}
	return array.NewSlice(take(pool, places...), int64(offset), int64(len(places))), b
}

func TestAgainstModel(t *testing.T) {
	for seed := range expect.Size[uint64](400, 40) {
		g := generator{Rand: rand.New(rand.NewPCG(1, seed))}
		rows := make([]row, 1+g.IntN(12))
		if seed%40 == 0 {
			rows = make([]row, pick(g, []int{0, 64, windowRows, windowRows + 65}))
		}
		for i := range rows {
			rows[i] = row{}
		}
		columns, bounds := map[string]arrow.Array{}, map[string]Bounds{}
		for _, i := range g.Perm(len(modelColumns))[:3] {
			c := modelColumns[i]
			g.columns = append(g.columns, c)
			columns[c.name], bounds[c.name] = g.column(c, len(rows))
			for i := range rows {
				rows[i][c.name] = cellAt(columns[c.name], i)
			}
		}
		data := newTable(columns)
		for range 25 {
			c := g.condition(g.IntN(4))
			checkFilter(t, mustParse(t, c.text, data.schema), c, data, rows, bounds)
		}

		c := g.columns[0]
		keys, _ := g.column(c, g.IntN(10))
		in := modelCondition{"In " + c.name + keys.String(), func(r row) int { return known(holds(keys, r[c.name])) }}
		checkFilter(t, In(arrow.Field{Name: c.name, Type: c.typ}, keys), in, data, rows, bounds)
	}
}

func holds(values arrow.Array, c cell) bool {
	for i := range values.Len() {
		if v := cellAt(values, i); v != nil && c != nil && compareCells(v, c) == 0 {
			return true
		}
	}
	return false
}

func checkFilter(t *testing.T, f *Filter, model modelCondition, data table, rows []row, bounds map[string]Bounds) {
	t.Helper()
	var want []uint32
	for i, r := range rows {
		if model.value(r) == modelTrue {
			want = append(want, uint32(i))
		}
	}
	if got := data.selectRows(f); !slices.Equal(got, want) {
		t.Fatalf("%s selects %v, want %v of %v", model.text, got, want, data.columns)
	}
	if len(want) > 0 && !f.MayMatch(func(column string) (Bounds, bool) { return bounds[column], true }) {
		t.Fatalf("%s: MayMatch drops rows %v of %v within %v", model.text, want, data.columns, bounds)
	}
	for name, column := range data.columns {
		values, ok := f.Values(name)
		if !ok {
			continue
		}
		if values.NullN() > 0 || !arrow.TypeEqual(values.DataType(), column.DataType()) {
			t.Fatalf("%s: Values(%s) is %v of type %s", model.text, name, values, values.DataType())
		}
		for _, i := range want {
			if !holds(values, rows[i][name]) {
				t.Fatalf("%s: Values(%s) is %v, without %v", model.text, name, values, rows[i][name])
			}
		}
	}
}

func TestEveryPairOfColumns(t *testing.T) {
	for _, a := range modelColumns {
		for _, b := range modelColumns {
			if a.family != b.family {
				continue
			}
			left, right := fromJSON(a.typ, a.values), fromJSON(b.typ, b.values)
			var lefts, rights []int
			var rows []row
			for i := range left.Len() * right.Len() {
				l, r := i%left.Len(), i/left.Len()
				lefts, rights = append(lefts, l), append(rights, r)
				rows = append(rows, row{"a": cellAt(left, l), "b": cellAt(right, r)})
			}
			data := newTable(map[string]arrow.Array{"a": take(left, lefts...), "b": take(right, rights...)})
			bounds := map[string]Bounds{"a": {MayBeValue: true}, "b": {MayBeValue: true}}
			for _, op := range []string{"<", "=", ">"} {
				c := modelCompare(columnOperand(modelColumn{name: "a"}), op, columnOperand(modelColumn{name: "b"}))
				checkFilter(t, mustParse(t, c.text, data.schema), c, data, rows, bounds)
			}
		}
	}
}
