package reader

import (
	"context"
	"slices"

	"github.com/lakeflight/lakeflight/internal/column"
	"github.com/lakeflight/lakeflight/internal/plan"
	"github.com/lakeflight/lakeflight/merge/runs"
)

// folder makes rows from recipes over sorted runs. Those are in key order, so it moves forward
// through every part, and has one part of each run open.
type folder struct {
	recipes *recipes
	columns []string
	folding runs.Folding
	// all reads the columns that are folded from every record, and last the others from a row's last one.
	all, last gatherer
}

func (r *Reader) newFolder(split plan.Split, recipes *recipes, columns []string, sparse bool) *folder {
	engine := &split.Runs.Engine
	f := &folder{recipes: recipes, columns: columns, folding: runs.Folding{Engine: engine}}
	var folded, others []string
	for _, name := range columns {
		if _, ok := engine.Columns[name]; ok {
			folded = append(folded, name)
		} else {
			others = append(others, name)
		}
	}
	f.all = gatherer{reader: r, split: split, sparse: sparse, names: engine.Inputs(folded)}
	f.last = gatherer{reader: r, split: split, sparse: sparse, names: others}
	return f
}

func (f *folder) close() {
	f.all.close()
	f.last.close()
}

// read returns new vectors with a row for each of some recipes. It is a readRows.
func (f *folder) read(ctx context.Context, numbers []uint32, room *column.Allowance) ([]*column.Vector, error) {
	if len(f.all.names)+len(f.last.names) == 0 {
		return nil, nil
	}
	f.list(numbers)
	all, err := f.all.read(ctx, room)
	if err != nil {
		return nil, err
	}
	defer column.Free(all...)
	last, err := f.last.read(ctx, room)
	if err != nil {
		return nil, err
	}
	defer column.Free(last...)
	inputs := map[string]*column.Vector{}
	for i, v := range all {
		inputs[f.all.names[i]] = v
	}
	if f.folding.At = f.all.at; len(all) > 0 {
		f.folding.Prepare(inputs)
	}
	values := make([]*column.Vector, len(f.columns))
	for i, name := range f.columns {
		if at := slices.Index(f.last.names, name); at >= 0 {
			values[i] = last[at].Taken(f.last.at)
		} else if values[i], err = f.folding.Column(name, inputs[name]); err != nil {
			return nil, err
		}
	}
	return values, nil
}

func (f *folder) list(numbers []uint32) {
	ends, kinds, all, last := f.folding.Ends[:0], f.folding.Kinds[:0], f.all.places[:0], f.last.places[:0]
	for _, number := range numbers {
		recipe := f.recipes.list[number]
		last = append(last, f.recipes.places[recipe.start])
		if len(f.all.names) > 0 {
			for at := recipe.end; at > recipe.start; at-- {
				all, kinds = append(all, f.recipes.places[at-1]), append(kinds, f.recipes.kinds[at-1])
			}
			ends = append(ends, uint32(len(all)))
		}
	}
	f.folding.Ends, f.folding.Kinds, f.all.places, f.last.places = ends, kinds, all, last
}

// gatherer reads some columns of records that ascend within each part.
type gatherer struct {
	reader *Reader
	split  plan.Split
	sparse bool
	names  []string
	// places are the records to read, and at is where read has put each.
	places []uint64
	at     []uint32

	rows, ends []uint32
	// cursors holds the cursor on each run's current part.
	cursors map[int]*cursor
}

// read returns new vectors that hold the records part by part.
func (g *gatherer) read(ctx context.Context, room *column.Allowance) (values []*column.Vector, _ error) {
	if len(g.names) == 0 {
		return nil, nil
	}
	g.groupByPart()
	var start uint32
	for part, end := range g.ends {
		if end == start {
			continue
		}
		c, err := g.cursor(ctx, g.split.First+part)
		if err != nil {
			return nil, err
		}
		more, err := c.read(ctx, g.rows[start:end], room)
		if err != nil {
			return nil, err
		}
		if start = end; values == nil {
			values = more
			continue
		}
		for i, v := range more {
			values[i].AppendRange(v, 0, v.Len)
		}
		column.Free(more...)
	}
	return values, nil
}

// groupByPart is a counting sort.
func (g *gatherer) groupByPart() {
	n, parts := len(g.places), g.split.End-g.split.First
	g.at, g.rows, g.ends = slices.Grow(g.at[:0], n)[:n], slices.Grow(g.rows[:0], n)[:n], slices.Grow(g.ends[:0], parts)[:parts]
	at, rows, next := g.at, g.rows, g.ends
	clear(next)
	for i, place := range g.places {
		part, _ := locate(place)
		at[i] = next[part]
		next[part]++
	}
	var total uint32
	for part, count := range next {
		next[part], total = total, total+count
	}
	for i, place := range g.places {
		part, row := locate(place)
		at[i] += next[part]
		rows[at[i]] = row
	}
	copy(next, next[1:])
	next[parts-1] = total
}

func (g *gatherer) cursor(ctx context.Context, part int) (*cursor, error) {
	wanted := &g.reader.snapshot.Parts[part]
	if c := g.cursors[wanted.Run]; c != nil {
		if c.part.part == wanted {
			return c, nil
		}
		g.leave(wanted.Run)
	}
	p, err := g.reader.open(ctx, part)
	if err != nil {
		return nil, err
	}
	if g.cursors == nil {
		g.cursors = map[int]*cursor{}
	}
	g.cursors[wanted.Run] = p.cursor(g.names, g.sparse)
	return g.cursors[wanted.Run], nil
}

func (g *gatherer) leave(run int) {
	g.cursors[run].close()
	g.cursors[run].part.close()
	delete(g.cursors, run)
}

func (g *gatherer) close() {
	for run := range g.cursors {
		g.leave(run)
	}
}

// fetchFolded returns the rows that lie at ascending rows of a part, whether they are folded or not.
func (r *Reader) fetchFolded(ctx context.Context, split plan.Split, all *recipes, part int, rows []uint32, columns []string,
	room *column.Allowance,
) ([]*column.Vector, error) {
	var wanted recipes
	numbers := make([]uint32, len(rows))
	column.Count(numbers, 0)
	for _, row := range rows {
		if recipe, ok := all.find(place(part, row)); ok {
			wanted.add(all.places[recipe.start:recipe.end])
			wanted.kinds = append(wanted.kinds, all.kinds[recipe.start:recipe.end]...)
		} else {
			wanted.addFolded([]runs.Record{{Part: uint32(part), Row: row, Kind: runs.AsStored}})
		}
	}
	footprint, err := r.runsFootprint(ctx, split, columns)
	if err != nil {
		return nil, err
	}
	release, err := r.env.Budget.Reserve(ctx, footprint)
	if err != nil {
		return nil, err
	}
	defer release()
	f := r.newFolder(split, &wanted, columns, true)
	defer f.close()
	return f.read(ctx, numbers, room)
}
