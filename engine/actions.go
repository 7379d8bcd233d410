package engine

import (
	"cmp"
	"context"
	"slices"

	"github.com/lakeflight/lakeflight/catalog"
	"github.com/lakeflight/lakeflight/index"
	"github.com/lakeflight/lakeflight/internal/column"
	"github.com/lakeflight/lakeflight/internal/fault"
	"github.com/lakeflight/lakeflight/internal/plan"
	"github.com/lakeflight/lakeflight/internal/wire"
	"github.com/lakeflight/lakeflight/internal/work"
	"github.com/lakeflight/lakeflight/reader"
)

// openAny opens a table's snapshot or, if its logs cannot be merged, its read-optimized view.
func openAny(ctx context.Context, table *catalog.Table, version string) (*reader.Reader, error) {
	return openView(ctx, table, plan.View{Version: version})
}

func openView(ctx context.Context, table *catalog.Table, view plan.View) (*reader.Reader, error) {
	r, err := table.Open(ctx, view)
	if fault.KindOf(err) == fault.Unsupported {
		view.ReadOptimized = true
		return table.Open(ctx, view)
	}
	return r, err
}

// Describe returns a table's format, versions, key and indexes.
func (e *Engine) Describe(ctx context.Context, request wire.DescribeRequest) (d wire.Description, err error) {
	if err := checkOptions(request.Options); err != nil {
		return d, err
	}
	view, err := viewOf(wire.Request{Version: request.Version, Options: request.Options})
	if err != nil {
		return d, err
	}
	staleness, err := ParseStaleness(cmp.Or(request.MaxStaleness, e.MaxStaleness.String()))
	if err != nil {
		return d, err
	}
	ctx = catalog.WithStaleness(ctx, staleness) // so that its steps share one check
	err = e.catalog.Use(ctx, request.Table, func(table *catalog.Table) (err error) {
		d, err = e.describe(ctx, table, view)
		return err
	})
	return d, err
}

func (e *Engine) describe(ctx context.Context, table *catalog.Table, view plan.View) (d wire.Description, err error) {
	r, err := openView(ctx, table, view)
	if err != nil {
		return d, err
	}
	state, err := table.State(ctx)
	if err != nil {
		return d, err
	}
	d = wire.Description{
		Format: state.Format(), Version: r.Snapshot().Version, Key: append([]string{}, r.Snapshot().Key...),
		Versions: append([]string{}, state.Versions()...), Indexes: []wire.IndexState{},
	}
	if versions := r.Snapshot().BranchVersions; versions != nil {
		d.Versions = versions
	}
	indexes, err := e.folder(table).List(ctx, 0)
	for _, ix := range indexes {
		d.Indexes = append(d.Indexes, ix.State(r.Snapshot()))
	}
	slices.SortFunc(d.Indexes, func(a, b wire.IndexState) int { return slices.Compare(a.On, b.On) })
	return d, err
}

// existingIndex finds an index by its own columns, which the table need not have any more.
func (e *Engine) existingIndex(ctx context.Context, table *catalog.Table, on []string) (*index.Index, error) {
	indexes, err := e.folder(table).List(ctx, 0)
	if err != nil {
		return nil, err
	}
	switch {
	case len(indexes) == 0:
		return nil, fault.New(fault.NotFound, "table %q has no index", table.Name)
	case len(indexes) == 1 && len(on) == 0:
		return indexes[0], nil
	}
	var snapshot *plan.Snapshot // a table that cannot be read still has its indexes
	r, err := openAny(ctx, table, "")
	if err == nil {
		snapshot = r.Snapshot()
	}
	if ix := index.Find(indexes, snapshot, on); ix != nil {
		return ix, nil
	} else if err != nil {
		return nil, err
	}
	key, err := e.keyFields(ctx, table, r, on)
	if err != nil {
		return nil, err
	}
	if ix := index.Find(indexes, snapshot, column.Names(key)); ix != nil {
		return ix, nil
	}
	return nil, fault.New(fault.NotFound, "table %q has no index on %q", table.Name, column.Names(key))
}

// DropIndex deletes an index.
func (e *Engine) DropIndex(ctx context.Context, request wire.IndexRequest) error {
	return e.catalog.UseToIndex(ctx, request.Table, func(table *catalog.Table) error {
		ix, err := e.existingIndex(ctx, table, request.On)
		if err != nil {
			return err
		}
		return ix.Drop(ctx)
	})
}

// SyncIndex brings an index in step with its table. With create set, it makes the index if need be.
func (e *Engine) SyncIndex(ctx context.Context, request wire.IndexRequest, create bool, progress func(wire.Progress)) (state wire.IndexState, err error) {
	if request.Parts < 0 || request.Part < 0 || request.Part >= max(request.Parts, 1) {
		return state, fault.New(fault.Invalid, "part must be at least 0 and below parts, not %d of %d", request.Part, request.Parts)
	}
	err = e.catalog.UseToIndex(ctx, request.Table, func(table *catalog.Table) (err error) {
		var ix *index.Index
		if create {
			ix, err = e.createIndex(ctx, table, request)
		} else {
			ix, err = e.existingIndex(ctx, table, request.On)
		}
		if err != nil {
			return err
		}
		r, err := e.sync(ctx, table, ix, request.Version, index.Sync{
			Share: work.Share{Index: request.Part, Of: request.Parts}, Progress: progress,
		})
		if err == nil {
			state = ix.State(r.Snapshot())
		}
		return err
	})
	return state, err
}

func (e *Engine) createIndex(ctx context.Context, table *catalog.Table, request wire.IndexRequest) (*index.Index, error) {
	r, err := openAny(ctx, table, request.Version)
	if err != nil {
		return nil, err
	}
	key, err := e.keyFields(ctx, table, r, request.On)
	if err != nil {
		return nil, err
	}
	ix, err := e.folder(table).Create(ctx, r.Snapshot(), column.Names(key))
	if err != nil {
		return nil, err
	}
	return ix, e.noteSighting(ctx, table)
}
