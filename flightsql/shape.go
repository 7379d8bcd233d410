package flightsql

import (
	"slices"

	"github.com/apache/arrow-go/v18/arrow"

	"github.com/lakeflight/lakeflight/engine"
	"github.com/lakeflight/lakeflight/internal/column"
	"github.com/lakeflight/lakeflight/internal/fault"
)

const (
	// batchBytes is the size that a batch made here aims at.
	batchBytes = 2 << 20
	// maxRowBytes bounds a row whose columns a select list repeats.
	maxRowBytes = 256 << 20
)

// shape makes the columns of a select list from those of a read.
type shape struct {
	schema *arrow.Schema
	// sources holds the distinct columns to read. If counts is set, the one source is the count instead.
	sources []string
	counts  bool
	outputs []output
	// retypes says that some timestamps lose their zone.
	retypes bool
	// same says that the outputs are just the sources, in order. native says that their names and types are
	// unchanged too, so that the ticket of a plain read serves.
	same, native bool
}

// output is a constant, or else a source or a field within it.
type output struct {
	constant *column.Vector
	source   int
	path     []int
}

func (s *shape) finish(schema *arrow.Schema) {
	s.schema = schema
	s.same = len(s.outputs) == len(s.sources) &&
		!slices.ContainsFunc(s.outputs, func(o output) bool { return o.constant != nil || len(o.path) > 0 })
	s.native = s.same && !s.retypes && slices.Equal(column.Names(schema.Fields()), s.sources)
}

// apply consumes a batch of the sources.
func (s *shape) apply(batch engine.Batch, emit func(engine.Batch) error) error {
	if s.same {
		return emit(s.typed(batch))
	}
	defer column.Free(batch.Columns...)
	rowBytes := 1
	for _, o := range s.outputs {
		if o.constant != nil {
			rowBytes += o.constant.Size()
		} else {
			rowBytes += batch.Columns[o.source].Size() / max(batch.Rows, 1)
		}
	}
	if rowBytes > maxRowBytes && len(s.outputs) > len(s.sources) {
		return fault.New(fault.Exhausted, "the select list makes rows of %d bytes, past the limit of %d", rowBytes, maxRowBytes)
	}
	for start, step := 0, max(batchBytes/rowBytes, 1); start < batch.Rows; start += step {
		part := engine.Batch{Rows: min(step, batch.Rows-start)}
		for _, o := range s.outputs {
			part.Columns = append(part.Columns, o.values(batch.Columns, start, part.Rows))
		}
		if err := emit(s.typed(part)); err != nil {
			return err
		}
	}
	return nil
}

func (s *shape) typed(batch engine.Batch) engine.Batch {
	for i := 0; s.retypes && i < len(batch.Columns); i++ {
		batch.Columns[i].Type = s.schema.Field(i).Type
	}
	return batch
}

// values copies n rows of an output. A field of a null struct is null.
func (o output) values(sources []*column.Vector, start, n int) *column.Vector {
	if o.constant != nil {
		return o.constant.Repeated(0, n)
	}
	levels := []*column.Vector{sources[o.source]}
	for _, field := range o.path {
		levels = append(levels, levels[len(levels)-1].Children[field])
	}
	leaf := levels[len(levels)-1]
	values := column.New(leaf.Type)
	values.AppendRange(leaf, start, start+n)
	if len(levels) > 1 {
		for row, valid := 0, values.LastValid(n); row < n; row++ {
			if valid[row] = 1; slices.ContainsFunc(levels, func(v *column.Vector) bool { return v.IsNull(start + row) }) {
				valid[row] = 0
			}
		}
	}
	return values
}
