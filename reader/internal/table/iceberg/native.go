package iceberg

import (
	"context"
	"slices"

	"github.com/apache/arrow-go/v18/arrow"

	"github.com/lakeflight/lakeflight/internal/column"
	"github.com/lakeflight/lakeflight/internal/expr"
	"github.com/lakeflight/lakeflight/internal/plan"
	"github.com/lakeflight/lakeflight/reader/internal/table"
)

// maxBucketedKeys bounds the keys that are hashed. More are in nearly every bucket.
const maxBucketedKeys = 1 << 16

// nativeIndex is what the manifests say of each file.
type nativeIndex struct {
	*planner
	// files holds the file of each part.
	files []*liveFile
	// known holds the bounds that calls have asked for.
	known table.Memo[boundsKey, expr.Bounds]
	// followed holds what followsTransform has found.
	followed table.Memo[partitionField, bool]
}

type boundsKey struct {
	part int
	// by is the partition field that gives the bounds, or byStatistics.
	by     int
	column string
}

const byStatistics = -1

func (n *nativeIndex) Locators(context.Context) ([]*plan.Locator, error) { return nil, nil }

// Prune drops the parts whose partition or statistics rule out the wanted rows.
func (n *nativeIndex) Prune(_ context.Context, parts []int, wanted plan.Wanted) ([]int, error) {
	buckets := bucketProbe{n, wanted, map[partitionField]map[int64]bool{}}
	// The files of a partition lie together, so it is judged once.
	var judged partitionID
	ruledOut := false
	return slices.DeleteFunc(slices.Clone(parts), func(part int) bool {
		if f := n.files[part]; part == parts[0] || f.partition != judged {
			judged, ruledOut = f.partition, false
			for by := range f.spec {
				ruledOut = ruledOut || f.spec[by].keepsNulls() && (!buckets.mayHold(f, by) || !n.mayMatch(part, by, wanted.Filters))
			}
		}
		return ruledOut || !n.mayMatch(part, byStatistics, wanted.Filters)
	}), nil
}

func (n *nativeIndex) mayMatch(part, by int, filters []*expr.Filter) bool {
	return table.MayMatch(filters, func(name string) (expr.Bounds, bool) {
		key := boundsKey{part, by, name}
		return n.known.Get(key, func() expr.Bounds { return n.bounds(key) }), true
	})
}

func (n *nativeIndex) bounds(key boundsKey) expr.Bounds {
	f := n.files[key.part]
	at := slices.IndexFunc(n.columns, func(c *field) bool { return c.name == key.column })
	if at < 0 || n.columns[at].scalar == nil {
		return table.AnyValue
	}
	var s column.Stats
	switch source, constant := n.columns[at], n.out.Splits[key.part].Constants[key.column]; {
	case constant != nil && constant.IsNull(0):
		s.MayBeNull = true
	case constant != nil:
		s = column.Stats{MinMax: constant.Repeated(0, 2), MayBeValue: true}
	case key.by == byStatistics:
		s = f.statistics(source)
	case f.spec[key.by].SourceID != source.id || f.partitionValues(key.by) == nil:
		return table.AnyValue
	case f.partitionValues(key.by).IsNull(f.row):
		s.MayBeNull = true
	case f.spec[key.by].kind == "bucket" || !n.followsTransform(f.spec[key.by], source):
		s.MayBeValue = true
	default:
		s = column.Stats{MinMax: f.spec[key.by].sourceRange(f.partitionValues(key.by), f.row, source.scalar), MayBeValue: true}
	}
	bounds := expr.Bounds{MayBeNull: s.MayBeNull, MayBeValue: s.MayBeValue}
	if s.MinMax != nil {
		bounds.MinMax = s.MinMax.Exact().Array()
		column.Free(s.MinMax)
	}
	return bounds
}

// bucketProbe tells which buckets can hold any of a call's keys.
type bucketProbe struct {
	*nativeIndex
	wanted plan.Wanted
	// buckets holds nil for a field of which any bucket can.
	buckets map[partitionField]map[int64]bool
}

func (p bucketProbe) mayHold(f *liveFile, at int) bool {
	by, values := f.spec[at], f.partitionValues(at)
	if by.kind != "bucket" || by.parameter <= 0 || values == nil || !arrow.IsSignedInteger(values.Type.ID()) || values.IsNull(f.row) {
		return true
	}
	buckets, known := p.buckets[by]
	if !known {
		buckets = p.bucketsOfKeys(by)
		p.buckets[by] = buckets
	}
	return buckets == nil || buckets[values.Int(f.row)]
}

func (p bucketProbe) bucketsOfKeys(by partitionField) map[int64]bool {
	at := indexByID(p.columns, by.SourceID)
	if at < 0 {
		return nil
	}
	keys := p.wanted.Keys([]string{p.columns[at].name}, maxBucketedKeys)
	if keys == nil || p.columns[at].scalar == nil || !p.followsTransform(by, p.columns[at]) {
		return nil
	}
	buckets := map[int64]bool{}
	for row := range keys[0].Len {
		if keys[0].IsNull(row) {
			continue
		}
		hash, ok := bucketHash(keys[0], row)
		if !ok {
			return nil
		}
		buckets[hash%by.parameter] = true
	}
	return buckets
}
