package partread

import (
	"context"
	"math"

	"github.com/RoaringBitmap/roaring/v2"
	"github.com/apache/arrow-go/v18/arrow"

	"github.com/lakeflight/lakeflight/internal/column"
	"github.com/lakeflight/lakeflight/internal/expr"
	"github.com/lakeflight/lakeflight/internal/plan"
	"github.com/lakeflight/lakeflight/internal/work"
)

// MayMatch reports whether a row with these constant values, such as a partition's, can pass a filter.
func MayMatch(filter *expr.Filter, constants map[string]*column.Vector) bool {
	return filter.MayMatch(func(name string) (expr.Bounds, bool) { return constantBounds(constants[name]) })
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

// Candidates returns the rows in a share of the part that statistics cannot rule out for any filter.
// Resolving never looks at this, so a skipped row cannot bring an older version of itself back.
func (p *Part) Candidates(ctx context.Context, share work.Share, filters ...*expr.Filter) (*roaring.Bitmap, error) {
	rows := p.RowsIn(share)
	for _, filter := range filters {
		if err := p.prune(ctx, rows, filter); err != nil {
			return nil, err
		}
	}
	return rows, nil
}

func (p *Part) prune(ctx context.Context, rows *roaring.Bitmap, filter *expr.Filter) error {
	file, hasStats := p.file.(plan.Statistics)
	if filter == nil {
		return nil
	} else if !hasStats {
		return p.pruneByUniform(ctx, rows, filter)
	}
	origins := map[string]origin{}
	for _, name := range filter.Columns() {
		origins[name] = p.origin(name)
	}
	err := file.Prune(ctx, rows, storedAt(p.origins(filter.Columns())), func(stats func(int) (column.Stats, bool)) bool {
		return filter.MayMatch(func(name string) (expr.Bounds, bool) {
			o := origins[name]
			if o.stored < 0 || o.cast {
				return constantBounds(o.constant)
			}
			s, ok := stats(o.stored)
			return expr.Bounds{MinMax: convertBounds(s.MinMax, o.field), MayBeNull: s.MayBeNull, MayBeValue: s.MayBeValue}, ok
		})
	})
	if file, hasBlooms := file.(plan.BloomFilters); hasBlooms && err == nil {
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

// pruneByBloom removes the row groups whose bloom filters hold none of the few values that filter allows a column.
func (p *Part) pruneByBloom(ctx context.Context, file plan.BloomFilters, rows *roaring.Bitmap, filter *expr.Filter) error {
	for _, name := range filter.Columns() {
		o := p.origin(name)
		if o.stored < 0 || o.cast || rows.IsEmpty() || !file.HasBloom(o.stored) {
			continue
		}
		if allowed := filter.FewValues(name); allowed != nil {
			values := column.FromArray(allowed)
			err := file.PruneByBloom(ctx, rows, o.stored, values)
			if column.Free(values); err != nil {
				return err
			}
		}
	}
	return nil
}

// Bounds returns the least and the greatest value of a field that SystemCursor reads, by the file's statistics.
// Without any, they are those of int64.
func (p *Part) Bounds(ctx context.Context, systemField string) (least, greatest int64, _ error) {
	o, err := p.systemField(systemField)
	file, hasStats := p.file.(plan.Statistics)
	if err != nil || !hasStats {
		return math.MinInt64, math.MaxInt64, err
	}
	rows := p.AllRows()
	least, greatest = math.MaxInt64, math.MinInt64
	err = file.Prune(ctx, rows, nil, func(stats func(int) (column.Stats, bool)) bool {
		if s, ok := stats(o.stored); ok && s.MinMax != nil && s.MinMax.Width == 8 {
			least, greatest = min(least, s.MinMax.Int(0)), max(greatest, s.MinMax.Int(1))
		} else {
			least, greatest = math.MinInt64, math.MaxInt64
		}
		return false // so that it looks no closer
	})
	if least > greatest || !rows.IsEmpty() {
		return math.MinInt64, math.MaxInt64, err
	}
	return least, greatest, err
}
