package reader

import (
	"context"
	"errors"

	"github.com/RoaringBitmap/roaring/v2"

	"github.com/lakeflight/lakeflight/internal/column"
	"github.com/lakeflight/lakeflight/internal/plan"
	"github.com/lakeflight/lakeflight/internal/work"
	"github.com/lakeflight/lakeflight/reader/internal/partread"
)

// Copies holds some records as their files would give them, as an index that includes columns does.
type Copies interface {
	// Records returns how many records a part stores, if there are copies of all that a scan may ask for.
	Records(part int) (n int, ok bool)
	// Read returns new vectors for the records at some places, which have the snapshot's numbers for their parts.
	// It returns column.ErrOverdrawn if they do not fit in room, and ErrNoCopy if any is to be read from its file.
	Read(ctx context.Context, places []uint64, columns []string, room *column.Allowance) ([]*column.Vector, error)
}

// ErrNoCopy says that a record's copy was not kept, or has been lost.
var ErrNoCopy = errors.New("there is no copy of a record")

// copied sends the live ones of a part's records that Only lists, and reports whether Copies let it do so without the file.
func (w worker) copied(ctx context.Context, part int, share work.Share, keepLive func(*roaring.Bitmap) error) (done bool, err error) {
	if w.Copies == nil || w.Only[part] == nil {
		return false, nil
	}
	records, ok := w.Copies.Records(part)
	if !ok {
		return false, nil
	}
	rows := roaring.New()
	start, end := share.Bounds(records)
	rows.AddRange(uint64(start), uint64(end))
	if rows.And(w.Only[part]); !rows.IsEmpty() {
		err = keepLive(rows)
	}
	if err != nil || rows.IsEmpty() {
		return true, err
	}
	sparse := int(rows.GetCardinality()) <= records/sparseBelow
	return true, w.send(ctx, rows, source{
		sparse: sparse,
		open: func(columns []string) plan.RowCursor {
			return &copyCursor{copies: w.Copies, reading: w.reader.reading, part: part, columns: columns, sparse: sparse}
		},
		footprint: func(context.Context, [][]string) (int64, error) { return 4 * partread.BatchBytes, nil },
	})
}

// copyCursor reads copies, and goes on from the file if they are lost midway.
type copyCursor struct {
	copies  Copies
	reading *plan.Reading
	part    int
	columns []string
	sparse  bool
	file    *partread.Cursor
}

func (c *copyCursor) Read(ctx context.Context, rows []uint32, room *column.Allowance) ([]*column.Vector, error) {
	if c.file == nil {
		places := make([]uint64, len(rows))
		for i, row := range rows {
			places[i] = plan.Place(c.part, row)
		}
		values, err := c.copies.Read(ctx, places, c.columns, room)
		if !errors.Is(err, ErrNoCopy) {
			return values, err
		}
		if c.file, err = partread.OpenCursor(ctx, c.reading, c.part, c.columns, c.sparse); err != nil {
			return nil, err
		}
	}
	if c.sparse {
		return c.file.Fetch(ctx, rows, room)
	}
	return c.file.Read(ctx, rows, room)
}

func (c *copyCursor) Close() { c.file.Close() }
