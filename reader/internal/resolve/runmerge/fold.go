package runmerge

import (
	"context"
	"slices"

	"github.com/lakeflight/lakeflight/internal/column"
	"github.com/lakeflight/lakeflight/internal/fault"
	"github.com/lakeflight/lakeflight/internal/plan"
	"github.com/lakeflight/lakeflight/merge/runs"
	"github.com/lakeflight/lakeflight/reader/internal/partread"
)

// foldedRows is a plan.RowCursor on rows that are folded from several runs. Those are in key order, so it moves forward
// through every part, and has one part of each run open.
type foldedRows struct {
	sources *plan.RowSources
	columns []string
	folding runs.Folding
	// all reads the columns that are folded from every record, and last the others from a row's last one.
	all, last gatherer
}

func (c composer) Rows(parts plan.Parts, sources *plan.RowSources, columns []string, sparse bool) plan.RowCursor {
	return split{c.merger, parts}.newFoldedRows(sources, columns, sparse)
}

func (c composer) Footprint(ctx context.Context, parts plan.Parts, columns []string) (int64, error) {
	return split{c.merger, parts}.footprint(ctx, columns)
}

func (c composer) Key() []string { return c.rules.Key }

func (s split) newFoldedRows(sources *plan.RowSources, columns []string, sparse bool) *foldedRows {
	engine := &s.rules.Engine
	f := &foldedRows{sources: sources, columns: columns, folding: runs.Folding{Engine: engine}}
	var folded, others []string
	for _, name := range columns {
		if _, ok := engine.Columns[name]; ok {
			folded = append(folded, name)
		} else {
			others = append(others, name)
		}
	}
	f.all = gatherer{split: s, sparse: sparse, names: engine.Inputs(folded)}
	f.last = gatherer{split: s, sparse: sparse, names: others}
	return f
}

func (f *foldedRows) Close() {
	f.all.close()
	f.last.close()
}

func (f *foldedRows) Read(ctx context.Context, numbers []uint32, room *column.Allowance) ([]*column.Vector, error) {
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
	values, fromLast := make([]*column.Vector, len(f.columns)), fault.NewMatcher(f.last.names)
	for i, name := range f.columns {
		if at := fromLast.Index(name); at >= 0 {
			values[i] = last[at].Taken(f.last.at)
		} else if values[i], err = f.folding.Column(name, inputs[name]); err != nil {
			return nil, err
		}
	}
	return values, nil
}

// list notes the records of some rows, in merge order. It turns plan.Uncomposed, the greatest kind, into runs.AsStored.
func (f *foldedRows) list(numbers []uint32) {
	ends, kinds, all, last := f.folding.Ends[:0], f.folding.Kinds[:0], f.all.places[:0], f.last.places[:0]
	for _, number := range numbers {
		row := f.sources.Rows[number]
		last = append(last, f.sources.Places[row.Start])
		if len(f.all.names) > 0 {
			for at := row.End; at > row.Start; at-- {
				all, kinds = append(all, f.sources.Places[at-1]), append(kinds, min(f.sources.Kinds[at-1], runs.AsStored))
			}
			ends = append(ends, uint32(len(all)))
		}
	}
	f.folding.Ends, f.folding.Kinds, f.all.places, f.last.places = ends, kinds, all, last
}

// gatherer reads some columns of records that ascend within each part.
type gatherer struct {
	split
	sparse bool
	names  []string
	// places are the records to read, and at is where read has put each.
	places []uint64
	at     []uint32

	rows, ends []uint32
	// cursors holds the cursor on each run's current part.
	cursors []*partread.Cursor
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
		c, err := g.cursor(ctx, part)
		if err != nil {
			return nil, err
		}
		read := c.Read
		if g.sparse {
			read = c.Fetch
		}
		more, err := read(ctx, g.rows[start:end], room)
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
	n, parts := len(g.places), len(g.files)
	g.at, g.rows, g.ends = slices.Grow(g.at[:0], n)[:n], slices.Grow(g.rows[:0], n)[:n], slices.Grow(g.ends[:0], parts)[:parts]
	at, rows, next := g.at, g.rows, g.ends
	clear(next)
	for i, place := range g.places {
		part, _ := plan.Locate(place)
		at[i] = next[part]
		next[part]++
	}
	var total uint32
	for part, count := range next {
		next[part], total = total, total+count
	}
	for i, place := range g.places {
		part, row := plan.Locate(place)
		at[i] += next[part]
		rows[at[i]] = row
	}
	copy(next, next[1:])
	next[parts-1] = total
}

// cursor returns one on a part, and closes that on the part before it in its run.
func (g *gatherer) cursor(ctx context.Context, part int) (_ *partread.Cursor, err error) {
	if g.cursors == nil {
		g.cursors = make([]*partread.Cursor, len(g.runs))
	}
	run := g.files[part].Run
	if c := g.cursors[run]; c == nil || c.Part.Part != &g.List()[part] {
		c.Close()
		g.cursors[run], err = partread.OpenCursor(ctx, g.Reading, g.First+part, g.names, g.sparse)
	}
	return g.cursors[run], err
}

func (g *gatherer) close() {
	for _, c := range g.cursors {
		c.Close()
	}
}
