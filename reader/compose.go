package reader

import (
	"cmp"
	"context"
	"math"
	"slices"

	"github.com/lakeflight/lakeflight/internal/column"
	"github.com/lakeflight/lakeflight/internal/memory"
	"github.com/lakeflight/lakeflight/internal/plan"
)

const unsettled = math.MaxUint32

// composition makes rows from recipes. It reads their first records, then the second of those that
// still lack a value, and so on, so a record that supplies nothing is never decoded.
type composition struct {
	reader  *Reader
	split   plan.Split
	recipes [][]uint64
	columns []composedColumn
	room    *column.Allowance
	// open counts, by recipe, the columns that are unsettled.
	open []int
}

type composedColumn struct {
	name        string
	lastWritten bool
	// pool holds the values read so far, and picks says which of them each recipe takes.
	pool  *column.Vector
	picks []uint32
}

// demand is a recipe's call for one of its records.
type demand struct {
	place  uint64
	recipe int
}

// compose returns new vectors with a row for each recipe. No record may be in two of them.
func (r *Reader) compose(ctx context.Context, split plan.Split, recipes [][]uint64, columns []string, room *column.Allowance) ([]*column.Vector, error) {
	c := &composition{reader: r, split: split, recipes: recipes, room: room, open: make([]int, len(recipes))}
	for i := range c.open {
		c.open[i] = len(columns)
	}
	for _, name := range columns {
		at, _ := r.table.FieldIdx(name)
		picks := memory.Resize([]uint32(nil), len(recipes))
		memory.Fill(picks, unsettled)
		c.columns = append(c.columns, composedColumn{name, slices.Contains(r.snapshot.Rules.LastWritten, name), column.New(r.table.Field(at).Type), picks})
	}
	defer c.free()
	demands := make([]demand, len(recipes))
	for i := range demands {
		demands[i].recipe = i
	}
	for rank := 0; ; rank++ {
		if demands = slices.DeleteFunc(demands, func(d demand) bool { return c.open[d.recipe] == 0 }); len(demands) == 0 {
			break
		}
		for i, d := range demands {
			demands[i].place = recipes[d.recipe][rank]
		}
		if err := c.readRank(ctx, demands, rank); err != nil {
			return nil, err
		}
	}
	values := make([]*column.Vector, len(columns))
	for i, col := range c.columns {
		values[i] = col.pool.Taken(col.picks)
	}
	return values, nil
}

func (c *composition) free() {
	for _, col := range c.columns {
		column.Free(col.pool)
		memory.Free(col.picks)
	}
}

func (c *composition) readRank(ctx context.Context, demands []demand, rank int) error {
	slices.SortFunc(demands, func(a, b demand) int { return cmp.Compare(a.place, b.place) })
	for len(demands) > 0 {
		part, _ := locate(demands[0].place)
		end, _ := slices.BinarySearchFunc(demands, place(part+1, 0), func(d demand, next uint64) int { return cmp.Compare(d.place, next) })
		if err := c.readPart(ctx, part, demands[:end], rank); err != nil {
			return err
		}
		demands = demands[end:]
	}
	return nil
}

func (c *composition) readPart(ctx context.Context, part int, demands []demand, rank int) error {
	p, err := c.reader.open(ctx, c.split.First+part)
	if err != nil {
		return err
	}
	defer p.close()
	var names []string
	var wanted []*composedColumn
	for i := range c.columns {
		col := &c.columns[i]
		if o := p.origin(col.name); p.part.Partial && o.stored < 0 && o.constant == nil && !o.position && !col.lastWritten {
			continue
		}
		if slices.ContainsFunc(demands, func(d demand) bool { return c.wants(col, d) }) {
			names, wanted = append(names, col.name), append(wanted, col)
		}
	}
	if len(names) == 0 {
		return nil
	}
	rows := make([]uint32, len(demands))
	for i, d := range demands {
		_, rows[i] = locate(d.place)
	}
	values, err := p.fetch(ctx, rows, names, c.room)
	if err != nil {
		return err
	}
	for i, col := range wanted {
		c.settle(col, values[i], demands, rank, p.part.Partial)
	}
	return nil
}

func (c *composition) wants(col *composedColumn, d demand) bool {
	return col.picks[d.recipe] == unsettled && (!col.lastWritten || d.place == slices.Max(c.recipes[d.recipe]))
}

// settle takes the values that stand, and consumes v. Those of a partial record always do, nulls too,
// as do those of a recipe's last, which is whole.
func (c *composition) settle(col *composedColumn, v *column.Vector, demands []demand, rank int, partial bool) {
	unset := c.reader.snapshot.Rules.Unset
	stands := partial || col.lastWritten || unset == nil
	for i, d := range demands {
		if c.wants(col, d) && (stands || rank == len(c.recipes[d.recipe])-1 || !unset(v, i)) {
			col.picks[d.recipe] = uint32(col.pool.Len + i)
			c.open[d.recipe]--
		}
	}
	if col.pool.Len == 0 {
		col.pool, v = v, col.pool
	} else {
		col.pool.AppendRange(v, 0, v.Len)
	}
	column.Free(v)
}
