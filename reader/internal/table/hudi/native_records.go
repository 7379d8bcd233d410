package hudi

import (
	"context"
	"errors"
	"math"
	"slices"
	"strconv"
	"strings"
	"sync"

	"github.com/RoaringBitmap/roaring/v2"
	"github.com/apache/arrow-go/v18/arrow"

	"github.com/lakeflight/lakeflight/internal/column"
	"github.com/lakeflight/lakeflight/internal/fault"
	"github.com/lakeflight/lakeflight/internal/plan"
)

// indexLocators returns the record index, under each way to name a key, and the secondary indexes.
func (n *nativeIndex) indexLocators(ctx context.Context) (locators []*plan.Locator, err error) {
	if !n.isLatest() {
		return nil, nil
	}
	if n.lists(recordIndexPartition) {
		for _, columns := range n.recordKeyColumns() {
			ix := recordIndex{n, columns}
			locators = append(locators, &plan.Locator{
				Name: recordIndexPartition, Suits: suitsKeys(columns), Locate: ix.locate, Claimed: n.claim(recordIndexPartition), Prove: ix.prove,
			})
		}
	}
	if !slices.ContainsFunc(n.config.metadataPartitions(), func(name string) bool { return strings.HasPrefix(name, secondaryIndexPrefix) }) {
		return locators, nil
	}
	m, err := n.metadata(ctx)
	if m == nil || err != nil {
		return locators, err
	}
	for _, field := range n.snapshot.Fields {
		renamed := func(part plan.Part) bool { return part.Layout.Only(field.Name) != nil }
		partition := m.secondaryIndex(field.Name)
		if partition == "" || n.config.statsMayDiffer() || !hasIndexText(field) || slices.ContainsFunc(n.snapshot.Parts, renamed) {
			continue
		}
		ix := secondaryIndex{n, partition, field.Name}
		locators = append(locators, &plan.Locator{
			Name: partition, Suits: suitsKeys([]string{field.Name}), Locate: ix.locate, Claimed: n.claim(ix.needs()...), Prove: ix.prove,
		})
	}
	return locators, nil
}

// open returns the metadata table if these partitions of it can serve the snapshot.
func (n *nativeIndex) open(ctx context.Context, partitions ...string) (*metadataTable, error) {
	m, err := n.metadata(ctx)
	for i := 0; i < len(partitions) && err == nil; i++ {
		err = m.check(ctx, partitions[i])
	}
	return m, err
}

// claim is Locator.Claimed for an index in the metadata table, which covers all splits if it can be used at all.
func (n *nativeIndex) claim(partitions ...string) func(context.Context) (*roaring.Bitmap, error) {
	return func(ctx context.Context) (*roaring.Bitmap, error) {
		_, err := n.open(ctx, partitions...)
		return splitsWhere(len(n.slices), func(int) bool { return true }), err
	}
}

// recordIndex finds rows by columns that give their record keys.
type recordIndex struct {
	*nativeIndex
	columns keyColumns
}

func (ix recordIndex) locate(ctx context.Context, parts []int, wanted plan.Wanted) (plan.Candidates, error) {
	values := wanted.Keys(ix.columns, math.MaxInt)
	keys, ok := ix.columns.recordKeys(values)
	if !ok {
		return ix.anywhere(parts), nil
	}
	places, indexed, err := ix.candidatesOfKeys(ctx, parts, keys)
	var scratch []byte
	for row := 0; err == nil && wanted.Trusting && row < values[0].Len; row++ {
		found := hasNull(values, row)
		if !found {
			scratch, _ = ix.columns.eachKeyText(scratch, values, row, func(key []byte) { found = found || indexed[string(key)] })
		}
		if !found {
			return places, ix.addUnindexed(ctx, places, parts, wanted)
		}
	}
	return places, err
}

// candidatesOfKeys returns the parts that the record index names for the keys, and the keys that it has.
func (n *nativeIndex) candidatesOfKeys(ctx context.Context, parts []int, keys []string) (plan.Candidates, map[string]bool, error) {
	m, err := n.open(ctx, recordIndexPartition)
	if err != nil {
		return nil, nil, err
	}
	partitions := sync.OnceValue(func() map[string]bool {
		partitions := map[string]bool{}
		for _, part := range parts {
			partitions[n.slices[n.snapshot.Parts[part].Split].partition] = true
		}
		return partitions
	})
	named, indexed := map[groupID]bool{}, map[string]bool{}
	err = m.locate(ctx, keys, func(partition string) bool { return partitions()[partition] }, func(i int, group groupID) {
		named[group], indexed[keys[i]] = true, true
	})
	return n.candidatesIn(parts, func(split int) bool { return named[n.slices[split].groupID] }), indexed, err
}

// secondaryIndex finds rows by one column, through their record keys.
type secondaryIndex struct {
	*nativeIndex
	partition, column string
}

// hasIndexText reports whether we know the text under which a secondary index stores a column's values.
func hasIndexText(field arrow.Field) bool {
	if t, ok := field.Type.(*arrow.TimestampType); ok {
		return t.Unit == arrow.Microsecond && !column.Marked(field, column.MarkMillis)
	}
	return hasJavaText(field.Type)
}

// appendIndexText is like a record key's text, but gives dates and timestamps as numbers.
func appendIndexText(dst []byte, v *column.Vector, row int) []byte {
	if v.Width >= 4 {
		return strconv.AppendInt(dst, v.Int(row), 10)
	}
	dst, _ = appendJavaText(dst, v, row)
	return dst
}

// keyedByPosition reports whether record keys are those of external files, which name a file and a position.
func (n *nativeIndex) keyedByPosition() bool {
	return len(n.snapshot.Key) == 0 && !slices.ContainsFunc(n.slices, func(s fileSlice) bool { return s.base == nil || !s.base.external || len(s.logs) > 0 })
}

// needs returns the partitions of the metadata table that a lookup goes through.
func (ix secondaryIndex) needs() []string {
	if ix.keyedByPosition() {
		return []string{ix.partition}
	}
	return []string{ix.partition, recordIndexPartition}
}

func (ix secondaryIndex) locate(ctx context.Context, parts []int, wanted plan.Wanted) (plan.Candidates, error) {
	m, err := ix.open(ctx, ix.needs()...)
	if err != nil {
		return nil, err
	}
	var values []string
	for v, row := wanted.Keys([]string{ix.column}, math.MaxInt)[0], 0; row < v.Len; row++ {
		if !v.IsNull(row) {
			values = append(values, string(appendIndexText(nil, v, row)))
		}
	}
	slices.Sort(values)
	// With more rows than this, nearly every split has some, so the index would save nothing.
	const maxRows = 1 << 16
	keys, err := m.recordKeys(ctx, ix.partition, slices.Compact(values), maxRows)
	switch {
	case errors.Is(err, errManyKeys):
		return ix.anywhere(parts), nil
	case err != nil:
		return nil, err
	case ix.keyedByPosition():
		return ix.candidatesOfExternalKeys(parts, keys)
	}
	places, indexed, err := ix.candidatesOfKeys(ctx, parts, keys)
	if err == nil && wanted.Trusting && slices.ContainsFunc(keys, func(key string) bool { return !indexed[key] }) {
		err = ix.addUnindexed(ctx, places, parts, wanted)
	}
	return places, err
}

func (n *nativeIndex) candidatesOfExternalKeys(parts []int, keys []string) (plan.Candidates, error) {
	rows := map[string]*roaring.Bitmap{}
	for _, key := range keys {
		path, position, ok := parseExternalKey(key)
		if !ok || position > math.MaxUint32 {
			return nil, fault.New(fault.Corrupt, "the record key %q names no row of an external file", key)
		}
		if rows[path] == nil {
			rows[path] = roaring.New()
		}
		rows[path].Add(uint32(position))
	}
	places := plan.Candidates{}
	for _, part := range parts {
		if found := rows[n.snapshot.Parts[part].Path]; found != nil {
			places[part] = found
		}
	}
	return places, nil
}
