package hudi

import (
	"context"
	"errors"
	"slices"

	"github.com/apache/arrow-go/v18/arrow"

	"github.com/lakeflight/lakeflight/internal/column"
	"github.com/lakeflight/lakeflight/internal/expr"
	"github.com/lakeflight/lakeflight/internal/plan"
	"github.com/lakeflight/lakeflight/reader/internal/table"
)

// boundsKey names a column in a file or a partition.
type boundsKey struct{ index, column, path string }

// statsSource is column_stats or partition_stats.
type statsSource struct {
	index string
	// trusting is plan.Wanted.Trusting.
	trusting bool
}

// pruneByStats drops the parts that the metadata table's statistics rule out. Merging ignores this, so a
// split is spared only if all its parts go, and a dropped row cannot bring an older version back.
func (n *nativeIndex) pruneByStats(ctx context.Context, parts []int, wanted plan.Wanted) ([]int, error) {
	if n.config.statsMayDiffer() {
		return parts, nil
	}
	var indexes []string
	// A partition's bounds leave out the files written before the column was listed, and do not say so.
	if wanted.Trusting && n.isLatest() {
		indexes = append(indexes, partitionStatsPartition)
	}
	var errs []error
	for _, index := range append(indexes, columnStatsPartition) {
		if !n.lists(index) {
			continue
		}
		kept, err := n.pruneBy(ctx, statsSource{index, wanted.Trusting}, parts, wanted.Filters)
		if errs = append(errs, err); err == nil {
			parts = kept
		}
	}
	return parts, errors.Join(errs...)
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
		return !table.MayMatch(filters, func(name string) (expr.Bounds, bool) {
			key, ok := n.boundsKey(source, name, part)
			if bounds, known := n.bounds.Peek(key); ok && known {
				return bounds, true
			}
			return expr.Bounds{}, false
		})
	}), nil
}

// boundsKey fails where the column's values are not just those that the part stores under its name.
func (n *nativeIndex) boundsKey(source statsSource, name string, number int) (boundsKey, bool) {
	part := &n.snapshot.Parts[number]
	split := &n.snapshot.Splits[part.Split]
	// Logs before version 8 grow, and their bounds leave out the blocks written before the column was listed.
	path, ok := part.Path, n.config.completionTimes() || source.trusting
	if source.index == partitionStatsPartition {
		path, ok = n.slices[part.Split].partition, true
	} else if !inLog(part) {
		ok = !n.slices[part.Split].base.external // its statistics are another format's, under names that differ by release
	}
	return boundsKey{source.index, name, path}, ok && !split.Composes() && split.Constants[name] == nil && part.Layout.Only(name) == nil
}

func (n *nativeIndex) loadStats(ctx context.Context, source statsSource, name string, parts []int) error {
	field, ok := n.snapshot.Field(name)
	if !ok || arrow.IsNested(field.Type.ID()) || column.Marked(field, column.MarkDefault) {
		return nil
	}
	unknown := map[boundsKey]bool{}
	var asked []string
	for _, part := range parts {
		key, ok := n.boundsKey(source, name, part)
		if _, known := n.bounds.Peek(key); ok && !known && !unknown[key] {
			unknown[key], asked = true, append(asked, key.path)
		}
	}
	if len(asked) == 0 {
		return nil
	}
	m, err := n.metadata(ctx)
	if m == nil || err != nil {
		return err
	}
	found, err := m.bounds(ctx, source.index, field, asked)
	if err != nil {
		return err
	}
	for key := range unknown {
		bounds, ok := found[key.path]
		if !ok {
			bounds = table.AnyValue
		}
		n.bounds.Get(key, func() expr.Bounds { return bounds })
	}
	return nil
}
