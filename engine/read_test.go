package engine_test

import (
	"testing"

	"github.com/lakeflight/lakeflight/engine/enginetest"
	"github.com/lakeflight/lakeflight/internal/testkit/expect"
	"github.com/lakeflight/lakeflight/internal/testkit/sample"
	"github.com/lakeflight/lakeflight/internal/testkit/tables"
)

func TestDefaultQueryTypeAppliesToReadsOnly(t *testing.T) {
	h := sample.NewHudi(t, 9)
	h.Begin().Base("a/g", sample.Items(0, 10, 1)).Commit()
	h.Begin().Log("a/g", sample.Upserts(5, 15, 2)).Commit()
	p := enginetest.StartConfig(t, enginetest.Config{Tables: []string{h.Dir}, DefaultQueryType: "read_optimized"})
	p.CheckRead(tableT, h.ReadOptimized(tables.Latest))
	p.CheckRead(tableT.With("query_type", "snapshot"), h.Snapshot(tables.Latest))
	p.CheckIDs(tableT, 0, 20, h.Snapshot(tables.Latest))

	_, tickets := p.Plan(tableT)
	a, err := enginetest.Start(t, h.Dir).TryGet(tickets[0])
	expect.NoError(t, err)
	expect.Equal(t, "rows of its ticket under another default", len(a.Rows), 10)
}
