package engine

import (
	"context"
	"log/slog"
	"testing"
	"time"

	"github.com/RoaringBitmap/roaring/v2"

	"github.com/lakeflight/lakeflight/catalog"
	"github.com/lakeflight/lakeflight/internal/fault"
	"github.com/lakeflight/lakeflight/internal/memory"
	"github.com/lakeflight/lakeflight/internal/plan"
)

func TestProofThatFailedInPassingIsTriedAgain(t *testing.T) {
	full := memory.NewBudget(1)
	full.Timeout = time.Nanosecond
	if _, err := full.Reserve(t.Context(), 1); err != nil {
		t.Fatal(err)
	}
	_, timeout := full.Reserve(t.Context(), 1)
	for failure, lasts := range map[error]bool{timeout: false, context.DeadlineExceeded: false, fault.New(fault.Corrupt, "damaged"): true} {
		locator := &plan.Locator{Prove: func(context.Context, plan.ReadLive) (*roaring.Bitmap, error) { return nil, failure }}
		b := bound{engine: &Engine{Config: Config{Log: slog.New(slog.DiscardHandler)}}, table: new(catalog.Table)}
		if proven := (proofTask{b, locator}).run(t.Context()); !proven.IsEmpty() || (locator.Proven.Load() != nil) != lasts {
			t.Errorf("after %v: proven %v, and kept %v", failure, proven, locator.Proven.Load())
		}
	}
}
