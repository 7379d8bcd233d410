package partread

import (
	"context"
	"fmt"

	"github.com/RoaringBitmap/roaring/v2"

	"github.com/lakeflight/lakeflight/internal/column"
	"github.com/lakeflight/lakeflight/internal/expr"
	"github.com/lakeflight/lakeflight/internal/plan"
	"github.com/lakeflight/lakeflight/internal/priority"
	"github.com/lakeflight/lakeflight/internal/work"
)

// Cursor reads ascending rows of distinct columns, in the table's types. It is a plan.RowCursor.
type Cursor struct {
	Part    *Part
	origins []origin
	sparse  bool
	stored  plan.Cursor
	// passed is the first row that stored can still read.
	passed   uint32
	ownsPart bool
}

// Visitor takes a batch of rows, which is recycled after the call.
type Visitor = func(rows []uint32, values []*column.Vector) error

// Cursor returns a cursor on some columns. A sparse one is for few rows, and keeps their pages in the cache.
func (p *Part) Cursor(columns []string, sparse bool) *Cursor {
	return p.cursorAt(p.origins(columns), sparse)
}

// SystemCursor returns a cursor on some columns, and after them on stored integers that are no columns of the table.
func (p *Part) SystemCursor(columns []string, systemFields ...string) (*Cursor, error) {
	origins := p.origins(columns)
	for _, name := range systemFields {
		o, err := p.systemField(name)
		if err != nil {
			return nil, err
		}
		origins = append(origins, o)
	}
	return p.cursorAt(origins, false), nil
}

func (p *Part) cursorAt(origins []origin, sparse bool) *Cursor {
	return &Cursor{Part: p, origins: origins, sparse: sparse, stored: p.storedCursor(storedAt(origins), sparse)}
}

// OpenCursor opens a part for one cursor, which closes it in turn.
func OpenCursor(ctx context.Context, r *plan.Reading, number int, columns []string, sparse bool) (*Cursor, error) {
	p, err := Open(ctx, r, number)
	if err != nil {
		return nil, err
	}
	c := p.Cursor(columns, sparse)
	c.ownsPart = true
	return c, nil
}

// Close may be called on nil.
func (c *Cursor) Close() {
	if c == nil {
		return
	}
	if c.stored.Close(); c.ownsPart {
		c.Part.Close()
	}
}

// Expect starts the requests to an object store for reading all rows, if the decoder can do that ahead.
func (c *Cursor) Expect(ctx context.Context) {
	if stored, ok := c.stored.(interface{ Expect(context.Context) }); ok {
		stored.Expect(ctx)
	}
}

// RecordOffsets is that of a plan.OffsetRecorder, or nil.
func (c *Cursor) RecordOffsets() []byte {
	if recorder, ok := c.stored.(plan.OffsetRecorder); ok {
		return recorder.RecordOffsets()
	}
	return nil
}

// Read returns new vectors, one for each column, or column.ErrOverdrawn if they do not fit in room.
func (c *Cursor) Read(ctx context.Context, rows []uint32, room *column.Allowance) ([]*column.Vector, error) {
	if err := ctx.Err(); err != nil {
		return nil, err
	}
	priority.Yield(ctx)
	defer priority.Yield(ctx)
	values := make([]*column.Vector, len(c.origins))
	stored := make([]*column.Vector, 0, len(c.origins))
	for i, o := range c.origins {
		if o.stored >= 0 {
			values[i] = column.New(c.Part.fields[o.stored].Type)
			stored = append(stored, values[i])
		}
	}
	if len(stored) > 0 && len(rows) > 0 {
		if rows[0] < c.passed {
			c.goBack()
		}
		c.passed = rows[len(rows)-1] + 1
		if err := room.Fill(stored, func() error { return c.stored.Read(ctx, rows, stored) }); err != nil {
			column.Free(stored...)
			return nil, err
		}
	}
	planned := c.Part.Part
	for i, o := range c.origins {
		var err error
		switch {
		case o.stored >= 0:
			values[i], err = planned.Layout.Convert(values[i], o.field)
		case o.constant != nil:
			values[i] = o.constant.Repeated(0, len(rows))
		case o.position:
			values[i] = column.New(o.field.Type)
			for j, positions := 0, column.Extend[int64](values[i], len(rows)); j < len(rows); j++ {
				positions[j] = planned.FirstPosition + int64(rows[j])
			}
		default:
			values[i], err = column.Absent(o.field, len(rows))
		}
		if err != nil {
			return nil, fmt.Errorf("%s: %w", c.Part.location(), err)
		}
	}
	return values, nil
}

// goBack readies the cursor for rows that it has passed, as when a batch was too large and is begun again.
// Most decoders only move forward.
func (c *Cursor) goBack() {
	if stored, ok := c.stored.(interface{ CanGoBack() bool }); !ok || !stored.CanGoBack() {
		c.stored.Close()
		c.stored = c.Part.storedCursor(storedAt(c.origins), c.sparse)
	}
}

// ReadBatch reads the next of some batches.
func (c *Cursor) ReadBatch(ctx context.Context, batches *Batcher) (rows []uint32, values []*column.Vector, err error) {
	batches.pace(ctx)
	rows, err = batches.Next(func(rows []uint32, room *column.Allowance) (_ int, err error) {
		values, err = c.Read(ctx, rows, room)
		return column.Size(values), err
	})
	return rows, values, err
}

// Visit reads some rows, in order.
func (c *Cursor) Visit(ctx context.Context, rows *roaring.Bitmap, visit Visitor) error {
	batches := NewBatcher(NewSizer(c.Part.Env), rows)
	defer batches.Close()
	for batches.More() {
		batch, values, err := c.ReadBatch(ctx, batches)
		if err != nil {
			return err
		}
		if err := visit(batch, values); err != nil {
			return err
		}
		column.Free(values...)
	}
	return nil
}

// Visit reads a share of a part's records, in order. Those that statistics show to fail any of prune can be
// left out. The caller reserves the memory. It returns the cursor's RecordOffsets.
func Visit(ctx context.Context, r *plan.Reading, task work.Task, columns []string, prune []*expr.Filter, visit Visitor) ([]byte, error) {
	c, err := OpenCursor(ctx, r, task.Item, columns, false)
	if err != nil {
		return nil, err
	}
	defer c.Close()
	rows, err := c.Part.Candidates(ctx, task.Share, prune...)
	if err == nil {
		err = c.Visit(ctx, rows, visit)
	}
	return c.RecordOffsets(), err
}
