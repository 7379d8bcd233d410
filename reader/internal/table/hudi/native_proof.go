package hudi

import (
	"bytes"
	"context"
	"fmt"
	"maps"
	"slices"
	"strconv"
	"sync"

	"github.com/RoaringBitmap/roaring/v2"
	"github.com/zeebo/xxh3"

	"github.com/lakeflight/lakeflight/internal/cache"
	"github.com/lakeflight/lakeflight/internal/column"
	"github.com/lakeflight/lakeflight/internal/plan"
	"github.com/lakeflight/lakeflight/internal/work"
)

// tally is an order-independent hash of a multiset of strings. Tallies add up, so an index's is the cached tally of its
// base files, adjusted by its logs.
type tally struct{ count, low, high uint64 }

func tallyOf(data []byte) tally {
	hash := xxh3.Hash128(data)
	return tally{1, hash.Lo, hash.Hi}
}

func (t tally) plus(u tally) tally  { return tally{t.count + u.count, t.low + u.low, t.high + u.high} }
func (t tally) minus(u tally) tally { return tally{t.count - u.count, t.low - u.low, t.high - u.high} }

// appendPair encodes a secondary index's entry, a value and a record key, for hashing.
func appendPair(value, key []byte) []byte {
	return strconv.AppendInt(append(append(value, key...), ' '), int64(len(key)), 10)
}

// prove returns the splits whose live rows have exactly the keys that the index has for their file group, and whose
// columns give those same keys. A repeated key, a lost entry and a stale one all show as a difference.
func (ix recordIndex) prove(ctx context.Context, read plan.ReadLive) (*roaring.Bitmap, error) {
	indexed, err := ix.tallyIndex(ctx, recordIndexPartition)
	if err != nil {
		return nil, err
	}
	stored, err := ix.tallySplits(ctx, read, "matched", ix.columns, func(t *splitTally, key []byte, values []*column.Vector, row int) {
		if hasNull(values, row) { // no lookup wants it
			return
		}
		var matched, known bool
		t.scratch, known = ix.columns.eachKeyText(t.scratch, values, row, func(form []byte) { matched = matched || bytes.Equal(form, key) })
		t.stray = t.stray || known && !matched
	})
	return ix.matching(stored, indexed), err
}

// prove requires the index to have exactly the values and keys of the table's live rows. It then covers
// the splits to which those keys lead.
func (ix secondaryIndex) prove(ctx context.Context, read plan.ReadLive) (*roaring.Bitmap, error) {
	if _, err := ix.open(ctx, ix.needs()...); err != nil {
		return nil, err
	}
	indexed, err := ix.tallyIndex(ctx, ix.partition)
	if err != nil {
		return nil, err
	}
	stored, err := ix.tallySplits(ctx, read, "paired", []string{ix.column}, func(t *splitTally, key []byte, values []*column.Vector, row int) {
		if !values[0].IsNull(row) {
			t.scratch = appendPair(appendIndexText(t.scratch[:0], values[0], row), key)
			t.pairs = t.pairs.plus(tallyOf(t.scratch))
		}
	})
	var pairs tally
	for _, t := range stored {
		pairs = pairs.plus(t.pairs)
	}
	switch {
	case err != nil || pairs != indexed[groupID{}]:
		return roaring.New(), err
	case ix.keyedByPosition():
		return splitsWhere(len(stored), func(split int) bool { return !stored[split].stray }), nil
	}
	indexed, err = ix.tallyIndex(ctx, recordIndexPartition)
	return ix.matching(stored, indexed), err
}

func (n *nativeIndex) matching(stored []splitTally, indexed map[groupID]tally) *roaring.Bitmap {
	return splitsWhere(len(stored), func(split int) bool {
		return !stored[split].stray && stored[split].keys == indexed[n.slices[split].groupID]
	})
}

// tallyIndex returns the tallies of the record index's keys by group, or of a secondary index's pairs under no group.
func (n *nativeIndex) tallyIndex(ctx context.Context, partition string) (map[groupID]tally, error) {
	m, err := n.open(ctx, partition)
	if err != nil {
		return nil, err
	}
	shards, err := m.shards(ctx, partition)
	if err != nil {
		return nil, err
	}
	var mu sync.Mutex
	total := map[groupID]tally{}
	err = work.Each(ctx, n.env.Workers, len(shards), func(ctx context.Context, i int) error {
		tallies, err := n.tallyShard(ctx, shards[i], partition != recordIndexPartition)
		mu.Lock()
		defer mu.Unlock()
		for group, t := range tallies {
			total[group] = total[group].plus(t)
		}
		return err
	})
	return total, err
}

var cachedShardTallies = cache.NewKind[map[groupID]tally]("hudi shard tally")

func (n *nativeIndex) tallyShard(ctx context.Context, shard *metadataShard, secondary bool) (map[groupID]tally, error) {
	of := func(entry *indexEntry) tally {
		if !secondary {
			return tallyOf(entry.key)
		}
		value, key, null := splitSecondaryKey(entry.key)
		if null {
			return tally{}
		}
		return tallyOf(appendPair([]byte(value), []byte(key)))
	}
	base, err := cachedShardTallies.Load(ctx, n.env.Cache, shard.baseID(), func() (map[groupID]tally, int, error) {
		tallies := map[groupID]tally{}
		err := shard.walkBase(ctx, func(entry indexEntry) error {
			tallies[entry.group] = tallies[entry.group].plus(of(&entry))
			return nil
		})
		const bytesPerGroup = 160
		return tallies, bytesPerGroup * len(tallies), err
	})
	if err != nil {
		return nil, err
	}
	tallies := maps.Clone(base)
	return tallies, shard.walkChanges(ctx, func(before, after *indexEntry) error {
		if before != nil {
			tallies[before.group] = tallies[before.group].minus(of(before))
		}
		if after != nil {
			tallies[after.group] = tallies[after.group].plus(of(after))
		}
		return nil
	})
}

// splitTally holds the tallies of a split's live rows: of their record keys, and of their secondary index entries.
type splitTally struct {
	keys, pairs tally
	// stray says that some row cannot be found by its key.
	stray   bool
	scratch []byte
}

var cachedSplitTallies = cache.NewKind[splitTally]("hudi split tally")

// tallySplits tallies each split's record keys, and calls note with each of them and the row's values in
// the columns. Tallies are cached under the purpose, so a commit costs only the splits that it changed.
func (n *nativeIndex) tallySplits(ctx context.Context, read plan.ReadLive, purpose string, columns []string,
	note func(t *splitTally, key []byte, values []*column.Vector, row int),
) ([]splitTally, error) {
	source := n.keySource()
	if source == nil {
		return nil, nil
	}
	all := slices.Compact(slices.Sorted(slices.Values(slices.Concat(source, columns))))
	pick := func(values []*column.Vector, names []string) (picked []*column.Vector) {
		for _, name := range names {
			picked = append(picked, values[slices.Index(all, name)])
		}
		return picked
	}
	tallies := make([]splitTally, len(n.slices))
	return tallies, work.Each(ctx, n.env.Workers, len(tallies), func(ctx context.Context, split int) (err error) {
		id := fmt.Sprint(purpose, len(columns), n.rowsID(split, slices.Concat(columns, source)))
		tallies[split], err = cachedSplitTallies.Load(ctx, n.env.Cache, id, func() (t splitTally, _ int, err error) {
			var key []byte
			err = read(ctx, split, all, func(values []*column.Vector) error {
				keyValues, noted := pick(values, source), pick(values, columns)
				for row := range values[0].Len {
					var ok bool
					key, ok = n.appendRecordKey(key[:0], split, source, keyValues, row)
					t.keys, t.stray = t.keys.plus(tallyOf(key)), t.stray || !ok
					note(&t, key, noted, row)
				}
				return nil
			})
			t.scratch = nil
			return t, len(id), err
		})
		return err
	})
}

const positionColumn = "_position"

// keySource returns the columns that give the key under which the metadata table knows a row, or nil.
func (n *nativeIndex) keySource() keyColumns {
	if n.storesKeys() {
		return keyColumns{recordKeyField}
	}
	if _, hidden := n.snapshot.Field(positionColumn); n.keyedByPosition() && !hidden {
		return keyColumns{positionColumn}
	}
	return keyFields(n.config, n.snapshot)
}

func (n *nativeIndex) appendRecordKey(dst []byte, split int, source keyColumns, values []*column.Vector, row int) ([]byte, bool) {
	switch {
	case len(source) > 1:
		return source.appendNamed(dst, values, row)
	case values[0].IsNull(row):
		return dst, false
	case source[0] == positionColumn && len(n.snapshot.Key) == 0:
		dst = append(append(dst, n.slices[split].base.path...), '_')
	}
	return appendJavaText(dst, values[0], row)
}
