package engine

import (
	"context"
	"slices"
	"strings"

	"github.com/lakeflight/lakeflight/catalog"
	"github.com/lakeflight/lakeflight/index"
	"github.com/lakeflight/lakeflight/internal/column"
	"github.com/lakeflight/lakeflight/internal/fault"
	"github.com/lakeflight/lakeflight/internal/plan"
	"github.com/lakeflight/lakeflight/internal/wire"
	"github.com/lakeflight/lakeflight/reader"
)

// includedColumns resolves the names in a request's include.
func includedColumns(r *reader.Reader, names []string) ([]string, error) {
	if err := checkAllStandsAlone(names); err != nil {
		return nil, err
	}
	if slices.Contains(names, index.AllColumns) {
		return names, nil
	}
	chosen, err := fields(r, "include", names)
	return column.Names(chosen), err
}

func checkAllStandsAlone(include []string) error {
	if len(include) > 1 && slices.Contains(include, index.AllColumns) {
		return fault.New(fault.Invalid, `include: "*" stands for all columns, and cannot go with other names`)
	}
	return nil
}

func setIncluded(ctx context.Context, table *catalog.Table, ix *index.Index, request wire.IndexRequest) error {
	r, err := table.OpenAny(ctx, plan.View{Version: request.Version})
	if err != nil {
		return err
	}
	names, err := includedColumns(r, request.Include)
	if err != nil {
		return err
	}
	return ix.ChangeIncluded(ctx, r.Snapshot(), names)
}

// checkIncluded refuses an index that stores other columns than the named ones.
func checkIncluded(ctx context.Context, table *catalog.Table, ix *index.Index, names []string) error {
	var snapshot *plan.Snapshot // a table that cannot be read still has its indexes
	if r, err := table.OpenAny(ctx, plan.View{}); err == nil {
		snapshot = r.Snapshot()
	}
	normal := func(names []string) []string {
		lower := make([]string, len(names))
		for i, name := range names {
			lower[i] = strings.ToLower(name)
		}
		slices.Sort(lower)
		return lower
	}
	if own := ix.Included(snapshot); !slices.Equal(normal(own), normal(names)) {
		return fault.New(fault.NotFound, "the index on %q includes %q, not %q", ix.Columns(snapshot), own, names)
	}
	return nil
}
