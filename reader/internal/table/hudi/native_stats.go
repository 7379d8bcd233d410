package hudi

import (
	"context"
	"errors"
	"slices"
	"sync"

	"github.com/apache/arrow-go/v18/arrow"

	"github.com/lakeflight/lakeflight/internal/column"
	"github.com/lakeflight/lakeflight/internal/expr"
	"github.com/lakeflight/lakeflight/internal/plan"
)

// statsMemo holds the bounds that calls have asked for, by boundsKey. Unknown ones allow anything.
type statsMemo struct{ bounds sync.Map }

// boundsKey names a column in a file or a partition.
type boundsKey struct{ index, column, path string }

// statsSource is column_stats or partition_stats.
type statsSource struct {
	index string
	// pathOf returns what a part's statistics are kept under, or false if they do not bound its live rows.
	pathOf func(part *plan.Part) (string, bool)
	load   func(m *metadataTable, field arrow.Field, parts []*plan.Part) (map[string]expr.Bounds, error)
}

// pruneByStats drops the parts that the metadata table's statistics rule out. Merging ignores this, so a
// split is spared only if all its parts go, and a dropped row cannot bring an older version back.
func (n *nativeIndex) pruneByStats(ctx context.Context, parts []int, wanted plan.Wanted) ([]int, error) {
	if n.config.altersValues() {
		return parts, nil
	}
	var sources []statsSource
	// A partition's bounds leave out the files written before the column was listed, and do not say so.
	if wanted.Trusting && n.isLatest() {
		sources = append(sources, n.partitionStats(ctx))
	}
	var errs []error
	for _, source := range append(sources, n.columnStats(ctx, wanted.Trusting)) {
		if !n.lists(source.index) {
			continue
		}
		kept, err := n.pruneBy(ctx, source, parts, wanted.Filters)
		if errs = append(errs, err); err == nil {
			parts = kept
		}
	}
	return parts, errors.Join(errs...)
}

func (n *nativeIndex) partitionStats(ctx context.Context) statsSource {
	return statsSource{
		index:  partitionStatsPartition,
		pathOf: func(part *plan.Part) (string, bool) { return n.slices[part.Split].partition, true },
		load: func(m *metadataTable, field arrow.Field, parts []*plan.Part) (map[string]expr.Bounds, error) {
			partitions := make([]string, len(parts))
			for i, part := range parts {
				partitions[i] = n.slices[part.Split].partition
			}
			return m.partitionStats(ctx, field, partitions)
		},
	}
}

func (n *nativeIndex) columnStats(ctx context.Context, trusting bool) statsSource {
	return statsSource{
		index: columnStatsPartition,
		// Old logs grow, and their bounds leave out the blocks written before the column was listed.
		pathOf: func(part *plan.Part) (string, bool) {
			return part.Path, !inLog(part) || n.config.completionTimes() || trusting
		},
		load: func(m *metadataTable, field arrow.Field, parts []*plan.Part) (map[string]expr.Bounds, error) {
			files := make([]*dataFile, len(parts))
			for i, part := range parts {
				slice := n.slices[part.Split]
				if files[i] = slice.base; inLog(part) {
					files[i] = slice.logs[slices.IndexFunc(slice.logs, func(log *dataFile) bool { return log.path == part.Path })]
				}
			}
			return m.columnStats(ctx, field, files)
		},
	}
}

func (n *nativeIndex) pruneBy(ctx context.Context, source statsSource, parts []int, filters []*expr.Filter) ([]int, error) {
	for _, filter := range filters {
		for _, name := range filter.Columns() {
			if err := n.loadStats(ctx, source, name, parts); err != nil {
				return nil, err
			}
		}
	}
	return slices.DeleteFunc(slices.Clone(parts), func(part int) bool {
		return slices.ContainsFunc(filters, func(filter *expr.Filter) bool {
			return !filter.MayMatch(func(name string) (expr.Bounds, bool) {
				key, ok := n.boundsKey(source, name, part)
				if bounds, known := n.stats.bounds.Load(key); ok && known {
					return bounds.(expr.Bounds), true
				}
				return expr.Bounds{}, false
			})
		})
	}), nil
}

// boundsKey fails where the column's values are not just those that the part stores under its name.
func (n *nativeIndex) boundsKey(source statsSource, name string, number int) (boundsKey, bool) {
	part := &n.snapshot.Parts[number]
	split := &n.snapshot.Splits[part.Split]
	path, ok := source.pathOf(part)
	return boundsKey{source.index, name, path}, ok && !split.Composes() && split.Constants[name] == nil && part.Layout.Only(name) == nil
}

func (n *nativeIndex) loadStats(ctx context.Context, source statsSource, name string, parts []int) error {
	field, ok := n.snapshot.Field(name)
	if !ok || arrow.IsNested(field.Type.ID()) || column.Marked(field, column.MarkDefault) {
		return nil
	}
	unknown := map[boundsKey]bool{}
	var asked []*plan.Part
	for _, part := range parts {
		key, ok := n.boundsKey(source, name, part)
		if _, known := n.stats.bounds.Load(key); ok && !known && !unknown[key] {
			unknown[key], asked = true, append(asked, &n.snapshot.Parts[part])
		}
	}
	if len(asked) == 0 {
		return nil
	}
	m, err := n.metadata(ctx)
	if m == nil || err != nil {
		return err
	}
	found, err := source.load(m, field, asked)
	if err != nil {
		return err
	}
	for key := range unknown {
		bounds, ok := found[key.path]
		if !ok {
			bounds = expr.Bounds{MayBeNull: true, MayBeValue: true}
		}
		n.stats.bounds.Store(key, bounds)
	}
	return nil
}
