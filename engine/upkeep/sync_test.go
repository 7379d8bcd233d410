package upkeep_test

import (
	"testing"
	"time"

	"github.com/lakeflight/lakeflight/engine/enginetest"
	"github.com/lakeflight/lakeflight/internal/testkit/expect"
	"github.com/lakeflight/lakeflight/internal/testkit/sample"
	"github.com/lakeflight/lakeflight/internal/testkit/tables"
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
