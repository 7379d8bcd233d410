package reader

import (
	"context"

	"github.com/RoaringBitmap/roaring/v2"
	"github.com/apache/arrow-go/v18/arrow"

	"github.com/lakeflight/lakeflight/internal/column"
	"github.com/lakeflight/lakeflight/internal/expr"
	"github.com/lakeflight/lakeflight/internal/work"
	"github.com/lakeflight/lakeflight/reader/internal/file/parquet"
)

// MayMatch reports whether a split's partition values let any of its rows pass filter, which may be nil.
func (r *Reader) MayMatch(split int, filter *expr.Filter) bool {
	constants := r.snapshot.Splits[split].Constants
	return filter == nil || filter.MayMatch(func(name string) (expr.Bounds, bool) { return constantBounds(constants[name]) })
}

func constantBounds(constant *column.Vector) (expr.Bounds, bool) {
	switch {
	case constant == nil:
		return expr.Bounds{}, false
	case constant.IsNull(0):
		return expr.Bounds{MayBeNull: true}, true
	}
	return expr.Bounds{MinMax: constant.Repeated(0, 2).Array(), MayBeValue: true}, true
}

// candidates returns the rows in a share of the part that statistics cannot rule out for any filter.
// Resolving never looks at this, so a skipped row cannot bring an older version of itself back.
func (p *openPart) candidates(ctx context.Context, share work.Share, filters ...*expr.Filter) (*roaring.Bitmap, error) {
	rows := roaring.New()
	start, end := share.Bounds(p.Rows())
	rows.AddRange(uint64(start), uint64(end))
	for _, filter := range filters {
		if err := p.prune(ctx, rows, filter); err != nil {
			return nil, err
		}
	}
	return rows, nil
}

// prunable is a part with statistics.
type prunable interface {
	Prune(ctx context.Context, rows *roaring.Bitmap, fields []int, mayMatch func(stats func(field int) (column.Stats, bool)) bool) error
}

func (p *openPart) statistics() (prunable, bool) {
	stored := p.decodable
	if r, ok := stored.(retyped); ok {
		stored = r.decodable
	}
	file, ok := stored.(prunable)
	return file, ok
}

func (p *openPart) prune(ctx context.Context, rows *roaring.Bitmap, filter *expr.Filter) error {
	file, hasStats := p.statistics()
	if filter == nil {
		return nil
	} else if !hasStats {
		return p.pruneByUniform(ctx, rows, filter)
	}
	origins := map[string]origin{}
	for _, name := range filter.Columns() {
		origins[name] = p.origin(name)
	}
	err := file.Prune(ctx, rows, p.storedFields(filter.Columns()), func(stats func(int) (column.Stats, bool)) bool {
		return filter.MayMatch(func(name string) (expr.Bounds, bool) {
			o := origins[name]
			if o.stored < 0 || o.cast {
				return constantBounds(o.constant)
			}
			s, ok := stats(o.stored)
			return expr.Bounds{MinMax: convertBounds(s.MinMax, o.field), MayBeNull: s.MayBeNull, MayBeValue: s.MayBeValue}, ok
		})
	})
	if file, hasBlooms := file.(*parquet.File); hasBlooms && err == nil {
		return p.pruneByBloom(ctx, file, rows, filter)
	}
	return err
}

// convertBounds returns nil unless the way from the stored type to the field's keeps order.
func convertBounds(bounds *column.Vector, to arrow.Field) arrow.Array {
	if bounds == nil || arrow.IsBaseBinary(to.Type.ID()) != arrow.IsBaseBinary(bounds.Type.ID()) {
		return nil
	}
	converted, err := column.Convert(bounds, to)
	if err != nil {
		return nil
	}
	return converted.Array()
}
