package logmerge

import (
	"cmp"
	"context"
	"math"
	"slices"

	"github.com/lakeflight/lakeflight/internal/column"
	"github.com/lakeflight/lakeflight/internal/memory"
	"github.com/lakeflight/lakeflight/internal/plan"
	"github.com/lakeflight/lakeflight/reader/internal/partread"
)

const unpicked = math.MaxUint32

// composition makes one batch of composed rows. It reads their first records, then the second of those that
// still lack a value, and so on, so a record that supplies nothing is never decoded.
type composition struct {
	*composedRows
	// rows holds the places of each row's records, by rank.
	rows    [][]uint64
	columns []composedColumn
	room    *column.Allowance
	// open counts, by row, the columns that are unpicked.
	open []int
}

type composedColumn struct {
	name        string
	lastWritten bool
	// pool holds the values read so far, and picks says which of them each row takes.
	pool  *column.Vector
	picks []uint32
}

// demand is a row's call for one of its records.
type demand struct {
	place uint64
	row   int
}

// composedRows is a plan.RowCursor. No record may be in two of its rows.
type composedRows struct {
	*merger
	parts   plan.Parts
	sources *plan.RowSources
	names   []string
	sparse  bool
}

// Rows goes through cached pages, as each batch takes records from all over the logs. A scan has a cache of its own
// for that, so that it does not evict what lookups use.
func (c composer) Rows(parts plan.Parts, sources *plan.RowSources, columns []string, sparse bool) plan.RowCursor {
	if !sparse {
		parts.Reading = parts.WithOwnCache(scanCacheBytes(parts))
	}
	return &composedRows{c.merger, parts, sources, columns, sparse}
}

// scanCacheBytes is room for a split's records, decoded, as far as memory allows.
func scanCacheBytes(parts plan.Parts) int64 {
	const inflation, least = 4, 2 << 20
	return min(least+inflation*parts.Bytes, parts.Env.Budget.Size()/4)
}

// Footprint is the scan's cache, and what decoding a page for it takes.
func (composer) Footprint(_ context.Context, parts plan.Parts, _ []string) (int64, error) {
	const decoding = 4 << 20
	return scanCacheBytes(parts) + decoding, nil
}

// Key is nil, as the text of a record key does not bound the columns that it comes from.
func (composer) Key() []string { return nil }

func (*composedRows) Close() {}

func (r *composedRows) Read(ctx context.Context, numbers []uint32, room *column.Allowance) ([]*column.Vector, error) {
	c := &composition{composedRows: r, rows: make([][]uint64, len(numbers)), room: room, open: make([]int, len(numbers))}
	for i, number := range numbers {
		c.rows[i], c.open[i] = r.sources.Of(r.sources.Rows[number]), len(r.names)
	}
	for _, name := range r.names {
		at, _ := r.parts.Table.FieldIdx(name)
		picks := memory.Resize([]uint32(nil), len(numbers))
		memory.Fill(picks, unpicked)
		c.columns = append(c.columns, composedColumn{name, slices.Contains(r.rules.LastWritten, name), column.New(r.parts.Table.Field(at).Type), picks})
	}
	defer c.free()
	demands := make([]demand, len(numbers))
	for i := range demands {
		demands[i].row = i
	}
	for rank := 0; ; rank++ {
		if demands = slices.DeleteFunc(demands, func(d demand) bool { return c.open[d.row] == 0 }); len(demands) == 0 {
			break
		}
		for i, d := range demands {
			demands[i].place = c.rows[d.row][rank]
		}
		if err := c.readRank(ctx, demands, rank); err != nil {
			return nil, err
		}
	}
	values := make([]*column.Vector, len(r.names))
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
		part, _ := plan.Locate(demands[0].place)
		end, _ := slices.BinarySearchFunc(demands, plan.Place(part+1, 0), func(d demand, next uint64) int { return cmp.Compare(d.place, next) })
		if err := c.readPart(ctx, part, demands[:end], rank); err != nil {
			return err
		}
		demands = demands[end:]
	}
	return nil
}

func (c *composition) readPart(ctx context.Context, part int, demands []demand, rank int) error {
	p, err := partread.Open(ctx, c.parts.Reading, c.parts.First+part)
	if err != nil {
		return err
	}
	defer p.Close()
	partial := c.blocks[c.blockOf(part)].Partial
	var names []string
	var wanted []*composedColumn
	for i := range c.columns {
		col := &c.columns[i]
		if partial && p.Lacks(col.name) && !col.lastWritten {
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
		_, rows[i] = plan.Locate(d.place)
	}
	cursor := p.Cursor(names, true)
	defer cursor.Close()
	read := cursor.Read
	if c.sparse {
		read = cursor.Fetch
	}
	values, err := read(ctx, rows, c.room)
	if err != nil {
		return err
	}
	for i, col := range wanted {
		c.pick(col, values[i], demands, rank, partial)
	}
	return nil
}

func (c *composition) wants(col *composedColumn, d demand) bool {
	return col.picks[d.row] == unpicked && (!col.lastWritten || d.place == slices.Max(c.rows[d.row]))
}

// pick takes the values that stand, and consumes v. Those of a partial record always do, nulls too,
// as do those of a row's last, which is whole.
func (c *composition) pick(col *composedColumn, v *column.Vector, demands []demand, rank int, partial bool) {
	unset := c.rules.Unset
	stands := partial || col.lastWritten || unset == nil
	for i, d := range demands {
		if c.wants(col, d) && (stands || rank == len(c.rows[d.row])-1 || !unset(v, i)) {
			col.picks[d.row] = uint32(col.pool.Len + i)
			c.open[d.row]--
		}
	}
	if col.pool.Len == 0 {
		col.pool, v = v, col.pool
	} else {
		col.pool.AppendRange(v, 0, v.Len)
	}
	column.Free(v)
}
