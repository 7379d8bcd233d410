package upkeep_test

import (
	"context"
	"path/filepath"
	"sync/atomic"
	"testing"
	"time"

	"github.com/lakeflight/lakeflight/engine/enginetest"
	"github.com/lakeflight/lakeflight/internal/memory"
	"github.com/lakeflight/lakeflight/internal/priority"
	"github.com/lakeflight/lakeflight/internal/testkit/expect"
	"github.com/lakeflight/lakeflight/internal/testkit/sample"
	"github.com/lakeflight/lakeflight/internal/testkit/tables"
	"github.com/lakeflight/lakeflight/internal/work"
)

func TestBackgroundSyncFollowsCommits(t *testing.T) {
	t.Parallel()
	enginetest.WithFakeClock(t, func(t *testing.T) {
		h := sample.NewHudi(t, 9)
		h.Begin().Base("a/g", sample.Items(0, 20, 1)).Commit()
		p := enginetest.StartConfig(t, enginetest.Config{Tables: []string{h.Dir}})
		p.CreateIndex(tableT)
		tables.AwaitDiskClock(t)
		w := h.Begin().Log("a/g", sample.Upserts(15, 25, 2)).Commit()
		enginetest.Advance(time.Second)
		expect.Equal(t, "state a second after a commit", p.Describe().Indexes[0].Summary(), "ready 2/2")
		expect.Equal(t, "version", p.Describe().Indexes[0].Version, w.Instant)

		tables.AwaitDiskClock(t)
		h.Begin().Log("a/g", sample.Upserts(20, 30, 3)).Commit()
		expect.Equal(t, "access after require_index waited", p.CheckIDs(required, 0, 40, h.Snapshot(tables.Latest)).Access, enginetest.Access{Index: 1})
	})
}

func TestSmallCommitIsSyncedWhileAnotherTableBuilds(t *testing.T) {
	t.Parallel()
	enginetest.WithFakeClock(t, func(t *testing.T) {
		root, hooks := t.TempDir(), new(enginetest.Hooks)
		commit := func(table, file string, first, end int) {
			tables.AwaitDiskClock(t)
			sample.WriteItems(t, filepath.Join(root, table), file, first, end)
			enginetest.Advance(2 * time.Second)
		}
		commit("large", "0.parquet", 0, 1)
		commit("t", "0.parquet", 0, 1)
		// The large build takes nearly all the memory that bulk work may have.
		p := enginetest.StartConfig(t, enginetest.Config{Tables: []string{"s3://tables" + root}, Buckets: hooks},
			func(env *work.Env) { env.Budget = memory.NewBudget(18 << 20) })
		p.CreateIndex(tableT.With("on", "id"))
		p.CreateIndex(tableT.With("table", "large", "on", "id"))

		var building atomic.Bool
		hooks.Set(func(ctx context.Context, _ string) error {
			if priority.IsBulk(ctx) && p.Engine.Env.Budget.Used() > 0 && !building.Swap(true) {
				<-ctx.Done()
			}
			return ctx.Err()
		})
		commit("large", "1.parquet", 1, 20_000)
		expect.Equal(t, "the large table is being built", building.Load(), true)
		commit("t", "1.parquet", 1, 2)
		expect.Equal(t, "state of the small table", p.Describe().Indexes[0].Summary(), "ready 2/2")
	})
}
