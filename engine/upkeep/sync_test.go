package upkeep_test

import (
	"testing"

	"github.com/lakeflight/lakeflight/engine/enginetest"
	"github.com/lakeflight/lakeflight/internal/testkit/expect"
	"github.com/lakeflight/lakeflight/internal/testkit/sample"
	"github.com/lakeflight/lakeflight/internal/testkit/tables"
)

func TestBackgroundSyncFollowsCommits(t *testing.T) {
	t.Parallel()
	h := sample.NewHudi(t, 9)
	h.Begin().Base("a/g", sample.Items(0, 20, 1)).Commit()
	p := enginetest.StartConfig(t, enginetest.Config{Tables: []string{h.Dir}})
	p.CreateIndex(tableT)
	w := h.Begin().Log("a/g", sample.Upserts(15, 25, 2)).Commit()
	expect.Eventually(t, "the index is ready", func() bool { return p.Describe().Indexes[0].Summary() == "ready 2/2" })
	expect.Equal(t, "version", p.Describe().Indexes[0].Version, w.Instant)

	h.Begin().Log("a/g", sample.Upserts(20, 30, 3)).Commit()
	expect.Equal(t, "access after require_index waited", p.CheckIDs(required, 0, 40, h.Snapshot(tables.Latest)).Access, enginetest.Access{Index: 1})
}
