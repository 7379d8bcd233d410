package reader_test

import (
	"strings"
	"testing"

	"github.com/lakeflight/lakeflight/engine/enginetest"
	"github.com/lakeflight/lakeflight/internal/testkit/expect"
	"github.com/lakeflight/lakeflight/internal/testkit/rows"
	"github.com/lakeflight/lakeflight/internal/testkit/sample"
	"github.com/lakeflight/lakeflight/internal/testkit/tables"
)

func TestLongKeysAreResolvedInMorePasses(t *testing.T) {
	t.Parallel()
	long := func(first, end int, ts int64) []rows.Row {
		all := sample.Items(first, end, ts)
		for _, row := range all {
			row["id"] = row["id"].(string) + strings.Repeat("x", 1000)
		}
		return all
	}
	h := sample.NewHudi(t, 9)
	h.Begin().Base("a/g", long(0, 200, 2)).Commit()
	h.Begin().Log("a/g", tables.Block{Kind: tables.Avro, Rows: long(0, 100, 3)}, tables.Block{Kind: tables.Deletes, Rows: long(50, 120, 4)},
		tables.Block{Kind: tables.Avro, Rows: long(150, 250, 1)}).Commit()
	roomy := enginetest.Start(t, h.Dir).CheckRead(tableT, h.Snapshot(tables.Latest)).Stats
	// This would hold 270 keys of the usual length at once.
	tight := enginetest.Start(t, h.Dir, enginetest.WithBudget(128<<10)).CheckRead(tableT, h.Snapshot(tables.Latest)).Stats
	expect.Equal(t, "the logs are read several times over", tight.BytesRead > 3*roomy.BytesRead, true)
}
