// Package reader opens tables and reads their rows. A read has three steps: a format plans a
// snapshot, each split is resolved to its live rows by keys alone, and those rows are decoded.
//
// It serves the server. Its signatures hold internal types, so other programs use client or server.
package reader

import (
	"context"
	"slices"
	"sync"
	"sync/atomic"
	"time"

	"github.com/RoaringBitmap/roaring/v2"
	"github.com/apache/arrow-go/v18/arrow"

	"github.com/lakeflight/lakeflight/internal/column"
	"github.com/lakeflight/lakeflight/internal/expr"
	"github.com/lakeflight/lakeflight/internal/plan"
	"github.com/lakeflight/lakeflight/internal/work"
)

// The columns that say where a row lies.
const (
	fileColumn     = "_file"
	positionColumn = "_position"
)

// Reader reads one snapshot. It is safe for concurrent use.
type Reader struct {
	env      *work.Env
	snapshot *plan.Snapshot
	planned  time.Time
	// table holds the snapshot's fields, and then those of a row's place.
	table  *arrow.StructType
	schema *arrow.Schema

	locate    sync.Once
	locations *column.Vector
	landmarks atomic.Pointer[Landmarks]
}

// New returns a reader of a snapshot.
func New(env *work.Env, snapshot *plan.Snapshot) *Reader {
	fields := slices.Clone(snapshot.Fields)
	var hidden []arrow.Field
	for _, place := range []arrow.Field{
		column.Field(fileColumn, arrow.BinaryTypes.String),
		column.Field(positionColumn, arrow.PrimitiveTypes.Int64),
	} {
		if name := placeName(snapshot, place.Name); name == place.Name {
			fields = append(fields, place)
		} else {
			hidden = append(hidden, column.Field(name, place.Type))
		}
	}
	r := &Reader{env: env, snapshot: snapshot, planned: time.Now(), table: arrow.StructOf(slices.Concat(fields, hidden)...)}
	for i := range fields {
		fields[i] = column.Unmarked(fields[i])
	}
	r.schema = arrow.NewSchema(fields, nil)
	return r
}

// placeName gives a column of a row's place a name that none of the table's has.
func placeName(snapshot *plan.Snapshot, name string) string {
	for _, taken := snapshot.Field(name); taken; _, taken = snapshot.Field(name) {
		name = "\x00" + name
	}
	return name
}

// PlaceColumns returns what a scan calls _file and _position, even if the table has columns so named.
func (r *Reader) PlaceColumns() (file, position string) {
	return placeName(r.snapshot, fileColumn), placeName(r.snapshot, positionColumn)
}

// Snapshot returns what r reads.
func (r *Reader) Snapshot() *plan.Snapshot { return r.snapshot }

// Schema returns the columns that can be read: the table's, and then _file and _position.
func (r *Reader) Schema() *arrow.Schema { return r.schema }

// Locations returns the location of each part's file. The vector is shared.
func (r *Reader) Locations() *column.Vector {
	r.locate.Do(func() {
		r.locations = column.New(arrow.BinaryTypes.String)
		for _, part := range r.snapshot.Parts {
			r.locations.AppendBytes([]byte(r.snapshot.Store.Location(part.Path)))
		}
	})
	return r.locations
}

// Rows returns how many rows a part stores, live or not.
func (r *Reader) Rows(ctx context.Context, part int) (int, error) {
	p, err := r.open(ctx, part)
	if err != nil {
		return 0, err
	}
	defer p.close()
	return p.Rows(), nil
}

// Visit calls visit with batches of the rows that a task's part stores, live or not, in order. Rows
// that statistics show to fail any of prune can be left out. The batch is recycled after
// the call. The caller reserves the memory.
func (r *Reader) Visit(ctx context.Context, task work.Task, columns []string, prune []*expr.Filter,
	visit func(rows []uint32, values []*column.Vector) error,
) error {
	p, err := r.open(ctx, task.Item)
	if err != nil {
		return err
	}
	defer p.close()
	rows, err := p.candidates(ctx, task.Share, prune...)
	if err != nil {
		return err
	}
	return p.visit(ctx, rows, columns, visit)
}

// Fetch returns the live rows that lie at ascending rows of a part. It keeps the pages that hold them
// in the cache. It returns column.ErrOverdrawn if they do not fit in room.
func (r *Reader) Fetch(ctx context.Context, part int, rows []uint32, columns []string, room *column.Allowance) ([]*column.Vector, error) {
	number := r.snapshot.Parts[part].Split
	if split := r.snapshot.Splits[number]; split.Composes {
		resolution, err := r.Resolve(ctx, number, false)
		if err != nil {
			return nil, err
		}
		if split.Runs != nil {
			return r.fetchFolded(ctx, split, &resolution.recipes, part-split.First, rows, columns, room)
		}
		recipes := make([][]uint64, len(rows))
		for i, row := range rows {
			at := place(part-split.First, row)
			if recipes[i] = resolution.recipes.holding(at); recipes[i] == nil {
				recipes[i] = []uint64{at}
			}
		}
		return r.compose(ctx, split, recipes, columns, room)
	}
	p, err := r.open(ctx, part)
	if err != nil {
		return nil, err
	}
	defer p.close()
	return p.fetch(ctx, rows, columns, room)
}

func (p *openPart) fetch(ctx context.Context, rows []uint32, columns []string, room *column.Allowance) ([]*column.Vector, error) {
	c := p.cursor(columns, true)
	defer c.close()
	return c.fetch(ctx, rows, room)
}

// fetch is read for a caller that has reserved no memory.
func (c *cursor) fetch(ctx context.Context, rows []uint32, room *column.Allowance) ([]*column.Vector, error) {
	release, err := c.part.reader.env.Budget.Reserve(ctx, c.part.Footprint(storedAt(c.origins)))
	if err != nil {
		return nil, err
	}
	defer release()
	return c.read(ctx, rows, room)
}

func (p *openPart) visit(ctx context.Context, rows *roaring.Bitmap, columns []string, visit func([]uint32, []*column.Vector) error) error {
	return p.cursor(columns, false).visit(ctx, rows, visit)
}

// visit closes the cursor.
func (c *cursor) visit(ctx context.Context, rows *roaring.Bitmap, visit func([]uint32, []*column.Vector) error) error {
	defer c.close()
	batches := newBatcher(newSizer(c.part.reader.env), rows)
	defer batches.close()
	for batches.more() {
		batch, values, err := c.readBatch(ctx, batches)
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
