package upkeep_test

import (
	"context"
	"fmt"
	"sync/atomic"
	"testing"
	"time"

	"github.com/lakeflight/lakeflight/engine/enginetest"
	"github.com/lakeflight/lakeflight/engine/upkeep"
	"github.com/lakeflight/lakeflight/internal/testkit/expect"
	"github.com/lakeflight/lakeflight/internal/testkit/sample"
	"github.com/lakeflight/lakeflight/internal/testkit/tables"
)

func TestIdleChecksTakeASmallShareOfACore(t *testing.T) {
	for _, c := range []struct {
		tables  int
		perStep time.Duration
	}{{1, 500 * time.Millisecond}, {12, 5 * time.Millisecond}} {
		enginetest.WithFakeClock(t, func(t *testing.T) {
			root := t.TempDir()
			for i := range c.tables {
				sample.WriteItems(t, root, fmt.Sprintf("t%d/0.parquet", i), 0, 1)
			}
			tables.AwaitDiskClock(t)
			enginetest.Advance(time.Second)
			p, store, _ := enginetest.StartHooked(t, root, t.TempDir())
			for i := range c.tables {
				p.CreateIndex(tableT.With("table", fmt.Sprint("t", i), "on", "id"))
			}
			// Each use of the tables' storage stands for some work of the processor.
			var used atomic.Int64
			store.Set(func(context.Context, string) error {
				used.Add(int64(c.perStep))
				time.Sleep(c.perStep)
				return nil
			})
			background := upkeep.Start(p.Engine, upkeep.Config{Sync: true, ProcessorTime: func() time.Duration { return time.Duration(used.Load()) }})
			defer background.Stop()
			const idle = 10 * time.Minute
			enginetest.Advance(idle / 2)
			before := used.Load()
			enginetest.Advance(idle)
			if share := float64(used.Load()-before) / float64(idle); share == 0 || share > 0.05 {
				t.Errorf("%d tables took %.3f of a core", c.tables, share)
			}

			// A commit that a call has found does not wait for the next check.
			store.Set(nil)
			p.Ctx = t.Context() // the harness's own has run out
			sample.WriteItems(t, root, "t0/1.parquet", 1, 2)
			first := tableT.With("table", "t0")
			expect.NoError(t, p.TryPlan(first))
			enginetest.Advance(2 * time.Second)
			expect.Equal(t, "state", enginetest.Act[enginetest.Description](p, "describe", first).Indexes[0].Summary(), "ready 2/2")
		})
	}
}
