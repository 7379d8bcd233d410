package engine

import (
	"context"
	"time"

	"github.com/lakeflight/lakeflight/catalog"
	"github.com/lakeflight/lakeflight/internal/fault"
	"github.com/lakeflight/lakeflight/internal/work"
)

// Warm does for each table with an index what its first lookups would pay for, until the cache is
// full. A table that fails is logged and left cold.
func (e *Engine) Warm(ctx context.Context) {
	began := time.Now()
	tables, err := e.catalog.Tables(ctx, 0)
	if err != nil && ctx.Err() == nil {
		e.Log.Warn("cannot list tables to warm", "error", err)
	}
	for _, table := range tables {
		if err := e.warm(ctx, table); ctx.Err() != nil {
			return
		} else if err != nil {
			e.Log.Warn("cannot warm a table", "table", table.Name, "error", err)
		}
	}
	full := !e.Env.Cache.HasRoom()
	e.Log.Info("warmed", "seconds", time.Since(began).Seconds(), "cache_bytes", e.Env.Cache.Used(), "cache_full", full)
}

func (e *Engine) warm(ctx context.Context, table *catalog.Table) (err error) {
	defer fault.Recover(&err)
	indexes, err := e.folder(table).List(ctx, 0)
	if err != nil || len(indexes) == 0 {
		return err
	}
	r, err := openAny(ctx, table, "")
	if err != nil {
		return err
	}
	for _, ix := range indexes {
		if err := ix.Cover(r.Snapshot()).Warm(ctx); err != nil {
			return err
		}
	}
	splits := r.Snapshot().Splits
	return work.Each(ctx, e.Env.Workers, len(splits), func(ctx context.Context, split int) (err error) {
		if splits[split].Resolves && e.Env.Cache.HasRoom() {
			_, err = r.Resolve(ctx, split, len(splits) < e.Env.Workers)
		}
		return err
	})
}
