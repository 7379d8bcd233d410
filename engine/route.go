package engine

import (
	"context"
	"errors"
	"maps"
	"slices"

	"github.com/RoaringBitmap/roaring/v2"

	"github.com/lakeflight/lakeflight/index"
	"github.com/lakeflight/lakeflight/internal/column"
	"github.com/lakeflight/lakeflight/internal/expr"
	"github.com/lakeflight/lakeflight/internal/keyset"
	"github.com/lakeflight/lakeflight/internal/plan"
	"github.com/lakeflight/lakeflight/internal/wire"
)

// goal is the rows that a read or a batch of keys is after.
type goal struct {
	// splits are those to look in, which partition values have left. Nil stands for all, unjudged.
	splits []int
	// probe asks an index of ours. It returns a nil coverage if none serves.
	probe func() (probed, error)
	// wanted is called only if that leaves some parts.
	wanted func() plan.Wanted
}

// probed is what an index of ours found.
type probed struct {
	// hits are the records that hold the keys, in the parts that coverage covers. That is nil without an index.
	coverage *index.Coverage
	hits     []plan.Hit
	// copies is nil unless the index includes columns. It must be freed.
	copies *index.Rows
}

// route says how to reach the wanted rows.
type route struct {
	probed
	// wanted is set if there are other parts.
	wanted plan.Wanted
	// unindexed lists the other parts, and matching those of them that partition values have left.
	unindexed, matching []int
	// candidates holds those of them that are to be read.
	candidates plan.Candidates
	// located holds the splits that the table's own indexes served.
	located *roaring.Bitmap
}

// route is the one planner of access paths. It offers each part to an index of ours, to its partition's values,
// to the table's own indexes and to the table's statistics, in that order. What is left is to be scanned.
func (b *bound) route(ctx context.Context, g goal) (r route, err error) {
	if r.probed, err = g.probe(); err != nil {
		return r, err
	}
	snapshot := b.reader.Snapshot()
	if r.unindexed = unindexedParts(snapshot, r.coverage, g.splits); len(r.unindexed) == 0 {
		return r, nil
	}
	r.candidates, r.located, r.matching = plan.Candidates{}, roaring.New(), r.unindexed
	r.wanted = g.wanted()
	if g.splits == nil {
		matches := b.partitionTest(r.wanted.Filters...)
		r.matching = slices.DeleteFunc(slices.Clone(r.unindexed), func(part int) bool { return !matches(snapshot.Parts[part].Split) })
	}
	parts := r.matching
	changes, _ := b.native().(plan.SmallChanges)
	justBehind := r.coverage != nil && !r.wanted.Required && changes != nil && changes.AreChanges(parts)
	if b.native() != nil && !justBehind {
		if parts = b.locate(ctx, &r, parts); len(parts) > 0 {
			parts, err = b.native().Prune(ctx, parts, r.wanted)
			b.warnNative(ctx, "statistics", err)
		}
	}
	for _, part := range parts {
		r.candidates[part] = nil
	}
	return r, nil
}

// partsToRead returns the candidates, in order.
func (r *route) partsToRead() []int { return slices.Sorted(maps.Keys(r.candidates)) }

func (r *route) isLocated(split int) bool { return r.located != nil && r.located.ContainsInt(split) }

func unindexedParts(snapshot *plan.Snapshot, coverage *index.Coverage, splits []int) (parts []int) {
	if splits == nil && coverage != nil {
		return coverage.Missing
	}
	add := func(first, end int) {
		for part := first; part < end; part++ {
			if coverage == nil || !coverage.Covers(part) {
				parts = append(parts, part)
			}
		}
	}
	if splits == nil {
		add(0, len(snapshot.Parts))
	}
	for _, split := range splits {
		add(snapshot.Splits[split].First, snapshot.Splits[split].End)
	}
	return parts
}

// partitionTest returns whether a split's partition values let a row pass all the filters. The splits of a
// partition lie together and share their constants, so it is judged once.
func (b *bound) partitionTest(filters ...*expr.Filter) func(split int) bool {
	var judged map[string]*column.Vector
	var known, matches bool
	return func(split int) bool {
		if constants := b.reader.Snapshot().Splits[split].Constants; !known || !maps.Equal(judged, constants) {
			judged, known = constants, true
			matches = !slices.ContainsFunc(filters, func(filter *expr.Filter) bool { return !b.reader.MayMatch(split, filter) })
		}
		return matches
	}
}

// ownIndexes returns the indexes of ours that a request may use: none if it asks for a scan, or for the
// table's own indexes and one of those suits.
func (b *bound) ownIndexes(ctx context.Context, wanted func() plan.Wanted) []*index.Index {
	if access := b.request.Access; access == wire.AccessScan || access == wire.AccessNativeIndex && len(b.locators(ctx, wanted())) > 0 {
		return nil
	}
	return b.engine.Indexes(ctx, b.table, indexListingAge)
}

// probe starts over whenever a segment fails, and gives up on the index, with a nil coverage, if that goes on.
// The keys are those in values. It keeps copies of the hits where the index has all of some columns, unless those are nil.
func (b *bound) probe(ctx context.Context, ix *index.Index, values []*column.Vector, keys *keyset.Batch, columns []string) (probed, error) {
	const attempts = 8
	for range attempts {
		p := probed{coverage: ix.Cover(b.reader.Snapshot())}
		b.reader.UseRecordOffsets(&p.coverage.RecordOffsets)
		if columns != nil {
			p.copies = p.coverage.NewRows(b.reader, columns, values, keys)
		}
		var err error
		if p.hits, err = p.coverage.Probe(ctx, keys, b.hitLimit, p.copies); err == nil {
			return p, nil
		}
		if p.copies.Free(); !errors.Is(err, index.ErrSegment) {
			return probed{}, err
		}
		b.engine.Indexes(ctx, b.table, 0) // another segment may have taken its place
		b.engine.syncSoon()
	}
	return probed{}, nil
}

// splitsOf returns the splits of ascending parts.
func splitsOf(snapshot *plan.Snapshot, parts []int) []int {
	splits := make([]int, len(parts))
	for i, part := range parts {
		splits[i] = snapshot.Parts[part].Split
	}
	return slices.Compact(splits)
}
