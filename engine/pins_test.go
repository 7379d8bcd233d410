package engine_test

import (
	"testing"

	"github.com/lakeflight/lakeflight/engine/enginetest"
	"github.com/lakeflight/lakeflight/internal/testkit/expect"
	"github.com/lakeflight/lakeflight/internal/testkit/rows"
	"github.com/lakeflight/lakeflight/internal/testkit/sample"
)

func TestStreamResolvesOnceWhatTheCacheCannotHold(t *testing.T) {
	table := sample.NewLedger(t, map[string]string{"merge-engine": "partial-update"})
	table.Commit(sample.LedgerFile(0, 200, 1), sample.LedgerFile(0, 200, 2))
	p := enginetest.Start(t, table.Dir, enginetest.WithoutCache(t))
	p.CreateIndex(tableT.With("on", "id"))
	key := sample.Keys(rows.Long, int64(7))
	answers, err := p.TryLookup(tableT.With("columns", []string{"amount"}), key, key)
	expect.NoError(t, err)
	expect.Equal(t, "rows", len(answers[0].Rows)+len(answers[1].Rows), 2)
	if first, second := answers[0].Stats.BytesRead, answers[1].Stats.BytesRead; second >= first {
		t.Errorf("the batch that resolved read %d bytes, and the next %d", first, second)
	}
}
