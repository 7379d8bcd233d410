package engine

import (
	"context"
	"errors"
	"slices"

	"github.com/RoaringBitmap/roaring/v2"

	"github.com/lakeflight/lakeflight/index"
	"github.com/lakeflight/lakeflight/internal/column"
	"github.com/lakeflight/lakeflight/internal/expr"
	"github.com/lakeflight/lakeflight/internal/keyset"
	"github.com/lakeflight/lakeflight/internal/plan"
	"github.com/lakeflight/lakeflight/internal/wire"
	"github.com/lakeflight/lakeflight/reader"
)

// maxFilterKeys bounds the keys that several IN lists multiply to.
const maxFilterKeys = 1 << 20

// narrow returns the read's scan less what indexes rule out, and how its splits are served.
func (r *Read) narrow(ctx context.Context) (scan reader.Scan, access wire.Access, err error) {
	scan, paths, err := r.choosePaths(ctx)
	for _, path := range paths {
		switch path {
		case wire.AccessIndex:
			access.Index++
		case wire.AccessNativeIndex:
			access.NativeIndex++
		default:
			access.Scan++
		}
	}
	return scan, access, err
}

// choosePaths returns the narrowed scan, and the access path of each of its splits.
func (r *Read) choosePaths(ctx context.Context) (scan reader.Scan, paths []string, err error) {
	scan = r.scan
	snapshot := r.reader.Snapshot()
	if scan.Filter == nil || r.request.Access == wire.AccessScan {
		return scan, slices.Repeat([]string{wire.AccessScan}, len(scan.Splits)), nil
	}
	if !r.prefersNative(ctx, r.wanted) {
		if scan.Only, scan.OnlyJoint, err = r.indexedRows(ctx); err != nil {
			return scan, nil, err
		}
	}
	indexed := scan.Only != nil
	var missing []int
	for _, split := range scan.Splits {
		for part := snapshot.Splits[split].First; part < snapshot.Splits[split].End; part++ {
			if scan.Only[part] == nil && snapshot.Parts[part].Encoding != plan.Deletes {
				missing = append(missing, part)
			}
		}
	}
	route := r.route(ctx, missing, r.wanted(), indexed)
	if !indexed {
		scan.Only = map[int]*roaring.Bitmap{}
	}
	none := roaring.New()
	for _, part := range missing {
		if rows, read := route.places[part]; !read {
			scan.Only[part] = none
		} else if rows != nil {
			scan.Only[part] = rows
		}
	}
	unindexed, read := splitsOf(snapshot, missing), splitsOf(snapshot, route.parts())
	scan.Splits = nil
	for _, split := range r.scan.Splits {
		_, isUnindexed := slices.BinarySearch(unindexed, split)
		_, isRead := slices.BinarySearch(read, split)
		path := wire.AccessScan
		switch {
		case route.located.ContainsInt(split):
			path = wire.AccessNativeIndex
		case indexed && !isUnindexed:
			path = wire.AccessIndex
		case !indexed && !isRead:
			continue
		}
		scan.Splits, paths = append(scan.Splits, split), append(paths, path)
	}
	return scan, paths, nil
}

// wanted describes the rows that pass the filter.
func (r *Read) wanted() plan.Wanted {
	return plan.Wanted{
		Filters: []*expr.Filter{r.scan.Filter}, Trusting: r.request.Access == wire.AccessNativeIndex,
		Keys: func(columns []string, limit int) []*column.Vector {
			return r.filterValues(columns, min(limit, r.keyLimit()))
		},
	}
}

// indexedRows returns, for the parts that an index covers, the only rows that can pass the filter.
func (r *Read) indexedRows(ctx context.Context) (_ map[int]*roaring.Bitmap, joint bool, _ error) {
	var best *index.Index
	var keys *keyset.Batch
	snapshot := r.reader.Snapshot()
	for _, ix := range r.engine.Indexes(ctx, r.table, indexListingAge) {
		if set := r.filterKeys(ix.Columns(snapshot)); set != nil && (best == nil || len(ix.On) > len(best.On) || len(ix.On) == len(best.On) && set.Len() < keys.Len()) {
			best, keys = ix, set
		}
	}
	if best == nil {
		return nil, false, nil
	}
	var coverage *index.Coverage
	var hits []index.Hit
	err := r.listHits(ctx, keys.Len(), func() (err error) {
		coverage, hits, err = r.probe(ctx, best, keys)
		return err
	})
	if errors.Is(err, index.ErrTooManyHits) || coverage == nil && err == nil {
		return nil, false, nil // a scan streams them
	} else if err != nil {
		return nil, false, err
	}
	rows := map[int]*roaring.Bitmap{}
	for _, split := range r.scan.Splits {
		for part := snapshot.Splits[split].First; part < snapshot.Splits[split].End; part++ {
			if coverage.Covers(part) {
				rows[part] = roaring.New()
			}
		}
	}
	for _, hit := range hits {
		if wanted := rows[int(hit.Part)]; wanted != nil {
			wanted.Add(hit.Row)
		}
	}
	return rows, snapshot.Joint(best.Columns(snapshot)), nil
}

// filterKeys returns the keys that a row must have to pass the filter, or nil if they are not few.
func (r *Read) filterKeys(on []string) *keyset.Batch {
	if values := r.filterValues(on, maxFilterKeys); values != nil {
		return distinctKeys(values)
	}
	return nil
}

// filterValues returns the combinations of values that can pass the filter, or nil if they are more than limit.
func (r *Read) filterValues(on []string, limit int) []*column.Vector {
	if index.CheckColumns(r.reader.Snapshot(), on) != nil {
		return nil
	}
	values := make([]*column.Vector, len(on))
	total := 1
	for i, name := range on {
		allowed, ok := r.scan.Filter.Values(name)
		if !ok || allowed.Len()*total > min(limit, maxFilterKeys) {
			return nil
		}
		values[i], total = column.FromArray(allowed), total*allowed.Len()
	}
	rows, stride := make([]uint32, total), 1
	for i, v := range values {
		for row := range rows {
			rows[row] = uint32(row / stride % v.Len)
		}
		values[i], stride = v.Taken(rows), stride*v.Len
	}
	return values
}

// Explain says how the read would go.
func (r *Read) Explain(ctx context.Context) (wire.Explanation, error) {
	snapshot := r.reader.Snapshot()
	explanation := wire.Explanation{Version: snapshot.Version, Splits: []wire.ExplainedSplit{}}
	scan, paths, err := r.choosePaths(ctx)
	rows := scan.Only
	for i, path := range paths {
		split := snapshot.Splits[scan.Splits[i]]
		explained := wire.ExplainedSplit{Files: snapshot.Files(split), Access: path, Ranges: map[string][][2]int64{}}
		for part := split.First; part < split.End; part++ {
			if rows[part] == nil {
				continue
			}
			file := snapshot.Store.Location(snapshot.Parts[part].Path)
			ranges := append([][2]int64{}, explained.Ranges[file]...)
			for row := range roaring.Values(rows[part]) {
				position := snapshot.Parts[part].FirstPosition + int64(row)
				if last := len(ranges) - 1; last >= 0 && ranges[last][1] == position-1 {
					ranges[last][1] = position
				} else {
					ranges = append(ranges, [2]int64{position, position})
				}
			}
			explained.Ranges[file] = ranges
		}
		explanation.Splits = append(explanation.Splits, explained)
	}
	return explanation, err
}
