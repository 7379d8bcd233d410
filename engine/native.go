package engine

import (
	"context"
	"maps"
	"math"
	"slices"

	"github.com/RoaringBitmap/roaring/v2"

	"github.com/lakeflight/lakeflight/internal/plan"
	"github.com/lakeflight/lakeflight/internal/wire"
)

func (b *bound) native() plan.NativeIndex {
	if b.request.Access == wire.AccessScan {
		return nil
	}
	return b.reader.Snapshot().Native
}

func (b *bound) locators(ctx context.Context, wanted plan.Wanted) []*plan.Locator {
	if b.native() == nil {
		return nil
	}
	all, err := b.native().Locators(ctx)
	b.warnNative(ctx, "definitions", err)
	return slices.DeleteFunc(slices.Clone(all), func(l *plan.Locator) bool { return !l.Suits(wanted) })
}

// keyLimit is how many keys are worth looking up in the table's own indexes. Those only tell which splits
// hold a key, so with many more keys than splits they rule none out.
func (b *bound) keyLimit() int {
	if b.request.RequireIndex || b.request.Access == wire.AccessNativeIndex {
		return math.MaxInt
	}
	return max(1024, 4*len(b.reader.Snapshot().Splits))
}

// locate takes ascending parts to the table's own indexes, and returns those that they have not served.
func (b *bound) locate(ctx context.Context, r *route, parts []int) []int {
	snapshot, wanted := b.reader.Snapshot(), r.wanted
	for _, locator := range b.locators(ctx, wanted) {
		if len(parts) == 0 {
			break
		}
		covered := b.covered(ctx, locator, wanted.Trusting)
		var served, rest []int
		for _, part := range parts {
			if covered.ContainsInt(snapshot.Parts[part].Split) {
				served = append(served, part)
			} else {
				rest = append(rest, part)
			}
		}
		if len(served) == 0 {
			continue
		}
		asked := wanted
		if proven := locator.Proven.Load(); proven != nil && proven.AndCardinality(covered) == covered.GetCardinality() {
			asked.Trusting = false // these splits are proven, so the locator need not allow for repeated keys
		}
		candidates, err := locator.Locate(ctx, served, asked)
		if b.warnNative(ctx, locator.Name, err); err != nil && !locator.Positional {
			continue
		}
		if locator.Positional {
			declined := takeDeclined(candidates)
			served = slices.DeleteFunc(served, func(part int) bool { return declined[part] })
			rest = slices.AppendSeq(rest, maps.Keys(declined))
			slices.Sort(rest)
		}
		maps.Copy(r.candidates, candidates)
		for _, split := range splitsOf(snapshot, served) {
			r.located.AddInt(split)
		}
		parts = rest
	}
	return parts
}

// takeDeclined removes and returns the parts that a positional index could not serve.
func takeDeclined(candidates plan.Candidates) map[int]bool {
	declined := map[int]bool{}
	for part, rows := range candidates {
		if rows == nil {
			declined[part] = true
			delete(candidates, part)
		}
	}
	return declined
}

// covered returns the splits that a locator may serve now. The bitmap is shared.
func (b *bound) covered(ctx context.Context, locator *plan.Locator, trusting bool) *roaring.Bitmap {
	if trusting {
		claimed, err := locator.Claimed(ctx)
		if b.warnNative(ctx, locator.Name, err); err != nil {
			return roaring.New()
		}
		if !claimed.IsEmpty() {
			b.askForProof(locator)
			return claimed
		}
	}
	return b.proven(ctx, locator)
}

// warnNative reports why a call does without one of the table's own indexes. If the call was cancelled,
// its next step says so.
func (b *bound) warnNative(ctx context.Context, index string, err error) {
	if err != nil && ctx.Err() == nil {
		b.engine.Log.Warn("cannot use the table's own index", "table", b.table.Name, "index", index, "error", err)
	}
}
