package engine

import (
	"context"
	"errors"
	"maps"
	"slices"
	"sync"

	"github.com/RoaringBitmap/roaring/v2"

	"github.com/lakeflight/lakeflight/index"
	"github.com/lakeflight/lakeflight/internal/column"
	"github.com/lakeflight/lakeflight/internal/expr"
	"github.com/lakeflight/lakeflight/internal/keyset"
	"github.com/lakeflight/lakeflight/internal/plan"
	"github.com/lakeflight/lakeflight/internal/wire"
	"github.com/lakeflight/lakeflight/internal/work"
	"github.com/lakeflight/lakeflight/reader"
)

// findings is the live rows that hold a batch's keys.
type findings struct {
	keys   *keyset.Batch
	hits   []index.Hit
	access wire.Access
}

func distinctKeys(values []*column.Vector) *keyset.Batch {
	keys := column.Keys(values)
	defer column.Free(keys)
	return keyset.NewBatch(keys)
}

// probe starts over whenever a segment fails, and gives up on the index, with a nil coverage, if that goes on.
func (b *bound) probe(ctx context.Context, ix *index.Index, keys *keyset.Batch) (*index.Coverage, []index.Hit, error) {
	const attempts = 8
	for range attempts {
		coverage := ix.Cover(b.reader.Snapshot())
		b.reader.Recall(&coverage.Landmarks)
		hits, err := coverage.Probe(ctx, keys, b.hitLimit)
		if !errors.Is(err, index.ErrSegment) {
			return coverage, hits, err
		}
		b.engine.Indexes(ctx, b.table, 0) // another segment may have taken its place
		b.engine.syncSoon()
	}
	return nil, nil, nil
}

func (l *Lookup) find(ctx context.Context, values []*column.Vector, keyBytes int64) (*findings, error) {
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
	var coverage *index.Coverage
	if l.index != nil {
		if coverage, f.hits, err = l.probe(ctx, l.index, f.keys); err != nil {
			return nil, err
		}
	}
	release() // what follows makes reservations of its own

	snapshot := l.reader.Snapshot()
	var missing []int
	if coverage != nil {
		missing = coverage.Missing
		f.access.Index = len(snapshot.Splits) - len(splitsOf(snapshot, missing))
	} else {
		for number, part := range snapshot.Parts {
			if part.Encoding != plan.Deletes {
				missing = append(missing, number)
			}
		}
	}
	if len(missing) > 0 {
		if err := l.findUnindexed(ctx, f, missing, names, values); err != nil {
			return nil, err
		}
	}
	return f, l.keepLive(ctx, f, names, l.spelling(coverage, f.keys, names, values[0]))
}

// findUnindexed adds the hits in the parts that no index of ours covers.
func (l *Lookup) findUnindexed(ctx context.Context, f *findings, parts []int, names []string, values []*column.Vector) error {
	snapshot, wanted := l.reader.Snapshot(), l.wanted(names, values)
	// The splits of a partition lie together and share their constants, so it is judged once.
	var judged map[string]*column.Vector
	ruledOut := false
	parts = slices.DeleteFunc(slices.Clone(parts), func(part int) bool {
		if split := snapshot.Parts[part].Split; part == parts[0] || !maps.Equal(judged, snapshot.Splits[split].Constants) {
			judged = snapshot.Splits[split].Constants
			ruledOut = slices.ContainsFunc(wanted.Filters, func(in *expr.Filter) bool { return !l.reader.MayMatch(split, in) })
		}
		return ruledOut
	})
	route := l.route(ctx, parts, wanted, l.index != nil && !l.request.RequireIndex)
	f.access.NativeIndex = int(route.located.GetCardinality())
	if l.request.RequireIndex && f.access.NativeIndex < len(splitsOf(snapshot, parts)) {
		return l.indexRequired(ctx)
	}
	parts = route.parts()
	f.access.Scan = len(slices.DeleteFunc(splitsOf(snapshot, parts), route.located.ContainsInt))
	var leads []match
	parts = slices.DeleteFunc(parts, func(part int) bool {
		rows := route.places[part]
		if rows != nil {
			for row := range roaring.Values(rows) {
				leads = append(leads, match{part: uint32(part), row: row})
			}
		}
		return rows != nil
	})
	if err := l.follow(ctx, f, leads, names); err != nil {
		return err
	}
	return l.search(ctx, f, parts, names, wanted.Filters)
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

// splitsOf returns the splits of ascending parts.
func splitsOf(snapshot *plan.Snapshot, parts []int) []int {
	splits := make([]int, len(parts))
	for i, part := range parts {
		splits[i] = snapshot.Parts[part].Split
	}
	return slices.Compact(splits)
}

// search reads the key columns of some parts.
func (l *Lookup) search(ctx context.Context, f *findings, parts []int, names []string, filters []*expr.Filter) error {
	snapshot, env, keys := l.reader.Snapshot(), l.engine.Env, f.keys.Set()
	var mu sync.Mutex
	tasks := l.reader.Divide(parts, work.Share{}, func(part int) int64 { return snapshot.Parts[part].Length })
	return work.Each(ctx, l.reader.SplitWorkers(splitsOf(snapshot, parts)), len(tasks), func(ctx context.Context, i int) error {
		release, err := env.Budget.Reserve(ctx, reader.KeyReadBytes)
		if err != nil {
			return err
		}
		defer release()
		var hits []index.Hit
		return l.reader.Visit(ctx, tasks[i], names, filters, func(rows []uint32, values []*column.Vector) error {
			stored := column.Keys(values)
			defer column.Free(stored)
			hits = hits[:0]
			for j, number := range keys.Matches(stored, nil) {
				if !stored.IsNull(j) {
					hits = append(hits, index.Hit{Key: uint32(number), Part: uint32(tasks[i].Item), Row: rows[j]})
				}
			}
			mu.Lock()
			defer mu.Unlock()
			if f.hits = append(f.hits, hits...); len(f.hits) > l.hitLimit {
				return index.ErrTooManyHits
			}
			return nil
		})
	})
}
