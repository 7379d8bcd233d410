package parquet

import (
	"context"
	"encoding/binary"
	"math"

	"github.com/RoaringBitmap/roaring/v2"
	"github.com/apache/arrow-go/v18/arrow"
	"github.com/parquet-go/parquet-go/format"

	"github.com/lakeflight/lakeflight/internal/cache"
	"github.com/lakeflight/lakeflight/internal/column"
)

// Stats bounds the values of one field in some rows.
type Stats = column.Stats

// Prune removes from rows the row groups and pages for which mayMatch is false. It is given the
// statistics of any top-level field; pages are judged by one of the listed fields at a time.
func (f *File) Prune(ctx context.Context, rows *roaring.Bitmap, fields []int, mayMatch func(stats func(field int) (Stats, bool)) bool) error {
	for _, group := range f.groups {
		if !rows.IntersectsWithInterval(uint64(group.first), uint64(group.end)) {
			continue
		}
		ofGroup := func(field int) (Stats, bool) {
			l := f.roots[field].leaf
			if l == nil {
				return Stats{}, false
			}
			c := &group.chunks[l.index]
			return l.stats(c.min, c.max, c.allNull), true
		}
		if !mayMatch(ofGroup) {
			rows.RemoveRange(uint64(group.first), uint64(group.end))
			continue
		}
		for _, paged := range fields {
			l := f.roots[paged].leaf
			if l == nil {
				continue
			}
			pages, err := f.pageBounds(ctx, &group.chunks[l.index], group.end-group.first)
			if err != nil {
				return err
			}
			for _, p := range pages {
				if !mayMatch(func(field int) (Stats, bool) {
					if field == paged {
						return l.stats(p.min, p.max, p.allNull), true
					}
					return ofGroup(field)
				}) {
					rows.RemoveRange(uint64(group.first+p.first), uint64(group.first+p.end))
				}
			}
		}
	}
	return nil
}

// stats does not trust a null count of 0, which is also how a missing one decodes.
func (l *leaf) stats(lower, upper []byte, allNull bool) Stats {
	s := Stats{MayBeNull: l.maxDef > 0, MayBeValue: !allNull || l.maxDef == 0}
	if len(upper) == 0 || lower == nil || l.physical == format.Boolean || l.width > 0 && (len(lower) != l.width || len(upper) != l.width) {
		return s
	}
	var plain []byte
	for _, bound := range [][]byte{lower, upper} {
		if l.width == 0 {
			plain = binary.LittleEndian.AppendUint32(plain, uint32(len(bound)))
		}
		plain = append(plain, bound...)
	}
	bounds := column.New(l.typ)
	if l.decode(bounds, format.Plain, plain, 2) == nil && !hasNaN(bounds) {
		s.MinMax = bounds
	}
	return s
}

func hasNaN(bounds *column.Vector) bool {
	switch bounds.Type.ID() {
	case arrow.FLOAT32:
		values := column.Values[float32](bounds)
		return math.IsNaN(float64(values[0])) || math.IsNaN(float64(values[1]))
	case arrow.FLOAT64:
		values := column.Values[float64](bounds)
		return math.IsNaN(values[0]) || math.IsNaN(values[1])
	}
	return false
}

type pageBounds struct {
	first, end int
	min, max   []byte
	allNull    bool
}

func (f *File) hasSpan(s span) bool {
	return s.length > 0 && s.offset > 0 && s.offset <= f.src.Length-int64(s.length) && int64(s.length) <= f.env.MaxBlock
}

var cachedPageBounds = cache.NewKind[[]pageBounds]("parquet page bounds")

// pageBounds reads a chunk's page index. One that is missing or makes no sense prunes nothing.
func (f *File) pageBounds(ctx context.Context, c *chunk, rows int) ([]pageBounds, error) {
	if !f.hasSpan(c.columnIndex) || !f.hasSpan(c.offsetIndex) {
		return nil, nil
	}
	key := f.id + string(binary.AppendVarint(nil, c.columnIndex.offset))
	return cachedPageBounds.Load(ctx, f.env.Cache, key, func() ([]pageBounds, int, error) {
		columnBytes, offsetBytes := make([]byte, c.columnIndex.length), make([]byte, c.offsetIndex.length)
		if err := f.src.ReadAt(ctx, columnBytes, c.columnIndex.offset); err != nil {
			return nil, 0, err
		}
		if err := f.src.ReadAt(ctx, offsetBytes, c.offsetIndex.offset); err != nil {
			return nil, 0, err
		}
		pages := parsePageIndex(columnBytes, offsetBytes, rows)
		return pages, len(columnBytes) + 72*len(pages), nil
	})
}

func parsePageIndex(columnBytes, offsetBytes []byte, rows int) []pageBounds {
	var columns format.ColumnIndex
	var offsets format.OffsetIndex
	_, columnsErr := unmarshal(columnBytes, &columns)
	_, offsetsErr := unmarshal(offsetBytes, &offsets)
	n := len(offsets.PageLocations)
	if columnsErr != nil || offsetsErr != nil || len(columns.NullPages) != n || len(columns.MinValues) != n || len(columns.MaxValues) != n {
		return nil
	}
	pages := make([]pageBounds, n)
	end := rows
	for i := n - 1; i >= 0; i-- {
		first := int(offsets.PageLocations[i].FirstRowIndex)
		if first < 0 || first > end {
			return nil
		}
		// Some writers call a page null when they merely have no bounds for it, so its count must agree.
		allNull := columns.NullPages[i] && i < len(columns.NullCounts) && columns.NullCounts[i] == int64(end-first)
		pages[i] = pageBounds{first: first, end: end, allNull: allNull}
		if !columns.NullPages[i] {
			pages[i].min, pages[i].max = columns.MinValues[i], columns.MaxValues[i]
		}
		end = first
	}
	return pages
}
