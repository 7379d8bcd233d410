package index

import (
	"context"
	"slices"

	"github.com/lakeflight/lakeflight/index/segment"
	"github.com/lakeflight/lakeflight/internal/keyset"
	"github.com/lakeflight/lakeflight/internal/plan"
)

// Coverage assigns each part of a snapshot to at most one segment. It is immutable.
type Coverage struct {
	// Missing lists, in order, the parts that no segment covers.
	Missing []int
	// RecordOffsets are for the snapshot's reader to use.
	RecordOffsets map[int][]byte

	index    *Index
	snapshot *plan.Snapshot
	// ids holds each part's name in segments.
	ids             []string
	uses            []segment.Use
	recordKeysMatch []bool
}

// Cover returns which parts of a snapshot the index covers.
func (ix *Index) Cover(snapshot *plan.Snapshot) *Coverage {
	const kept = 4
	ix.state.Lock()
	defer ix.state.Unlock()
	for _, c := range ix.coverages {
		if c.snapshot == snapshot {
			return c
		}
	}
	c := &Coverage{
		RecordOffsets: map[int][]byte{}, index: ix, snapshot: snapshot,
		ids: make([]string, len(snapshot.Parts)), recordKeysMatch: make([]bool, len(snapshot.Parts)),
	}
	open, on := make(map[string]int32, len(snapshot.Parts)), ix.Columns(snapshot)
	for number := range snapshot.Splits {
		split := &snapshot.Splits[number]
		mapping := snapshot.Mapping(split, on)
		for i := split.First; i < split.End; i++ {
			part := &snapshot.Parts[i]
			c.ids[i] = plan.Digest([]byte(part.String() + part.Layout.Only(on...).String() + "\n" + mapping))
			for _, taken := open[c.ids[i]]; taken; _, taken = open[c.ids[i]] {
				c.ids[i] = plan.Digest([]byte(c.ids[i])) // Iceberg lets a table list a file twice
			}
			open[c.ids[i]] = int32(i)
		}
	}
	for _, s := range ix.segments {
		use, before := segment.Use{Segment: s, Numbers: make([]int32, len(s.Parts))}, len(open)
		for i, part := range s.Parts {
			use.Numbers[i] = -1
			if number, ok := open[part.ID]; ok {
				use.Numbers[i], c.recordKeysMatch[number] = number, part.RecordKeysMatch
				if part.RecordOffsets != nil {
					c.RecordOffsets[int(number)] = part.RecordOffsets
				}
				delete(open, part.ID)
			}
		}
		if len(open) < before {
			c.uses = append(c.uses, use)
		}
	}
	for _, number := range open {
		c.Missing = append(c.Missing, int(number))
	}
	slices.Sort(c.Missing)
	ix.coverages = append(ix.coverages[max(len(ix.coverages)+1-kept, 0):], c)
	return c
}

// Covers reports whether probing finds all rows of a part.
func (c *Coverage) Covers(part int) bool {
	_, missing := slices.BinarySearch(c.Missing, part)
	return !missing
}

// RecordKeysMatch reports whether probing for a value finds all rows of a part whose record key is its text, and no other.
func (c *Coverage) RecordKeysMatch(part int) bool { return c.recordKeysMatch[part] }

// Probe returns the covered rows that hold the keys, in no order. More than limit are plan.ErrTooManyHits.
func (c *Coverage) Probe(ctx context.Context, keys *keyset.Batch, limit int) ([]plan.Hit, error) {
	hits, err := c.index.kind.Probe(ctx, c.index.env, c.uses, keys, limit)
	return hits, c.index.rejectBlamed(ctx, err)
}

// Warm loads what probing would, for as long as the cache has room.
func (c *Coverage) Warm(ctx context.Context) error {
	for _, use := range c.uses {
		if err := c.index.kind.Warm(ctx, c.index.env, use.Segment); err != nil {
			return c.index.rejectBlamed(ctx, err)
		}
	}
	return nil
}
