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

// narrowed is a scan, and the copies in it.
type narrowed struct {
	reader.Scan
	copies *index.Rows
}

// narrow returns the read's scan less what indexes rule out, and how its splits are served.
// Its copies must be freed.
func (r *Read) narrow(ctx context.Context) (scan narrowed, access wire.Access, err error) {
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
func (r *Read) choosePaths(ctx context.Context) (scan narrowed, paths []string, err error) {
	scan.Scan = r.scan
	snapshot := r.reader.Snapshot()
	if scan.Filter == nil || r.request.Access == wire.AccessScan {
		return scan, slices.Repeat([]string{wire.AccessScan}, len(scan.Splits)), nil
	}
	route, err := r.route(ctx, goal{splits: append([]int{}, scan.Splits...), wanted: r.wanted, probe: func() (probed, error) {
		return r.probeFilter(ctx, &scan.OnlyJoint)
	}})
	if err != nil {
		return scan, nil, err
	}
	if scan.copies = route.copies; scan.copies != nil {
		scan.Copies = scan.copies
	}
	indexed, unindexed, read := route.coverage != nil, splitsOf(snapshot, route.unindexed), splitsOf(snapshot, route.partsToRead())
	scan.Only, scan.Splits = route.rows(snapshot, scan.Splits), nil
	for _, split := range r.scan.Splits {
		_, isUnindexed := slices.BinarySearch(unindexed, split)
		_, isRead := slices.BinarySearch(read, split)
		path := wire.AccessScan
		switch {
		case route.isLocated(split):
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

// probeFilter asks the index that fits the filter best, if any does, and sets joint to Scan.OnlyJoint.
func (r *Read) probeFilter(ctx context.Context, joint *bool) (found probed, _ error) {
	var best *index.Index
	var values []*column.Vector
	var keys *keyset.Batch
	snapshot := r.reader.Snapshot()
	for _, ix := range r.ownIndexes(ctx, r.wanted) {
		allowed := r.filterValues(ix.Columns(snapshot), maxFilterKeys)
		if allowed == nil {
			continue
		}
		if set := distinctKeys(allowed); best == nil || len(ix.On) > len(best.On) || len(ix.On) == len(best.On) && set.Len() < keys.Len() {
			best, values, keys = ix, allowed, set
		}
	}
	if best == nil {
		return found, nil
	}
	err := r.listHits(ctx, keys.Len(), func() (err error) {
		found, err = r.probe(ctx, best, values, keys, slices.Concat(r.scan.Columns, r.scan.Filter.Columns()))
		return err
	})
	if errors.Is(err, plan.ErrTooManyHits) {
		return probed{}, nil // a scan streams them
	}
	*joint = found.coverage != nil && snapshot.Joint(best.Columns(snapshot))
	return found, err
}

// rows returns, for those parts of some splits that need no scan, the only records that can be wanted.
func (r *route) rows(snapshot *plan.Snapshot, splits []int) map[int]*roaring.Bitmap {
	rows, none := map[int]*roaring.Bitmap{}, roaring.New()
	for _, split := range splits {
		for part := snapshot.Splits[split].First; part < snapshot.Splits[split].End; part++ {
			if only, read := r.candidates[part]; !read {
				rows[part] = none
			} else if only != nil {
				rows[part] = only
			}
		}
	}
	for _, hit := range r.hits {
		if rows[int(hit.Part)] == none {
			rows[int(hit.Part)] = roaring.New()
		}
		if only := rows[int(hit.Part)]; only != nil {
			only.Add(hit.Row)
		}
	}
	return rows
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
