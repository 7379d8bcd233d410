package engine

import (
	"context"

	"github.com/RoaringBitmap/roaring/v2"

	"github.com/lakeflight/lakeflight/internal/column"
	"github.com/lakeflight/lakeflight/internal/fault"
	"github.com/lakeflight/lakeflight/internal/plan"
	"github.com/lakeflight/lakeflight/reader"
)

// quickProofShares is the size, in units of Env.MinShare, of the largest table whose proof a call waits for.
const quickProofShares = 4

// proofTask is the proof of one locator of a snapshot.
type proofTask struct {
	bound
	locator *plan.Locator
}

// proven returns the splits that a locator is known to cover. A proof reads the table's keys once, so
// for a large table it runs in the background, and calls scan until it is done.
func (b *bound) proven(ctx context.Context, locator *plan.Locator) *roaring.Bitmap {
	if splits := locator.Proven.Load(); splits != nil {
		return splits
	}
	var bytes int64
	for _, split := range b.reader.Snapshot().Splits {
		bytes += split.Bytes
	}
	if b.request.RequireIndex || bytes <= quickProofShares*b.engine.Env.MinShare {
		return proofTask{*b, locator}.run(ctx)
	}
	b.askForProof(locator)
	return roaring.New()
}

func (b *bound) askForProof(locator *plan.Locator) {
	if locator.Proven.Load() != nil || b.engine.Background == nil {
		return
	}
	task := proofTask{*b, locator}
	b.engine.Background.Prove(func(ctx context.Context) {
		if locator.Proven.Load() == nil {
			task.run(ctx)
		}
	})
}

func (t proofTask) run(ctx context.Context) *roaring.Bitmap {
	splits, err := t.prove(ctx)
	if t.warnNative(ctx, t.locator.Name, err); err != nil {
		splits = roaring.New()
	}
	// Damage lasts as long as the snapshot, so it is not looked for again.
	if ctx.Err() == nil && !fault.IsPassing(err) {
		t.locator.Proven.Store(splits)
	}
	return splits
}

func (t proofTask) prove(ctx context.Context) (_ *roaring.Bitmap, err error) {
	defer fault.Recover(&err)
	return t.locator.Prove(ctx, func(ctx context.Context, split int, columns []string, visit func([]*column.Vector) error) error {
		return t.reader.Scan(ctx, reader.Scan{Columns: columns, Splits: []int{split}}, func(_ int, values []*column.Vector) error {
			defer column.Free(values...)
			return visit(values)
		})
	})
}
