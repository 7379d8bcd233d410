package iceberg

import (
	"bytes"
	"context"
	"errors"
	"fmt"
	"slices"

	"github.com/RoaringBitmap/roaring/v2"
	"github.com/apache/arrow-go/v18/arrow"

	"github.com/lakeflight/lakeflight/internal/column"
	"github.com/lakeflight/lakeflight/internal/fault"
	"github.com/lakeflight/lakeflight/internal/plan"
)

// equalityKey is the fields by which some delete files name rows. The table need not have them any more.
type equalityKey struct {
	projection
	leaves []*field
	// routes holds the way to each leaf, as places among the projection's fields and then their members.
	routes [][]int
	// digest identifies the fields' ids, types and layout, for cache keys.
	digest string
}

// equalityGroup is the equality delete files of one partition, or of all, that have one key.
type equalityGroup struct {
	*series
	key *equalityKey
}

func (d *deletes) addEquality(f *liveFile) error {
	ids := slices.Compact(slices.Sorted(slices.Values(f.equalityIDs)))
	name := fmt.Sprint(ids)
	if d.keys[name] == nil {
		key, err := d.newEqualityKey(ids)
		if err != nil {
			return f.damaged(err)
		}
		d.keys[name] = key
	}
	scope := f.partition
	if f.spec.unpartitioned() {
		scope = everyPartition
	}
	at := slices.IndexFunc(d.equality[scope], func(g *equalityGroup) bool { return g.key == d.keys[name] })
	if at < 0 {
		at, d.equality[scope] = len(d.equality[scope]), append(d.equality[scope], &equalityGroup{series: d.newSeries(), key: d.keys[name]})
	}
	d.equality[scope][at].add(f)
	return nil
}

func (p *planner) newEqualityKey(ids []int) (*equalityKey, error) {
	if len(ids) == 0 {
		return nil, errors.New("it has no equality_ids")
	}
	k, types := new(equalityKey), []byte(nil)
	for _, id := range ids {
		path := pathTo(p.at.schema.fields, id)
		for i := len(p.schemas) - 1; i >= 0 && path == nil; i-- {
			path = pathTo(p.schemas[i].fields, id)
		}
		if path == nil {
			return nil, fmt.Errorf("its equality_ids has %d, which no schema has outside a list or a map", id)
		}
		leaf := path[len(path)-1]
		if leaf.scalar == nil {
			return nil, fault.New(fault.Unsupported, "equality deletes on %q, of the type %s, are not supported", leaf.name, leaf.kind)
		}
		k.leaves, k.routes = append(k.leaves, leaf), append(k.routes, addPath(&k.fields, path))
		types = fmt.Appendf(types, "%d %s ", id, leaf.kind)
	}
	_, err := arrowFields(k.fields)
	k.layouts = p.mapping.layouts(k.fields)
	k.digest = plan.Digest(append(types, k.layouts[formatParquet].Only(names(k.fields)...).String()...))
	return k, err
}

func names(fields []*field) (all []string) {
	for _, f := range fields {
		all = append(all, f.name)
	}
	return all
}

// addPath adds the fields of a path to a tree of copies, and returns their places in it.
func addPath(tree *[]*field, path []*field) (route []int) {
	for _, f := range path {
		at := indexByID(*tree, f.id)
		if at < 0 {
			copied := *f
			// A dropped field may share its name with a later one.
			copied.name, copied.members = fmt.Sprintf("%s#%d", f.name, f.id), nil
			at, *tree = len(*tree), append(*tree, &copied)
		}
		route, tree = append(route, at), &(*tree)[at].members
	}
	return route
}

// encode appends the key of each row to a binary vector.
func (k *equalityKey) encode(keys *column.Vector, values []*column.Vector) {
	var key []byte
	for row := range values[0].Len {
		key = key[:0]
		for _, route := range k.routes {
			v := values[route[0]]
			for i := 1; i < len(route) && !v.IsNull(row); i++ {
				key, v = append(key, 1), v.Children[route[i]]
			}
			key = appendKey(key, v, row)
		}
		keys.AppendBytes(key)
	}
}

// disjoint reports whether statistics show that two files have no key in common.
func (k *equalityKey) disjoint(a, b *liveFile) bool {
	for i, leaf := range k.leaves {
		if len(k.routes[i]) > 1 || arrow.IsFloating(leaf.scalar.ID()) { // bounds leave out NaN
			continue
		}
		x, y := a.statistics(leaf), b.statistics(leaf)
		below := func(x, y column.Stats) bool {
			return bytes.Compare(x.MinMax.AppendOrder(nil, 1), y.MinMax.AppendOrder(nil, 0)) < 0
		}
		disjoint := x.MinMax != nil && y.MinMax != nil && (!x.MayBeNull || !y.MayBeNull) && (below(x, y) || below(y, x))
		if column.Free(x.MinMax, y.MinMax); disjoint {
			return true
		}
	}
	return false
}

// mayMatch reports whether statistics let any of some delete files match a row of a data file.
func (k *equalityKey) mayMatch(data *liveFile, files []*liveFile) bool {
	return slices.ContainsFunc(files, func(f *liveFile) bool { return !k.disjoint(data, f) })
}

// addEqual adds the rows of a data file that a group's equality deletes match.
func (p *planner) addEqual(ctx context.Context, deleted *roaring.Bitmap, data *liveFile, g *equalityGroup) error {
	set, err := p.keysOf(ctx, g)
	if err != nil {
		return err
	}
	keys := column.New(arrow.BinaryTypes.Binary)
	defer column.Free(keys)
	var found []uint32
	return p.read(ctx, data, g.key.projection, func(rows []uint32, values []*column.Vector) error {
		keys.Reset()
		g.key.encode(keys, values)
		found = found[:0]
		for i, number := range set.Matches(keys, nil) {
			if set.latest[number] > data.sequence {
				found = append(found, rows[i])
			}
		}
		deleted.AddMany(found)
		return nil
	})
}
