package delta

import (
	"context"
	"slices"

	"github.com/lakeflight/lakeflight/internal/expr"
	"github.com/lakeflight/lakeflight/internal/plan"
	"github.com/lakeflight/lakeflight/reader/internal/table"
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
			loaded, err := table.LoadAll(ctx, n.store, n.env.Workers, sources, func(ctx context.Context, source *statsSource) (*columnStats, error) {
				return n.statsOf(ctx, source, f)
			})
			if err != nil {
				return parts, err
			}
			stats[name] = loaded
		}
	}
	return slices.DeleteFunc(slices.Clone(parts), func(part int) bool {
		f := n.files[part]
		return !table.MayMatch(wanted.Filters, func(name string) (expr.Bounds, bool) {
			if stats[name] == nil {
				return expr.Bounds{}, false
			}
			return stats[name][places[f.source]].bounds(int(f.row)), true
		})
	}), nil
}
