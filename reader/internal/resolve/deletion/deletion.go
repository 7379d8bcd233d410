// Package deletion resolves a data file whose deleted rows are named by their positions.
package deletion

import (
	"context"
	"fmt"
	"strconv"

	"github.com/RoaringBitmap/roaring/v2"

	"github.com/lakeflight/lakeflight/internal/column"
	"github.com/lakeflight/lakeflight/internal/plan"
	"github.com/lakeflight/lakeflight/internal/priority"
	"github.com/lakeflight/lakeflight/reader/internal/partread"
	"github.com/lakeflight/lakeflight/reader/internal/resolve"
)

// Vector names rows of a part that count as never written. It is the plan.Merger of a split with just that part.
type Vector struct {
	// ID differs between any two vectors of a table, as a file's path and an offset in it do.
	ID string
	// Load returns physical row numbers. The caller caches what it makes of them, and leaves them intact.
	Load func(ctx context.Context) (*roaring.Bitmap, error)
	// Footprints each estimate memory that Load would need just now, beyond that of reading keys.
	Footprints []func() int64
}

// AddSplit appends a split of one file to a snapshot. The vector may be nil.
func AddSplit(snapshot *plan.Snapshot, part plan.Part, constants map[string]*column.Vector, deleted *Vector) {
	var merger plan.Merger
	if deleted != nil {
		merger = deleted
	}
	snapshot.AddSplit([]plan.Part{part}, constants, merger)
}

// AppendIdentity implements plan.Merger.
func (v *Vector) AppendIdentity(dst []byte, _ *plan.Snapshot, _ *plan.Split) []byte {
	return strconv.AppendQuote(append(dst, "deletion 1 "...), v.ID)
}

// Resolve implements plan.Merger.
func (v *Vector) Resolve(ctx context.Context, parts plan.Parts, _ int) (*plan.Resolution, error) {
	ctx = priority.Step(ctx)
	bytes := int64(resolve.KeyReadBytes)
	for _, footprint := range v.Footprints {
		bytes += footprint()
	}
	release, err := parts.Env.Budget.Reserve(ctx, bytes)
	if err != nil {
		return nil, err
	}
	defer release()
	p, err := partread.Open(ctx, parts.Reading, parts.First)
	if err != nil {
		return nil, err
	}
	defer p.Close()
	live, err := v.Undeleted(ctx, p)
	return &plan.Resolution{Live: []*roaring.Bitmap{live}}, err
}

// Undeleted returns a part's rows less those in the vector, which may be nil.
func (v *Vector) Undeleted(ctx context.Context, p *partread.Part) (*roaring.Bitmap, error) {
	rows := p.AllRows()
	if v == nil {
		return rows, nil
	}
	deleted, err := v.Load(ctx)
	if err != nil {
		return nil, err
	}
	if !deleted.IsEmpty() && int(deleted.Maximum()) >= p.Rows() {
		return nil, p.Source.Damaged(0, fmt.Errorf("it has %d rows, but deletion vector %s names row %d", p.Rows(), v.ID, deleted.Maximum()))
	}
	rows.AndNot(deleted)
	return rows, nil
}
