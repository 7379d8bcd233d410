package reader

import (
	"context"

	"github.com/lakeflight/lakeflight/internal/plan"
	"github.com/lakeflight/lakeflight/reader/internal/resolve"
)

// Resolve returns which rows of a split are live, or nil if all its records are. If alone is set
// the caller has no other work for the cores, so this uses them all.
func (r *Reader) Resolve(ctx context.Context, split int, alone bool) (*plan.Resolution, error) {
	workers := 1
	if alone {
		workers = r.env.Workers
	}
	return resolve.Split(ctx, r.reading.PartsOf(split), workers)
}

// Resolved returns a split's resolution if the cache has it, and otherwise nil.
func (r *Reader) Resolved(split int) *plan.Resolution {
	return resolve.Cached(r.reading, r.snapshot.Splits[split].Digest)
}

// ResolveHits returns a resolution that is right for some hits in a split, or plan.ErrResolveWhole. keys may be nil.
func (r *Reader) ResolveHits(ctx context.Context, split int, hits []plan.Hit, keys *plan.RecordKeys) (*plan.Resolution, error) {
	parts := r.reading.PartsOf(split)
	if merger, ok := parts.Merger.(plan.PointResolver); ok {
		return merger.ResolveHits(ctx, parts, hits, keys)
	}
	return nil, plan.ErrResolveWhole
}
