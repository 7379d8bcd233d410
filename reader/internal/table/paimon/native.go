package paimon

import (
	"context"
	"slices"
	"sync"

	"github.com/lakeflight/lakeflight/internal/expr"
	"github.com/lakeflight/lakeflight/internal/plan"
)

// nativeIndex is what the manifests say of each file, and the BTrees that they name.
type nativeIndex struct {
	snapshot *plan.Snapshot
	// files holds the file of each part.
	files []*liveFile
	// bounds holds the expr.Bounds that calls have asked for, by boundsKey.
	bounds   sync.Map
	locators func() ([]*plan.Locator, error)
}

func newNativeIndex(snapshot *plan.Snapshot) *nativeIndex {
	n := &nativeIndex{snapshot: snapshot}
	n.locators = sync.OnceValues(n.btreeLocators)
	return n
}

type boundsKey struct {
	part   int
	column string
}

func (n *nativeIndex) Locators(context.Context) ([]*plan.Locator, error) { return n.locators() }

// Prune drops the parts whose partition, bucket, range of keys or statistics rule out the wanted rows.
// Merging ignores this, so a dropped row cannot bring an older version of itself back.
func (n *nativeIndex) Prune(_ context.Context, parts []int, wanted plan.Wanted) ([]int, error) {
	probes := map[*source]*keyProbe{}
	return slices.DeleteFunc(slices.Clone(parts), func(part int) bool {
		f := n.files[part]
		probe, known := probes[f.from]
		if !known {
			probe = newKeyProbe(f.from, wanted)
			probes[f.from] = probe
		}
		return probe != nil && !probe.mayHold(f) || slices.ContainsFunc(wanted.Filters, func(filter *expr.Filter) bool {
			return !filter.MayMatch(func(name string) (expr.Bounds, bool) { return n.boundsOf(part, name), true })
		})
	}), nil
}

func (n *nativeIndex) boundsOf(part int, name string) expr.Bounds {
	if known, ok := n.bounds.Load(boundsKey{part, name}); ok {
		return known.(expr.Bounds)
	}
	bounds := n.files[part].bounds(name, n.snapshot.Splits[n.snapshot.Parts[part].Split].Composes())
	n.bounds.Store(boundsKey{part, name}, bounds)
	return bounds
}
