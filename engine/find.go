package engine

import (
	"context"
	"slices"
	"sync"

	"github.com/RoaringBitmap/roaring/v2"

	"github.com/lakeflight/lakeflight/internal/column"
	"github.com/lakeflight/lakeflight/internal/expr"
	"github.com/lakeflight/lakeflight/internal/keyset"
	"github.com/lakeflight/lakeflight/internal/plan"
	"github.com/lakeflight/lakeflight/internal/priority"
	"github.com/lakeflight/lakeflight/internal/wire"
	"github.com/lakeflight/lakeflight/internal/work"
	"github.com/lakeflight/lakeflight/reader"
)

// findings is the live rows that hold a batch's keys.
type findings struct {
	keys   *keyset.Batch
	hits   []plan.Hit
	access wire.Access
	copies copies
}

func distinctKeys(values []*column.Vector) *keyset.Batch {
	keys := column.Keys(values)
	defer column.Recycle(keys)
	return keyset.NewBatch(keys)
}

func (l *Lookup) find(ctx context.Context, values []*column.Vector, keyBytes int64) (_ *findings, err error) {
	env := l.engine.Env
	release, err := env.Budget.Reserve(ctx, keyBytes)
	if err != nil {
		return nil, err
	}
	defer release()
	names, values := l.keyOrder(values)
	f := &findings{keys: distinctKeys(values)}
	if f.keys.Len() == 0 {
		return f, nil
	}
	route, err := l.route(ctx, goal{
		wanted: func() plan.Wanted { return l.wanted(names, values) },
		probe: func() (probed, error) {
			defer release() // what follows makes reservations of its own
			if l.index == nil {
				return probed{}, nil
			}
			return l.probe(ctx, l.index, values, f.keys, l.rowNames)
		},
	})
	if err != nil {
		return nil, err
	}
	f.copies.rows = route.copies
	defer func() {
		if err != nil {
			route.copies.Free()
		}
	}()
	snapshot := l.reader.Snapshot()
	if f.hits = route.hits; route.coverage != nil {
		f.access.Index = len(snapshot.Splits) - len(splitsOf(snapshot, route.unindexed))
	}
	if len(route.unindexed) > 0 {
		if err := l.findUnindexed(ctx, f, &route, names); err != nil {
			return nil, err
		}
	}
	return f, l.keepLive(ctx, f, names, l.recordKeys(route.coverage, f.keys, names, values[0]))
}

// findUnindexed adds the hits in the parts that no index of ours covers.
func (l *Lookup) findUnindexed(ctx context.Context, f *findings, route *route, names []string) error {
	snapshot := l.reader.Snapshot()
	f.access.NativeIndex = int(route.located.GetCardinality())
	if l.request.RequireIndex && f.access.NativeIndex < len(splitsOf(snapshot, route.matching)) {
		return l.indexRequired(ctx)
	}
	parts := route.partsToRead()
	f.access.Scan = len(slices.DeleteFunc(splitsOf(snapshot, parts), route.isLocated))
	var candidates []match
	parts = slices.DeleteFunc(parts, func(part int) bool {
		rows := route.candidates[part]
		if rows != nil {
			for row := range roaring.Values(rows) {
				candidates = append(candidates, match{part: uint32(part), row: row})
			}
		}
		return rows != nil
	})
	if err := l.checkCandidates(ctx, f, candidates, names); err != nil {
		return err
	}
	return l.search(ctx, f, parts, names, route.wanted.Filters)
}

// wanted describes the rows that hold any of a batch's keys.
func (l *Lookup) wanted(names []string, values []*column.Vector) plan.Wanted {
	wanted := plan.Wanted{Trusting: l.request.Access == wire.AccessNativeIndex, Required: l.request.RequireIndex}
	for i, name := range names {
		field, _ := l.reader.Snapshot().Field(name)
		wanted.Filters = append(wanted.Filters, expr.In(column.Unmarked(field), values[i].Array()))
	}
	wanted.Keys = func(columns []string, limit int) (keys []*column.Vector) {
		for _, name := range columns {
			at := slices.Index(names, name)
			if at < 0 || values[at].Len > min(limit, l.keyLimit()) {
				return nil
			}
			keys = append(keys, values[at])
		}
		return keys
	}
	return wanted
}

// search reads the key columns of some parts.
func (l *Lookup) search(ctx context.Context, f *findings, parts []int, names []string, filters []*expr.Filter) error {
	snapshot, env, keys := l.reader.Snapshot(), l.engine.Env, f.keys.Set()
	var mu sync.Mutex
	tasks := l.reader.Divide(parts, work.Share{}, func(part int) int64 { return snapshot.Parts[part].Length })
	// More than the files of a usual commit makes it a scan.
	const longSearch = 64 << 20
	var bytes int64
	for _, part := range parts {
		bytes += snapshot.Parts[part].Length
	}
	if bytes > longSearch {
		ctx = priority.Step(ctx)
	}
	return work.Each(ctx, l.reader.SplitWorkers(splitsOf(snapshot, parts)), len(tasks), func(ctx context.Context, i int) error {
		release, err := env.Budget.Reserve(ctx, reader.KeyReadBytes)
		if err != nil {
			return err
		}
		defer release()
		var hits []plan.Hit
		_, err = l.reader.Visit(ctx, tasks[i], names, filters, func(rows []uint32, values []*column.Vector) error {
			stored := column.Keys(values)
			defer column.Free(stored)
			hits = hits[:0]
			for j, number := range keys.Matches(stored, nil) {
				if !stored.IsNull(j) {
					hits = append(hits, plan.Hit{Key: uint32(number), Part: uint32(tasks[i].Item), Row: rows[j]})
				}
			}
			mu.Lock()
			defer mu.Unlock()
			if f.hits = append(f.hits, hits...); len(f.hits) > l.hitLimit {
				return plan.ErrTooManyHits
			}
			return nil
		})
		return err
	})
}
