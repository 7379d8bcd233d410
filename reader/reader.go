// Package reader opens tables and reads their rows. A read has three steps: a format plans a
// snapshot, each split is resolved to its live rows by keys alone, and those rows are decoded.
//
// It serves the server. Its signatures hold internal types, so other programs use client or server.
package reader

import (
	"context"
	"sync"

	"github.com/apache/arrow-go/v18/arrow"

	"github.com/lakeflight/lakeflight/internal/column"
	"github.com/lakeflight/lakeflight/internal/expr"
	"github.com/lakeflight/lakeflight/internal/plan"
	"github.com/lakeflight/lakeflight/internal/work"
	"github.com/lakeflight/lakeflight/reader/internal/partread"
	"github.com/lakeflight/lakeflight/reader/internal/resolve"
)

// Reader reads one snapshot. It is safe for concurrent use.
type Reader struct {
	env      *work.Env
	snapshot *plan.Snapshot
	reading  *plan.Reading
	schema   *arrow.Schema

	locate    sync.Once
	locations *column.Vector
}

// New returns a reader of a snapshot.
func New(env *work.Env, snapshot *plan.Snapshot) *Reader {
	r := &Reader{env: env, snapshot: snapshot, reading: plan.NewReading(env, snapshot)}
	var fields []arrow.Field
	for i, field := range r.reading.Table.Fields() {
		if i < len(snapshot.Fields) || field.Name == plan.FileColumn || field.Name == plan.PositionColumn {
			fields = append(fields, column.Unmarked(field))
		}
	}
	r.schema = arrow.NewSchema(fields, nil)
	return r
}

// PlaceColumns returns what a scan calls _file and _position, even if the table has columns so named.
func (r *Reader) PlaceColumns() (file, position string) {
	return r.snapshot.UnusedName(plan.FileColumn), r.snapshot.UnusedName(plan.PositionColumn)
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

// MayMatch reports whether a split's partition values let any of its rows pass filter.
func (r *Reader) MayMatch(split int, filter *expr.Filter) bool {
	return partread.MayMatch(filter, r.snapshot.Splits[split].Constants)
}

// Rows returns how many records a part stores, live or not.
func (r *Reader) Rows(ctx context.Context, part int) (int, error) {
	return partread.Count(ctx, r.reading, part)
}

// Footprint estimates what a Visit of some columns of a part holds. It fails, as that would, if the part cannot give
// one of them at all.
func (r *Reader) Footprint(ctx context.Context, part int, columns []string) (int64, error) {
	c, err := partread.OpenCursor(ctx, r.reading, part, columns, false)
	if err != nil {
		return 0, err
	}
	defer c.Close()
	none, err := c.Read(ctx, nil, nil)
	column.Free(none...)
	return c.Part.Footprint(columns) + 2*partread.BatchBytes, err
}

// KeyReadBytes estimates what a Visit of key columns holds.
const KeyReadBytes = resolve.KeyReadBytes

// Visit calls visit with batches of the records that a task's part stores, live or not, in order. Those
// that statistics show to fail any of prune can be left out. The batch is recycled after the call, and the
// caller reserves the memory. Visit returns the part's record offsets, if it needs any and they have all been seen.
func (r *Reader) Visit(ctx context.Context, task work.Task, columns []string, prune []*expr.Filter,
	visit func(rows []uint32, values []*column.Vector) error,
) (recordOffsets []byte, _ error) {
	return partread.Visit(ctx, r.reading, task, columns, prune, visit)
}

// UseRecordOffsets lets later fetches use what Visit has returned for parts of this snapshot.
func (r *Reader) UseRecordOffsets(byPart *map[int][]byte) {
	if len(*byPart) > 0 {
		r.reading.RecordOffsets.Store(byPart)
	}
}
