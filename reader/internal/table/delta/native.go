package delta

import (
	"context"
	"slices"

	"github.com/lakeflight/lakeflight/internal/expr"
	"github.com/lakeflight/lakeflight/internal/plan"
	"github.com/lakeflight/lakeflight/internal/storage"
	"github.com/lakeflight/lakeflight/internal/work"
)

// nativeIndex is the statistics that the log has for each file.
type nativeIndex struct {
	*history
	schema *schema
	// files holds the file of each part.
	files []*file
}

func (n *nativeIndex) Locators(context.Context) ([]*plan.Locator, error) { return nil, nil }

// Prune leaves partition values to the reader, which has them as constants.
func (n *nativeIndex) Prune(ctx context.Context, parts []int, wanted plan.Wanted) ([]int, error) {
	var sources []*statsSource
	places := map[*statsSource]int{}
	for _, part := range parts {
		source := n.files[part].source
		if _, seen := places[source]; !seen {
			places[source], sources = len(sources), append(sources, source)
		}
	}
	stats := map[string][]*columnStats{}
	for _, filter := range wanted.Filters {
		for _, name := range filter.Columns() {
			f := n.schema.column(name)
			if f == nil || stats[name] != nil || slices.Contains(n.schema.partitionedBy, f) {
				continue
			}
			loaded := make([]*columnStats, len(sources))
			err := work.Each(ctx, storage.Parallel(n.store, n.env.Workers), len(sources), func(ctx context.Context, i int) (err error) {
				loaded[i], err = n.statsOf(ctx, sources[i], f)
				return err
			})
			if err != nil {
				return parts, err
			}
			stats[name] = loaded
		}
	}
	return slices.DeleteFunc(slices.Clone(parts), func(part int) bool {
		f := n.files[part]
		return slices.ContainsFunc(wanted.Filters, func(filter *expr.Filter) bool {
			return !filter.MayMatch(func(name string) (expr.Bounds, bool) {
				if stats[name] == nil {
					return expr.Bounds{}, false
				}
				return stats[name][places[f.source]].bounds(int(f.row)), true
			})
		})
	}), nil
}
