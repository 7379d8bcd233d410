package reader

import (
	"context"

	"github.com/RoaringBitmap/roaring/v2"

	"github.com/lakeflight/lakeflight/internal/column"
	"github.com/lakeflight/lakeflight/internal/expr"
	"github.com/lakeflight/lakeflight/reader/internal/file/parquet"
)

// pruneByBloom removes the row groups whose bloom filters hold none of the few values that filter allows a column.
func (p *openPart) pruneByBloom(ctx context.Context, file *parquet.File, rows *roaring.Bitmap, filter *expr.Filter) error {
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
