package paimon

import (
	"context"
	"slices"
	"sync"

	"github.com/lakeflight/lakeflight/internal/expr"
	"github.com/lakeflight/lakeflight/internal/plan"
	"github.com/lakeflight/lakeflight/reader/internal/table"
)

// nativeIndex is what the manifests say of each file, and the BTrees that they name.
type nativeIndex struct {
	snapshot *plan.Snapshot
	// files holds the file of each part.
	files     []*liveFile
	fileBytes int64
	// bounds holds the bounds that calls have asked for.
	bounds   table.Memo[boundsKey, expr.Bounds]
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
		return probe != nil && !probe.mayHold(f) || !table.MayMatch(wanted.Filters, func(name string) (expr.Bounds, bool) {
			split := &n.snapshot.Splits[n.snapshot.Parts[part].Split]
			return n.bounds.Get(boundsKey{part, name}, func() expr.Bounds { return f.bounds(name, split.Composes()) }), true
		})
	}), nil
}
