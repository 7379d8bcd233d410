package index

import (
	"context"
	"slices"
	"time"

	"github.com/lakeflight/lakeflight/index/segment"
)

// mergeAt is how many segments of about one size are merged, so that a probe touches a handful.
const mergeAt = 4

// compact merges small segments and drops the entries of files that left the table, as noteGone found
// them: after lingering if they are a quarter of a segment, and in any case after keepGone. A segment is
// deleted only once others hold all of it that is still needed.
func (ix *Index) compact(ctx context.Context, keepGone time.Duration) error {
	overdue, unwanted := ix.goneFor(keepGone), ix.goneFor(min(keepGone, lingering))
	keep := func(name string) bool { return !unwanted(name) }
	for _, s := range ix.currentSegments() {
		var needed uint64
		anyGone, anyOverdue := false, false
		for _, part := range s.Parts {
			if keep(part.Name()) {
				needed += uint64(part.Rows)
			} else {
				anyGone, anyOverdue = true, anyOverdue || overdue(part.Name())
			}
		}
		if anyOverdue || anyGone && needed <= s.Rows()*3/4 {
			if err := ix.replace(ctx, []*segment.Segment{s}, keep); err != nil {
				return err
			}
		}
	}
	if err := ix.dropRedundant(ctx); err != nil {
		return err
	}
	if tier := fullTier(ix.currentSegments()); tier != nil {
		return ix.replace(ctx, tier, keep)
	}
	return nil
}

// fullTier returns the smallest run of segments worth merging, in which none is much larger than all
// the smaller ones together. So an entry is rewritten a logarithmic number of times.
func fullTier(segments []*segment.Segment) (tier []*segment.Segment) {
	const tinyRows, tinyBytes = 64 << 10, 16 << 20 // below these, sizes do not matter
	var rows uint64
	var bytes int64
	for _, s := range slices.Backward(segments) {
		if s.Rows() > max(2*rows, tinyRows) || s.File.Length > max(4*bytes, tinyBytes) || rows+s.Rows() > segmentRows || bytes+s.File.Length > segmentBytes {
			if len(tier) >= mergeAt {
				return tier
			}
			tier, rows, bytes = nil, 0, 0
		}
		tier, rows, bytes = append(tier, s), rows+s.Rows(), bytes+s.File.Length
	}
	if len(tier) < mergeAt {
		return nil
	}
	return tier
}

func (ix *Index) replace(ctx context.Context, sources []*segment.Segment, keep func(name string) bool) error {
	if b := ix.fromSegments(sources, keep); len(b.Parts) > 0 {
		if err := ix.write(ctx, b); err != nil {
			return err
		}
	}
	return ix.remove(ctx, sources)
}

// dropRedundant deletes the segments that preferred ones cover, as when two processes built the same.
func (ix *Index) dropRedundant(ctx context.Context) error {
	covered := map[string]bool{}
	var redundant []*segment.Segment
	for _, s := range ix.currentSegments() {
		before := len(covered)
		for _, part := range s.Parts {
			covered[part.Name()] = true
		}
		if len(covered) == before {
			redundant = append(redundant, s)
		}
	}
	return ix.remove(ctx, redundant)
}

func (ix *Index) remove(ctx context.Context, segments []*segment.Segment) error {
	for _, s := range segments {
		if err := ix.store.Remove(ctx, s.File.Path); err != nil {
			return err
		}
		ix.forget(s)
	}
	return nil
}
