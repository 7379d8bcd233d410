package index

import (
	"slices"

	"github.com/apache/arrow-go/v18/arrow"

	"github.com/lakeflight/lakeflight/internal/plan"
	"github.com/lakeflight/lakeflight/reader"
)

// projection says where each of some columns of a found record comes from. It never changes.
type projection struct {
	columns []string
	types   []arrow.DataType
	// sources holds, for each column, its place among the index's own, or one of the constants below.
	sources []int
	// unpackings is by the number of a valueLayout. One is nil if such entries lack some column.
	unpackings []*unpacking
}

const (
	fromEntry = -1 - iota
	fromFile
	fromPosition
)

// unpacking says where the values of one layout go.
type unpacking struct {
	// stored holds the column for each stored value, or -1, up to the last that is wanted.
	stored []int
	// constants lists the columns that come from the part's partition.
	constants []int
}

// project keeps the last few projections, as making one takes longer than finding a row.
func (c *Coverage) project(r *reader.Reader, columns []string) *projection {
	const kept = 8
	var recent []*projection
	if known := c.projections.Load(); known != nil {
		recent = *known
	}
	for _, p := range recent {
		if slices.Equal(p.columns, columns) {
			return p
		}
	}
	p := c.newProjection(r, columns)
	c.projections.Store(new(append([]*projection{p}, recent[:min(len(recent), kept-1)]...)))
	return p
}

func (c *Coverage) newProjection(r *reader.Reader, columns []string) *projection {
	p, on := &projection{columns: slices.Clone(columns)}, c.index.Columns(r.Snapshot())
	file, position := r.PlaceColumns()
	for _, name := range columns {
		source, t := fromEntry, arrow.Null // no entry has a column that the table lacks
		switch at := r.Schema().FieldIndices(name); {
		case name == file:
			source, t = fromFile, arrow.BinaryTypes.String
		case name == position:
			source, t = fromPosition, arrow.PrimitiveTypes.Int64
		case len(at) > 0:
			field := r.Schema().Field(at[0])
			if t = field.Type; slices.Contains(on, name) && isGivenByKey(field) {
				source = slices.Index(on, name)
			}
		}
		p.sources, p.types = append(p.sources, source), append(p.types, t)
	}
	for _, part := range c.firstWithLayout {
		p.unpackings = append(p.unpackings, c.newUnpacking(r.Snapshot(), p, part))
	}
	return p
}

// newUnpacking serves all parts that have the layout of one, since they have the same columns as constants.
func (c *Coverage) newUnpacking(snapshot *plan.Snapshot, p *projection, part int) *unpacking {
	u := new(unpacking)
	for i, name := range p.columns {
		switch place, stored := c.parts[part].values.places[name]; {
		case p.sources[i] != fromEntry:
		case stored:
			u.stored = append(u.stored, slices.Repeat([]int{-1}, max(place+1-len(u.stored), 0))...)
			u.stored[place] = i
		case constantsOf(snapshot, part)[name] != nil:
			u.constants = append(u.constants, i)
		default:
			return nil
		}
	}
	return u
}
